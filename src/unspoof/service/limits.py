"""What the service takes on at most, and how it says no."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import Field

from unspoof.settings import Settings


class Limits(Settings):
    """`patience` is how many seconds an upload may take to arrive, or a stream may stall."""

    megabytes: float = Field(25, gt=0)
    seconds: float = Field(300, gt=0)
    channels: int = Field(6, ge=1)
    uploads: int = Field(16, ge=1)
    streams: int = Field(8, ge=1)
    patience: float = Field(30, gt=0)

    @property
    def bytes(self) -> int:
        return round(self.megabytes * 1e6)


class Refusal(Exception):
    """A request that is turned down, with its HTTP status."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Places:
    """Counts work in progress. Whoever finds no place is told at once, and not queued."""

    def __init__(self, count: int, name: str) -> None:
        self._count, self._name, self._taken = count, name, 0

    @contextmanager
    def take(self) -> Iterator[None]:
        if self._taken >= self._count:
            raise Refusal(503, f"the service is at its limit of {self._count} {self._name}; retry")
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1
