"""Where a trial's audio lies: a file, or a stretch of one."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from unspoof.audio import MAX_SECONDS, AudioFile
from unspoof.compute import digest
from unspoof.errors import AudioError

if TYPE_CHECKING:
    from unspoof.corpora import Corpus

_LARGE_FILE_BYTES = 10**7


@dataclass(frozen=True, slots=True)
class Origin:
    """`start` and `end` are in seconds; no `end` means the recording's."""

    path: str
    start: float = 0.0
    end: float | None = None

    def __str__(self) -> str:
        end = "" if self.end is None else f"{self.end:.12g}"
        return self.path if self.is_whole else f"{self.path}@{self.start:.12g}-{end}"

    @property
    def is_whole(self) -> bool:
        return not self.start and self.end is None

    @property
    def suffix(self) -> str:
        """Part of a cache key, since it decides how a headerless file is decoded."""
        return Path(self.path).suffix.lower()

    def open(self, max_seconds: float = MAX_SECONDS) -> AudioFile:
        return AudioFile(self.path, max_seconds=max_seconds, start=self.start, end=self.end)

    def content(self) -> str:
        """A hash of the file's bytes and of the stretch."""
        path = Path(self.path)
        try:
            if not path.is_file():
                self.open()  # Raises, with the cause.
            status = path.stat()
            if status.st_size < _LARGE_FILE_BYTES:
                whole = _hash(path)
            else:
                whole = _cached_hash(path, status.st_ino, status.st_size, status.st_ctime_ns)
        except OSError as error:
            raise AudioError(path, error.strerror or str(error)) from error
        return whole if self.is_whole else digest(whole, self.start, self.end)


def origins(corpus: "Corpus") -> list[Origin]:
    """Each trial's audio. Read trials through this: their paths alone lose the stretches."""
    pairs = zip(corpus.paths, corpus.stretches, strict=True)
    return [Origin(str(path), *stretch) for path, stretch in pairs]


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@functools.lru_cache(1024)
def _cached_hash(path: Path, *_version: int) -> str:
    """A long file is not read again for each of its stretches."""
    return _hash(path)
