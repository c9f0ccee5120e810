"""Folders of audio whose subfolders, if any, name the classes and the partitions."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from unspoof.audio import find_audio
from unspoof.corpora.generated import describe_generated
from unspoof.corpora.ids import ids_from_paths
from unspoof.corpora.vocabulary import BONAFIDE, LABELS, PARTITIONS, SPOOF, meaning
from unspoof.errors import UnspoofError

log = logging.getLogger(__name__)

_CLASSES = LABELS | dict.fromkeys(["generated", "cloned", "fakes", "spoofs", "deepfakes"], SPOOF)
_NEGATIONS = {"no", "non", "not", "anti"}
_FILLERS = "audio audios clips data files flac recordings samples set speech voice voices wav wavs"
_COMMON = {*_CLASSES, *PARTITIONS, *_FILLERS.split()}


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
    folders = [path.parts[:-1] for path in relative]
    shared = len(Path(os.path.commonpath([path.parent for path in relative])).parts)
    described = {folder: _describe(folder, shared) for folder in set(folders)}
    named = pd.DataFrame([described[folder] for folder in folders], dtype=object)
    # Where folders name partitions, the user has laid the recordings out anew.
    if named["partition"].isna().all() and (known := describe_generated(paths, root)) is not None:
        return table.join(known, how="inner")
    for column in ("label", "partition"):
        if named[column].notna().all():
            table[column] = named[column].astype(str)
        elif named[column].notna().any():
            stray = root / relative[named[column].isna().argmax()]
            log.warning("No folder names the %s of %s, so none is used.", column, stray)
    if "label" in table:
        is_spoof = table["label"] == SPOOF
        # Subfolders that both classes have are speakers or sessions.
        attacks = named["attack"].where(is_spoof, "-")
        if (
            is_spoof.any()
            and attacks.notna().all()
            and not attacks.isin(named["attack"][~is_spoof]).any()
        ):
            table["attack"] = attacks.astype(str)
    return table


def _describe(folders: tuple[str, ...], shared: int) -> dict[str, str | None]:
    """Label, partition and attack by folder names. The first `shared` must match as a whole."""
    labels = [meaning(folder, LABELS) for folder in folders]
    if not any(labels):
        labels = [*labels[:shared], *(_by_a_word(folder, _CLASSES) for folder in folders[shared:])]
    partitions = [meaning(folder, PARTITIONS) for folder in folders]
    if not any(partitions):
        partitions = [_by_a_word(f, PARTITIONS) for f in folders[shared:] if not _is_specific(f)]
    start = next((place for place, label in enumerate(labels) if label), len(folders))
    attack = next(filter(_is_specific, folders[start:]), None)
    return {"label": _agreed(labels), "partition": _agreed(partitions), "attack": attack}


def _words(folder: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", folder).lower()
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"bona[\W_]fide", BONAFIDE, spaced))


def _by_a_word(folder: str, vocabulary: dict[str, str]) -> str | None:
    """What `real_audio` or `TrainSet` names; `not_real` and `real_vs_fake` name nothing."""
    words = _words(folder)
    return None if _NEGATIONS & set(words) else _agreed(map(vocabulary.get, words))


def _is_specific(folder: str) -> bool:
    """Whether the name holds more than a class or a partition, as `world_generated` does."""
    return any(word not in _COMMON for word in _words(folder))


def _agreed(meanings: Iterable[str | None]) -> str | None:
    # Folders that contradict each other, as in `replay/genuine`, name nothing.
    found = set(meanings) - {None}
    return found.pop() if len(found) == 1 else None
