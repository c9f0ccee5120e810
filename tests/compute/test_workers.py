import os
import signal
import subprocess
import sys
import time

import loky
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import unspoof
from unspoof.compute import Workers, shards
from unspoof.errors import AudioError, UnspoofError

needs_two_cores = pytest.mark.skipif(loky.cpu_count() < 2, reason="needs two cores")


@pytest.mark.parametrize(("count", "size"), [(0, 4), (1, 4), (8, 4), (9, 4), (1001, 256)])
def test_shards_keep_every_item_in_order_and_are_even(count, size):
    cut = shards(range(count), size)
    assert [item for shard in cut for item in shard] == list(range(count))
    assert all(len(cut[0]) <= len(shard) <= min(size, len(cut[0]) + 1) for shard in cut)


@needs_two_cores
def test_two_jobs_give_the_model_and_scores_of_one(reference, toy, tmp_path):
    corpus = unspoof.read_corpus(toy)
    model = unspoof.train(reference.system, corpus, jobs=2)
    model.save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == reference.model
    assert model.score(corpus["eval"], jobs=2).values.tolist() == reference.scores


@pytest.mark.parametrize("jobs", [1, 2])
def test_every_process_has_one_blas_thread(jobs):
    def threads(_):
        return {pool["num_threads"] for pool in threadpool_info()}

    with threadpool_limits(2), Workers(jobs) as workers:
        assert list(workers.map(threads, range(4))) == [{1}] * 4


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_keep_their_order_and_an_unreadable_file_stops_no_other(jobs):
    def read(number):
        time.sleep(0.05 * (number == 0))
        if number == 13:
            raise AudioError("13.wav", "is empty")
        return number

    with Workers(jobs) as workers:
        outcomes = list(map(str, workers.each(read, range(60), None)))
    assert outcomes == [*map(str, range(13)), "13.wav: is empty", *map(str, range(14, 60))]


@needs_two_cores
def test_a_worker_keeps_what_a_function_has_prepared_but_only_for_that_map():
    prepared = []

    def prepare(_):
        prepared.append(None)
        return len(prepared)

    with Workers(2) as workers:
        for _ in range(2):
            assert list(workers.map(prepare, range(10))).count(1) in (1, 2)


@needs_two_cores
def test_the_workers_that_were_prepared_do_the_work():
    Workers(2).prepare("tabnanny")
    Workers(2).prepare("no_such_module")
    with Workers(2) as workers:
        loaded = workers.map(lambda _: (time.sleep(0.02), "tabnanny" in sys.modules)[1], range(40))
        assert any(list(loaded))


@needs_two_cores
def test_a_killed_worker_gives_one_clear_line():
    with Workers(2) as workers, pytest.raises(UnspoofError, match="a worker was killed"):
        list(workers.map(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(2)))


@needs_two_cores
def test_workers_do_not_outlive_a_killed_parent():
    script = """if True:
        import os, time
        from unspoof.compute import Workers
        with Workers(2) as workers:
            list(workers.map(lambda _: (print(os.getpid(), flush=True), time.sleep(600)), [0, 1]))
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
        try:
            parent.communicate(timeout=60)  # The pipe ends when the last worker does.
        except subprocess.TimeoutExpired:
            for worker in workers:
                worker.kill()
            raise


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "unspoof", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"av", "numba", "numpy", "pandas", "scipy", "sklearn", "torch"}
