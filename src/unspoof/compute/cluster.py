"""Running shards on a Dask cluster."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from unspoof.compute.cache import source_digest
from unspoof.compute.tasks import Packed, one_blas_thread
from unspoof.errors import UnspoofError, require

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 15


class Cluster:
    def __init__(self, address: str) -> None:
        self._dask, self._address = require("distributed", "cluster"), address
        try:
            self._client = self._dask.Client(address, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise UnspoofError(f"no Dask scheduler answers at {address}") from error
        if not self._client.nthreads():
            log.info("Waiting for a worker to join %s.", address)

    def close(self) -> None:
        self._client.close()

    @property
    def count(self) -> int:
        with self._explained():
            return max(1, sum(self._client.nthreads().values()))

    @contextmanager
    def submitter(self, function: Packed) -> Iterator[Callable[[Any], Future[Any]]]:
        with self._explained():
            # As a task's result, the function goes to each worker once and outlives any of them.
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # "Large graph"
                shared = self._client.submit(_same, function, key=function.name)
            run = partial(_run, source_digest())
            # Pickled, an item is not searched for strings that look like Dask's keys.
            yield lambda item: self._client.submit(run, shared, pickle.dumps(item), pure=False)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._dask.KilledWorker as error:
            raise UnspoofError(
                "one shard keeps killing its workers, perhaps for lack of memory; "
                "give them more and run the command again to resume"
            ) from error
        except Exception as error:
            if not isinstance(error, CancelledError) and self._client.status == "running":
                raise
            raise UnspoofError(
                f"lost the scheduler at {self._address}; run the command again to resume"
            ) from error


def _same(function: Packed) -> Packed:
    return function


def _run(code: str, function: Packed, item: bytes) -> Any:
    if code != source_digest():
        # It would also store its results in the cache under this code's keys.
        raise UnspoofError("a worker runs another version of unspoof; install this one on each")
    one_blas_thread()
    return function(pickle.loads(item))
