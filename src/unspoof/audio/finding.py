"""The recordings in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from unspoof.audio.demuxing import is_bare_stream
from unspoof.audio.formats import HEADERLESS, is_signed, refusal
from unspoof.audio.ranges import Range
from unspoof.errors import AudioError
from unspoof.io.files import PathLike

AUDIO_SUFFIXES = frozenset(HEADERLESS) | frozenset(
    ".3g2 .3ga .3gp .aac .ac3 .aif .aifc .aiff .amr .au .avi .awb .caf .ds2 .dss .eac3 .ec3 "  # noqa: SIM905
    ".flac .flv .m2ts .m4a .m4b .m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mpga .oga .ogg "
    ".opus .pcm .raw .rf64 .shn .silk .sph .spx .ts .vox .w64 .wav .wave .weba .webm .wma .wmv "
    ".wv".split()
)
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
        data = Range(entry.path, 0, entry.stat().st_size)
        head = bytes(data[:32])
        return is_signed(head) or bool(refusal(head)) or is_bare_stream(data)
    except OSError:
        return True  # It may be a recording, and reading it will name the cause.
