import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs a safe fork"),
]


@pytest.fixture
def train_under(reference, toy, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def train(mishap):
        script = Path(__file__).with_name("mishaps.py")
        command = [sys.executable, script, mishap, reference.system, toy, tmp_path / "model"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert "Traceback" not in done.stderr, done.stderr
        return [int(status) for status in done.stdout.split()], done.stderr

    return train


def test_training_killed_at_every_checkpoint_resumes_to_the_same_model(
    train_under, reference, tmp_path
):
    (*killed, last), _ = train_under("kills")
    assert len(killed) > 20 and set(killed) == {-9} and last == 0
    assert (tmp_path / "model").read_bytes() == reference.model


def test_a_full_disk_loses_nothing_and_leaves_a_sound_cache(
    train_under, cli, reference, toy, tmp_path
):
    (tmp_path / "model").write_bytes(reference.model[:-1])
    statuses, messages = train_under("full-disk")
    assert statuses == [2]
    assert messages.count("Going on without the cache") == 1
    assert messages.splitlines()[-1].startswith("error: ")
    assert (tmp_path / "model").read_bytes() == reference.model[:-1]
    assert not list(tmp_path.rglob(".partial*"))

    cli("train", reference.system, toy, "-o", tmp_path / "model", "--jobs", 1)
    assert (tmp_path / "model").read_bytes() == reference.model


def test_two_runs_share_a_cache_while_evicting_each_others_entries(
    train_under, reference, tmp_path, cache_folder, monkeypatch
):
    monkeypatch.setenv("UNSPOOF_CACHE_GB", "0.002")  # Less than one run stores.
    statuses, _ = train_under("rivals")
    assert statuses == [0, 0]
    assert (tmp_path / "model").read_bytes() == reference.model
    assert (tmp_path / "model.rival").read_bytes() == reference.model
    assert 0 < sum(path.stat().st_size for path in cache_folder.glob("*/*")) <= 2e6
