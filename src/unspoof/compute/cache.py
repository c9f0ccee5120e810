"""A store on disk for anything that can be computed again: features, statistics, checkpoints."""

import contextlib
import functools
import hashlib
import logging
import os
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors.numpy
from numpy.typing import NDArray

from unspoof.errors import UnspoofError
from unspoof.io.files import atomic_path
from unspoof.parts.code_hashes import hashes_in

log = logging.getLogger(__name__)

Arrays = dict[str, NDArray[Any]]

DEFAULT_LIMIT_GB = 20.0
# Those that decode audio or compute values.
_LIBRARIES = (
    *("av", "soxr", "numpy", "scipy", "numba", "llvmlite", "scikit-learn"),
    *("onnxruntime", "onnxruntime-gpu", "onnx", "torch", "transformers", "pyworld"),
)
_SUFFIX = ".unspoof-cache"
_written_since_trim: Counter[Path] = Counter()


def digest(*parts: object) -> str:
    """A hash of arrays, by content, and of other values, by `repr` and any user's code in them."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(repr((part.shape, part.dtype)).encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(" ".join([repr(part), *hashes_in(part)]).encode() + b"\0")
    return state.hexdigest()[:32]


@dataclass(frozen=True)
class Cache:
    """Groups of arrays by key, of which the least recently used are dropped at `limit` bytes.

    An entry appears whole or not at all, a damaged one counts as missing, and any may vanish, so
    runs can share a cache and a full disk only costs time. Keys include the source code and the
    libraries' versions, so an upgrade reuses nothing stale.
    """

    folder: Path
    limit: int
    code: str

    @classmethod
    def default(cls) -> "Cache":
        folder = os.environ.get("UNSPOOF_CACHE") or platformdirs.user_cache_dir("unspoof")
        try:
            limit = int(float(os.environ.get("UNSPOOF_CACHE_GB") or DEFAULT_LIMIT_GB) * 1e9)
        except (ValueError, OverflowError):
            limit = -1
        if limit < 0:
            raise UnspoofError("UNSPOOF_CACHE_GB must be a number of gigabytes, such as 50")
        return cls(Path(folder).expanduser().absolute(), limit, source_digest())

    def get(self, key: object) -> Arrays | None:
        path = self._path(key)
        try:
            with path.open("rb", buffering=0) as file:
                stated, content = file.read(4), file.read()
        except OSError:
            return None
        if not content or stated != _checksum(path, content):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return safetensors.numpy.load(content)

    def put(self, key: object, arrays: Arrays) -> None:
        content = safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()})
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_path(path := self._path(key)) as partial:
                partial.write_bytes(_checksum(path, content) + content)
        except (OSError, UnspoofError) as error:
            cause = getattr(error, "strerror", error)
            _warn_once(f"Going on without the cache at {self.folder}: {cause}.")
            return
        _written_since_trim[self.folder] += len(content)
        if _written_since_trim[self.folder] > self.limit / 20:
            self.trim()

    def remember(self, key: object, compute: Callable[[], Arrays]) -> Arrays:
        arrays = self.get(key)
        if arrays is None:
            arrays = compute()
            self.put(key, arrays)
        return arrays

    def discard(self, key: object) -> None:
        with contextlib.suppress(OSError):
            self._path(key).unlink()

    def size(self) -> int:
        return sum(size for _, size, _ in self._entries())

    def trim(self, limit: int | None = None) -> None:
        """Drop the least recently used entries down to the limit. Other files are never touched."""
        _written_since_trim[self.folder] = 0
        entries = sorted(self._entries())
        excess = sum(size for _, size, _ in entries) - (self.limit if limit is None else limit)
        for _, size, path in entries:
            if excess <= 0:
                break
            with contextlib.suppress(OSError):
                Path(path).unlink()
            excess -= size

    def _entries(self) -> list[tuple[float, int, str]]:
        entries = []
        for path in self.folder.glob(f"??/*{_SUFFIX}"):
            with contextlib.suppress(OSError):
                status = path.stat()
                entries.append((status.st_mtime, max(status.st_size, 1), str(path)))
        return entries

    def _path(self, key: object) -> Path:
        name = digest(self.code, library_versions(), key)
        return self.folder / name[:2] / f"{name}{_SUFFIX}"


def _checksum(path: Path, content: bytes) -> bytes:
    """A CRC of the file's name and content, so that a renamed entry is rejected too."""
    return zlib.crc32(content, zlib.crc32(path.name.encode())).to_bytes(4)


@functools.cache
def source_digest() -> str:
    """A hash of the package's modules and ONNX graphs."""
    package = Path(__file__).parents[1]
    files = sorted([*package.rglob("*.py"), *package.rglob("*.onnx")])
    return digest(*(np.fromfile(path, np.uint8) for path in files))


@functools.cache
def library_versions() -> str:
    """A hash of this process's versions. On a cluster, each worker has its own."""
    versions = {}
    for name in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return digest(versions)


@functools.cache
def _warn_once(message: str) -> None:
    log.warning(message)
