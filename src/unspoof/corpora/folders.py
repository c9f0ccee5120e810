"""Folders of audio whose subfolders, if any, name the classes and the partitions."""

import logging
import os
from pathlib import Path

import pandas as pd

from unspoof.audio import find_audio
from unspoof.corpora.ids import ids_from_paths
from unspoof.corpora.words import LABELS, PARTITIONS, meaning
from unspoof.errors import UnspoofError

log = logging.getLogger(__name__)


def read_folder(root: Path) -> pd.DataFrame:
    """Every recording under `root`, as in `real/a.wav` or `test/fake/b.wav`."""
    paths = find_audio(root)
    if not paths:
        raise UnspoofError(f"{root} holds no audio, no manifest.csv and no ASVspoof protocol")
    relative = [path.relative_to(root) for path in paths]
    # An old archive's names may not be UTF-8, and an ID must be text that can be written.
    names = [os.fsencode(path.as_posix()).decode(errors="backslashreplace") for path in relative]
    ids = ids_from_paths(names)
    table = pd.DataFrame({"id": ids, "path": [str(path.absolute()) for path in paths]})
    for column, vocabulary in (("label", LABELS), ("partition", PARTITIONS)):
        named = [_named_by_folder(path, vocabulary) for path in relative]
        if all(named):
            table[column] = named
        elif any(named):
            stray = root / relative[named.index(None)]
            log.warning("No folder names the %s of %s, so none is used.", column, stray)
    return table


def _named_by_folder(path: Path, vocabulary: dict[str, str]) -> str | None:
    # Folders that contradict each other, as in `replay/genuine`, name nothing.
    found = {meaning(folder, vocabulary) for folder in path.parts[:-1]} - {None}
    return found.pop() if len(found) == 1 else None
