"""The IDs of trials: made from paths, and matched between files."""

from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from unspoof.audio import AUDIO_SUFFIXES


def without_suffix(name: str) -> str:
    """The name less its extension, if that is an audio one."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in AUDIO_SUFFIXES else name


def ids_from_paths(paths: Sequence[str]) -> list[str]:
    """Each relative path less its extension, which stays where two would collide."""
    stems = [without_suffix(path) for path in paths]
    uses = Counter(dict(zip(paths, stems, strict=True)).values())  # A path may recur.
    return [stem if uses[stem] == 1 else path for stem, path in zip(stems, paths, strict=True)]


def locate(wanted: Sequence[str], known: Sequence[str]) -> NDArray[np.int64]:
    """Where each wanted ID stands among the known, or -1. Extension and slashes may differ."""
    exact = {name: row for row, name in enumerate(known)}
    rows = np.array([exact.get(name, -1) for name in wanted], dtype=np.int64)
    if (lost := np.flatnonzero(rows < 0)).size:
        loose: dict[str, int] = {}
        for row, name in enumerate(map(_loosely, known)):
            loose[name] = -1 if name in loose else row
        rows[lost] = [loose.get(_loosely(wanted[index]), -1) for index in lost.tolist()]
    return rows


def _loosely(name: str) -> str:
    # macOS stores an accent apart from its letter.
    return normalize("NFC", without_suffix(name)).replace("\\", "/").removeprefix("./")
