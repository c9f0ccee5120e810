"""A function on its way to a worker, and what the worker does with it."""

import pickle
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from unspoof.parts import code_hashes
from unspoof.parts.registry import registered

_unpacked: dict[str, Callable[[Any], Any]] = {}


def one_blas_thread() -> threadpool_limits:
    """Limit BLAS to one thread. More would oversubscribe the cores, and reorder sums."""
    import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded to be limited.)

    return threadpool_limits(1)


@dataclass(frozen=True)
class Packed:
    """A function that is pickled once, and unpickled once on each worker.

    So whatever its model computes on first use, such as a Gram matrix, serves every shard.
    """

    content: bytes = field(repr=False)
    name: str

    @classmethod
    def of(cls, function: Callable[[Any], Any]) -> "Packed":
        return cls(cloudpickle.dumps((function, registered, code_hashes.run)), uuid.uuid4().hex)

    def __call__(self, item: object) -> Any:
        function = _unpacked.get(self.name)
        if function is None:
            _unpacked.clear()
            function, plugins, run = pickle.loads(self.content)
            registered.update(plugins)
            code_hashes.run.update(run)
            _unpacked[self.name] = function
        return function(item)
