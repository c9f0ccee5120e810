"""Writing files so that nothing is lost."""

import os
import re
import shutil
import stat
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from unspoof.errors import UnspoofError

PathLike = str | os.PathLike[str]

CHECKPOINT_SUFFIXES = (".pth", ".pt", ".ckpt", ".bin", ".safetensors")

_MOST_LINKS = 40


@dataclass(frozen=True)
class Signature:
    """How the files of one format start. `name` completes "is not ..."."""

    name: str
    pattern: bytes

    def matches(self, path: Path) -> bool:
        with path.open("rb") as file:
            start = file.read(4096).removeprefix(b"\xef\xbb\xbf")
        return bool(re.match(self.pattern, start, re.DOTALL))


# The outputs whose name could as well be that of a recording or a key.
SCORES = Signature(
    "a score file of unspoof's",
    rb'(filename\tcm-score|(\S+|"[^\n]*") -?\d+\.\d{10,})\r?\n',
)
TRIAL_SCORES = Signature("a file of speaker scores", rb"spk\tfilename\tcm-score\t")
FRAMES = Signature("a file of unspoof's frame scores", rb"SPEAKER (\S+ ){7}-?\d+\.\d{10} ")
VERDICTS = Signature("a table of verdicts", rb"file,verdict,score,[a-z_,]+,error\r?\n")
# Any other output has the format that its suffix names.
_BY_SUFFIX = {
    ".html": Signature("a web page", rb"\s*<"),
    ".htm": Signature("a web page", rb"\s*<"),
    ".svg": Signature("an SVG figure", rb"\s*<"),
    ".png": Signature("a PNG figure", rb"\x89PNG"),
    ".pdf": Signature("a PDF file", rb"%PDF"),
    ".npy": Signature("a NumPy array", rb"\x93NUMPY"),
    ".npz": Signature("a NumPy archive", rb"PK"),
    ".ark": Signature("a Kaldi archive", rb"\S+ \0B"),
}


def archive(kind: str) -> Signature:
    """That of a model, verifier or voiceprint, even one that is damaged past its header."""
    envelope = rb'.{8}\{"__metadata__":\{"unspoof":"\{\\"kind\\": \\"%s\\"' % kind.encode()
    return Signature(f"a {kind}", envelope)


def is_checkpoint(path: PathLike) -> bool:
    """Whether this is a file named as PyTorch's weights are, and none of our own models."""
    path = Path(path)
    is_named_so = path.suffix.lower() in CHECKPOINT_SUFFIXES
    return is_named_so and path.is_file() and not archive("model").matches(path)


def check_output(
    path: PathLike | None,
    signature: Signature | None = None,
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """Refuse, before the work, a path that cannot be written or that must not be replaced.

    That is one of the `inputs`, or a file that is not empty and lacks the `signature`.
    """
    if path is None or descriptor(path) is not None:
        return None
    path = Path(path)
    status = _status(path)
    if status is None:
        return check_folder(path.resolve().parent if path.is_symlink() else path.parent)
    if stat.S_ISDIR(status.st_mode):
        raise UnspoofError(f"{path} is a folder; name a file to write")
    if not stat.S_ISREG(status.st_mode):
        return None
    refuse_overwrite([path], inputs)
    signature = signature or _BY_SUFFIX.get(path.suffix.lower())
    if signature and status.st_size and not signature.matches(path):
        raise UnspoofError(f"{path} exists and is not {signature.name}; choose another output")
    if not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise UnspoofError(f"{path} is write-protected; choose another output")
    return check_folder(path.resolve().parent)


def check_folder(folder: PathLike) -> None:
    """Refuse, before the work, a folder that can be neither written nor made."""
    for nearest in (Path(folder), *Path(folder).absolute().parents):
        if (status := _status(nearest)) is None:
            continue
        if not stat.S_ISDIR(status.st_mode):
            raise UnspoofError(f"{nearest} is a file; name a folder to write")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise UnspoofError(f"the folder {nearest} cannot be written; choose another output")
        return


def refuse_overwrite(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Stop before a command writes over something that it reads, under any name."""
    existing = [output for output in outputs if output is not None and Path(output).exists()]
    for source in inputs if existing else ():
        for output in existing:
            with suppress(OSError, ValueError):
                if source is not None and Path(source).samefile(output):
                    raise UnspoofError(
                        f"{output} is an input of this command; choose another output"
                    )


def descriptor(path: PathLike) -> int | None:
    """The open file that a name such as /dev/stdout, /dev/fd/3 or `-` stands for, if any."""
    if os.fspath(path) == "-":
        return 1
    link = Path(path).absolute()
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) == os.path.realpath("/dev/fd"):
            return int(link.name)
        try:
            link = link.parent / link.readlink()
        except OSError:
            break
    return None


@contextmanager
def atomic_path(
    path: PathLike, signature: Signature | None = None, private: bool = False
) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that replaces `path` once written whole.

    A `signature` is checked as by `check_output`. A file keeps its permissions, and a `private` one
    is its owner's alone.
    """
    target = Path(path)
    if signature is not None:
        check_output(target, signature)
    if (number := descriptor(target)) is not None:
        yield from _through_descriptor(number, target.suffix)
        return
    old = _status(target)
    if old and not stat.S_ISREG(old.st_mode):
        yield target  # A device or a pipe must not be replaced.
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{uuid.uuid4().hex}{target.suffix}")
    try:
        partial.touch(0o600 if old or private else 0o666)
        yield partial
        if old:
            _inherit(target, old, partial, 0o600 if private else 0o777)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _through_descriptor(number: int, suffix: str) -> Iterator[Path]:
    """Opened by name, a redirection to a file would lose its place and what it holds."""
    with tempfile.TemporaryDirectory() as folder:
        partial = Path(folder, f"output{suffix}")
        yield partial
        if sys.stdout:
            sys.stdout.flush()
        with partial.open("rb") as source, open(number, "wb", closefd=False) as stream:
            shutil.copyfileobj(source, stream)


def _inherit(target: Path, old: os.stat_result, partial: Path, most: int) -> None:
    """Give `partial` the owner, group and access of `target`; what fails leaves it stricter."""
    if hasattr(os, "chown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(partial, owner, group)
    if partial.stat().st_gid != old.st_gid:
        most &= ~0o070
    with suppress(OSError):
        if most == 0o777:
            shutil.copystat(target, partial)  # With access control lists.
            os.utime(partial)
        partial.chmod(old.st_mode & most)


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UnspoofError(f"{path}: {error.strerror}") from error
