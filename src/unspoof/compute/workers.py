"""Mapping a function over shards, on local cores or on a Dask cluster."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack
from functools import partial
from typing import Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from unspoof.compute.progress import track
from unspoof.errors import AudioError, UnspoofError, require

Item = TypeVar("Item")
Result = TypeVar("Result")

_ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "BLIS")
} | {"VECLIB_MAXIMUM_THREADS": "1"}


def shards(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    """Cut into equal runs of at most `size`. The cut never depends on the number of workers."""
    count = -(-len(items) // size)
    return [items[i * len(items) // count : (i + 1) * len(items) // count] for i in range(count)]


def shard_size(count: int) -> int:
    """Enough shards to keep workers busy, each long enough to be worth sending."""
    return min(max(count // 8, 8), 256)


def attempt(function: Callable[[Item], Result], item: Item) -> Result | AudioError:
    try:
        return function(item)
    except AudioError as error:
        return AudioError(error.path, error.cause)  # Without the traceback and the audio in it.


def _attempt_each(
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result | AudioError]:
    return [attempt(function, item) for item in items]


class Workers:
    """A context in which `map` runs in parallel, and gives the same results however it runs.

    All arithmetic inside it has one BLAS thread a process: more would oversubscribe the cores
    and change the order of sums.
    """

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise UnspoofError("--jobs must be at least 1")
        self._jobs, self._scheduler = jobs, scheduler
        self._client: Any = None
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            try:
                client = require("distributed", "cluster").Client(self._scheduler, timeout=15)
            except (OSError, ValueError) as error:
                raise UnspoofError(f"no Dask scheduler answers at {self._scheduler}") from error
            self._client = self._exits.enter_context(client)
        import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded to be limited.)

        self._exits.enter_context(threadpool_limits(1))
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    @property
    def count(self) -> int:
        """How many tasks run at once."""
        if self._client is not None:
            return max(1, sum(self._client.nthreads().values()))
        import loky

        return min(self._jobs or loky.cpu_count(), loky.cpu_count())

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], title: str | None = None
    ) -> Iterator[Result]:
        """Results in the order of `items`. Only a few are held at a time."""
        in_process = self._client is None and (self.count == 1 or len(items) <= 1)
        results = map(function, items) if in_process else self._in_parallel(function, items)
        return iter(track(results, title, len(items)))

    def each(
        self, function: Callable[[Item], Result], items: Sequence[Item], title: str | None
    ) -> Iterator[Result | AudioError]:
        """Apply `function` to each recording, a shard at a time. One that fails stops no other."""
        batches = shards(items, min(shard_size(len(items)), 64))
        for outcomes in self.map(partial(_attempt_each, function), batches, title):
            yield from outcomes

    def _in_parallel(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        running: deque[Future[Result]] = deque()
        count = self.count
        try:
            for item in items:
                running.append(self._submit(function, item, count))
                if len(running) > 2 * count:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenExecutor as error:
            raise UnspoofError(
                "a worker was killed, perhaps for lack of memory; "
                "run the command again, with fewer --jobs, to resume"
            ) from error
        finally:
            for future in running:
                future.cancel()

    def _submit(self, function: Callable[[Item], Result], item: Item, count: int) -> Future[Result]:
        if self._client is not None:
            return self._client.submit(_Task(function, item), pure=False)
        import loky

        pool = loky.get_reusable_executor(
            count, timeout=60, env=_ONE_THREAD, initializer=_exit_with, initargs=(os.getpid(),)
        )
        return pool.submit(function, item)


class _Task:
    """One call on a Dask worker. As an object, its arguments are not searched for Dask keys."""

    def __init__(self, function: Callable[[Any], Any], item: object) -> None:
        self._function, self._item = function, item

    def __call__(self) -> Any:
        import scipy.linalg  # noqa: F401

        threadpool_limits(1)
        return self._function(self._item)


def _exit_with(parent: int) -> None:
    """End this worker when its parent is gone, which a SIGKILL gives no chance to arrange."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
