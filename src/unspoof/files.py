"""Writing files so that nothing is lost."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unspoof.errors import UnspoofError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that replaces `path` once written whole."""
    target = Path(path)
    if target.is_dir():
        raise UnspoofError(f"{target} is a folder; name a file to write")
    if target.exists() and not target.is_file():
        yield target  # A device or a pipe, such as /dev/stdout, must not be replaced.
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{uuid.uuid4().hex}{target.suffix}")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def refuse_overwrite(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Stop before a command writes over something that it reads, under any name."""
    existing = [output for output in outputs if output is not None and Path(output).exists()]
    if not existing:
        return
    for source in inputs:
        for output in existing:
            if source is not None and Path(source).exists() and Path(source).samefile(output):
                raise UnspoofError(f"{output} is an input of this command; choose another output")
