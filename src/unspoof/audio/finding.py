"""The recordings in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from unspoof.audio.demuxing import is_bare_stream
from unspoof.audio.formats import AUDIO_SUFFIXES, is_signed, refusal
from unspoof.audio.ranges import Range
from unspoof.errors import AudioError
from unspoof.files import PathLike

# A drive's own folders, which only the system may read.
_SYSTEM_FOLDERS = ("lost+found", "System Volume Information", "$RECYCLE.BIN")
# The other .ts is TypeScript.
_ALWAYS_AUDIO = AUDIO_SUFFIXES - {".ts"}


def find_audio(folder: PathLike, keep_unreadable: bool = False) -> list[Path]:
    """The recordings under a folder, sorted, without hidden files such as `._x.wav`.

    A file counts if its content or its extension is audio's, so that a damaged one is reported.
    A locked folder or a dangling link is an error, unless it is kept, for reading to report it.
    """
    found = []
    for item in _recordings(Path(folder), frozenset(Path(folder).resolve().parents)):
        if isinstance(item, AudioError) and not keep_unreadable:
            raise item
        found.append(Path(item.path) if isinstance(item, AudioError) else item)
    return found


def _recordings(folder: Path, outer: frozenset[Path]) -> Iterator[Path | AudioError]:
    # Large corpora are often linked in; a link back to an outer folder would never end.
    if (real := folder.resolve()) in outer:
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: os.path.normcase(entry.name))
    except OSError as error:
        yield AudioError(folder, error.strerror or str(error))
        return
    for entry in entries:
        if entry.name[0] == "." or entry.name in _SYSTEM_FOLDERS:
            continue
        # Unlike `Path.exists`, this does not raise where the target may not be reached.
        if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110
            yield AudioError(entry.path, "is a link to something that cannot be found")
        elif entry.is_dir():
            yield from _recordings(folder / entry.name, outer | {real})
        elif _is_audio(entry):
            yield folder / entry.name


def _is_audio(entry: os.DirEntry[str]) -> bool:
    if entry.name[entry.name.rfind(".") :].lower() in _ALWAYS_AUDIO:
        return True
    if not entry.is_file():
        return False
    try:
        with open(entry, "rb", buffering=0) as file:  # noqa: PTH123
            head = (data := Range.of(file)).read(0, 32)
            return is_signed(head) or bool(refusal(head)) or is_bare_stream(data)
    except OSError:
        return True  # It may be a recording, and reading it will name the cause.
