import pickle

import numpy as np
import pytest
import safetensors.numpy

import unspoof
from unspoof.io.files import atomic_path
from unspoof.screening import archive


def _flipped(content):
    return content[:-9] + bytes([content[-9] ^ 1]) + content[-8:]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: b"", "not an unspoof model"),
        (lambda content: content[: len(content) // 2], "damaged"),
        (_flipped, "checksum"),
        (lambda content: pickle.dumps({"weights": [1]}), "not an unspoof model"),
        (lambda content: safetensors.numpy.save({"w": np.ones(3)}), "not an unspoof model"),
        (lambda content: content.replace(b'format\\": 3', b'format\\": 4'), "newer unspoof"),
    ],
)
def test_a_damaged_foreign_or_newer_file_gets_a_clear_error(
    cli, toy_model, tmp_path, change, message
):
    (tmp_path / "a.model").write_bytes(change(toy_model.read_bytes()))
    assert message in cli("info", tmp_path / "a.model", status=2).err


def test_arrays_that_do_not_fit_their_settings_are_damage(cli, toy, toy_model, tmp_path):
    with archive.read_archive(toy_model, "model") as (header, arrays, _):
        del arrays["0.0/spoof/means"]
        archive.write_archive(tmp_path / "a.model", "model", header, arrays)
    run = cli("check", toy / "s0_0.wav", "--model", tmp_path / "a.model", status=2)
    assert "damaged" in run.err


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.model").open("wb") as file:
        file.truncate(archive.MAX_BYTES + 1)
    with pytest.raises(unspoof.UnspoofError, match="over the limit"):
        unspoof.load_model(tmp_path / "a.model")


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(tmp_path / "a") as partial:
        partial.write_text("half")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
