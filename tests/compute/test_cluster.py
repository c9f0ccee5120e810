"""A real Dask scheduler and two worker processes, on loopback."""

import os
import signal

import pytest

import unspoof
from unspoof.compute import Workers, cluster
from unspoof.errors import UnspoofError

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


def start(workers):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # Nothing here needs the scheduler's HTTP port, so any free one on loopback will do.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    return distributed.LocalCluster(n_workers=workers, threads_per_worker=1, **options)


@pytest.fixture(scope="module")
def dask():
    with start(workers=2) as running, distributed.Client(running, set_as_default=False) as client:
        yield client


def train_and_score(dask, reference, toy, tmp_path):
    corpus, address = unspoof.read_corpus(toy), dask.scheduler.address
    model = unspoof.train(reference.system, corpus, scheduler=address)
    model.save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == reference.model
    assert model.score(corpus["eval"], scheduler=address).values.tolist() == reference.scores


def test_a_cluster_gives_the_local_model_and_scores(dask, reference, toy, tmp_path):
    train_and_score(dask, reference, toy, tmp_path)
    tasks = dask.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(tasks) == 2 and min(tasks.values()) > 5


def test_and_so_it_does_when_a_worker_is_killed_midway(dask, reference, toy, tmp_path):
    def die_in_the_fifth_em_shard():
        from unspoof.estimators.gmm import Gmm

        statistics, calls = Gmm.statistics, []

        def deadly(*arguments):
            calls.append(None)
            if len(calls) == 5:
                (tmp_path / "died").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return statistics(*arguments)

        Gmm.statistics = deadly

    dask.run(die_in_the_fifth_em_shard, workers=list(dask.nthreads())[:1])
    train_and_score(dask, reference, toy, tmp_path)
    assert (tmp_path / "died").exists()


def test_a_worker_with_other_code_is_refused(dask, monkeypatch):
    monkeypatch.setattr(cluster, "source_digest", lambda: "another version")
    with (
        Workers(scheduler=dask.scheduler.address) as workers,
        pytest.raises(UnspoofError, match="another version of unspoof"),
    ):
        list(workers.map(abs, [1]))


def test_a_scheduler_that_goes_away_gives_one_clear_line(monkeypatch, caplog):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    caplog.set_level("INFO", "unspoof")
    with start(workers=0) as running:
        address = running.scheduler_address
        with Workers(scheduler=address) as workers:
            assert "Waiting for a worker" in caplog.text
            running.close()
            with pytest.raises(UnspoofError, match="lost the scheduler"):
                list(workers.map(abs, [1]))
    with pytest.raises(UnspoofError, match="no Dask scheduler answers"):
        Workers(scheduler=address).__enter__()
