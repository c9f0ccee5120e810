"""The IDs of trials: made from paths, and matched between files."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from unicodedata import normalize
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from unspoof.audio import AUDIO_SUFFIXES

_MAX_DEPTH = 32


def without_suffix(name: str) -> str:
    """The name less its extension, if that is an audio one."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.rstrip().lower() in AUDIO_SUFFIXES else name


def is_recording(name: str) -> bool:
    return without_suffix(name) != name


def ids_from_paths(paths: Sequence[str]) -> list[str]:
    """Each relative path less its extension, which stays where two would collide.

    No ID starts or ends in a space, which a table would take for padding.
    """
    stems = [without_suffix(path).strip() for path in paths]
    uses = Counter(dict(zip(paths, stems, strict=True)).values())  # A path may recur.
    return [
        stem if stem and uses[stem] == 1 else re.sub(r"^\s|\s$", lambda end: quote(end[0]), path)
        for stem, path in zip(stems, paths, strict=True)
    ]


def match_ids(wanted: Sequence[str], known: Sequence[str]) -> NDArray[np.int64]:
    """The position of each wanted ID among the known, or -1 if it is absent or ambiguous.

    Extensions and slashes may differ. Leading folders are ignored only if no ID matches with
    them, so `old/a` does not match `a` in a list in which `b` matches `b`.
    """
    exact = {name: row for row, name in enumerate(known)}
    rows = np.array([exact.get(name, -1) for name in wanted], dtype=np.int64)
    if (unmatched := np.flatnonzero(rows < 0)).size:
        whole = _unambiguous((_normalised(name), row) for name, row in exact.items())
        rows[unmatched] = [
            whole.get(_normalised(wanted[index]), -1) for index in unmatched.tolist()
        ]
        if (rows < 0).all():
            ends = _unambiguous((end, row) for name, row in exact.items() for end in _ends(name))
            for index, name in enumerate(wanted):
                shorter = (whole[end] for end in _ends(name) if end in whole)
                rows[index] = ends.get(_normalised(name), next(shorter, -1))
    return rows


def _unambiguous(rows: Iterable[tuple[str, int]]) -> dict[str, int]:
    found: dict[str, int] = {}
    for name, row in rows:
        found[name] = -1 if name in found else row
    return found


def _normalised(name: str) -> str:
    # macOS stores an accent apart from its letter.
    return normalize("NFC", without_suffix(name)).strip().replace("\\", "/").removeprefix("./")


def _ends(name: str) -> list[str]:
    """`a/b/c.wav` gives `b/c` and `c`."""
    parts = _normalised(name).rsplit("/", _MAX_DEPTH)
    return ["/".join(parts[start:]) for start in range(1, len(parts))]
