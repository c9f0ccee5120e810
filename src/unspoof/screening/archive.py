"""The container of everything that unspoof stores: safetensors, with one JSON header."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from unspoof.compute import Arrays
from unspoof.errors import UnspoofError
from unspoof.io.files import PathLike, archive, atomic_path
from unspoof.screening.checksum import checksum
from unspoof.screening.migration import FORMAT, Contents, migrate

MAX_BYTES = 2_000_000_000


def write_archive(
    path: PathLike, kind: str, header: Mapping[str, Any], arrays: Arrays, private: bool = False
) -> None:
    content = pack(kind, header, arrays)
    with atomic_path(path, archive(kind), private) as partial:
        partial.write_bytes(content)


def pack(kind: str, header: Mapping[str, Any], arrays: Arrays) -> bytes:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    envelope = {
        "kind": kind,
        "format": FORMAT,
        "header": header,
        "sha256": checksum(header, arrays),
    }
    content = safetensors.numpy.save(arrays, {"unspoof": json.dumps(envelope, allow_nan=False)})
    if len(content) > MAX_BYTES:
        raise UnspoofError(f"this {kind} is over the limit of {MAX_BYTES / 1e9:g} GB")
    return content


def read_archive(path: PathLike, kind: str) -> AbstractContextManager[Contents]:
    if not Path(path).is_file():
        raise UnspoofError(f"{path}: no such {kind} file")
    if Path(path).stat().st_size > MAX_BYTES:
        raise UnspoofError(f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB for a {kind}")
    return unpack(Path(path).read_bytes(), kind, str(path))


@contextmanager
def unpack(content: bytes, kind: str, name: str) -> Iterator[Contents]:
    """Whatever in the contents does not fit their reader is reported as damage."""
    try:
        arrays = safetensors.numpy.load(content)
        # The library gives the metadata only of a file. It follows its length, of eight bytes.
        table = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        envelope = json.loads(table["__metadata__"]["unspoof"])
        if envelope["kind"] != kind:
            raise UnspoofError(f"{name} is a {envelope['kind']}, not a {kind}")
        if envelope["format"] > FORMAT:
            raise UnspoofError(f"{name} was saved by a newer unspoof; upgrade to open it")
        if envelope["sha256"] != checksum(envelope["header"], arrays):
            raise UnspoofError(f"{name} is damaged: its contents do not match its checksum")
        stored = Contents(envelope["header"], dict(sorted(arrays.items())), envelope["sha256"])
        yield migrate(kind, envelope["format"], stored)
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
        raise UnspoofError(f"{name} is not an unspoof {kind}, or is damaged") from error
