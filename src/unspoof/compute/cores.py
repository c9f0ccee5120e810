"""Running shards in processes on this machine."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

import loky

from unspoof.compute.tasks import Packed
from unspoof.errors import UnspoofError

_ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "BLIS")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
# loky would take a large model for a leak, and restart the worker that has just loaded it.
_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}


class Cores:
    def __init__(self, jobs: int | None) -> None:
        cores = loky.cpu_count()
        self.count: int = min(jobs or cores, cores)

    @contextmanager
    def submitter(self, function: Packed) -> Iterator[Callable[[Any], Future[Any]]]:
        pool = loky.get_reusable_executor(
            self.count,
            timeout=60,
            env=_ENVIRONMENT,
            initializer=_exit_with,
            initargs=(os.getpid(),),
        )
        futures: WeakSet[Future[Any]] = WeakSet()

        def submit(item: object) -> Future[Any]:
            futures.add(future := pool.submit(function, item))
            return future

        try:
            yield submit
        except BrokenExecutor as error:
            raise UnspoofError(
                "a worker was killed, perhaps for lack of memory; "
                "run the command again, with fewer --jobs, to resume"
            ) from error
        finally:
            for future in futures:
                future.cancel()


def _exit_with(parent: int) -> None:
    """End this worker when its parent is gone, which a SIGKILL gives no chance to arrange."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
