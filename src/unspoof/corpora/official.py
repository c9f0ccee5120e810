"""Find the protocols and the audio in an official corpus, as it was downloaded."""

import logging
import os
import re
from pathlib import Path

import pandas as pd

from unspoof.audio import find_audio
from unspoof.corpora.ids import without_suffix
from unspoof.corpora.manifests import as_trials
from unspoof.corpora.table import read_table
from unspoof.corpora.vocabulary import PARTITIONS, meaning
from unspoof.errors import UnspoofError

log = logging.getLogger(__name__)

_PART = "(?P<partition>train|develop|dev|evaluation|eval)"
# The ends of the protocols' paths. Of two for one partition the earlier wins: keys come first.
# PartialSpoof comes with copies of 2019's.
PROTOCOLS = [
    rf"PartialSpoof\.LA\.cm\.{_PART}\.trl",
    rf"cm_{_PART}\.(trn|ndx)",
    r"(KEY_ASVspoof2017_eval_V2|ASVspoof2017_eval_v2_key)\.trl",
    rf"ASVspoof2017_(V2_)?{_PART}\.tr[nl]",
    rf"ASVspoof2019\.(LA|PA)\.cm\.{_PART}\.tr[nl]",
    r"CM/trial_metadata",
    r"ASVspoof2021\.(LA|PA|DF)\.cm\.eval\.trl",
    rf"ASVspoof5\.{_PART}(\.track_1)?\.tsv",
    rf"ASVspoof5\.{_PART}\.metadata",
]
SPEAKER_PROTOCOLS = [
    rf"PartialSpoof\.LA\.asv\.{_PART}\.gi\.trl",
    rf"ASVspoof2019\.(LA|PA)\.asv\.{_PART}\.gi\.trl",
    r"ASV/trial_metadata",
    rf"ASVspoof5\.{_PART}\.track_2\.trial\.tsv",
]
_TRACK = re.compile(r"(LA|PA|DF)(?=[./](cm|asv)[./][^/]*$)", re.IGNORECASE)
_DEPTH = 3
_NO_PROTOCOLS = ("flac", "wav", "con_wav", "vad", ".")


def find_protocols(root: Path, patterns: list[str]) -> dict[str, Path]:
    """The protocol of each partition, or nothing if this is no official corpus."""
    files, found = _shallow_files(root), []
    for pattern in patterns:
        ending = re.compile(rf"/{pattern}(\.txt)*$", re.IGNORECASE)
        for file in files:
            if match := ending.search(file):
                word = match.groupdict().get("partition", "eval")
                found.append((meaning(word, PARTITIONS) or word, pattern, file))
    chosen: dict[str, tuple[str, str]] = {}
    for partition, pattern, file in found:
        first_pattern, first = chosen.setdefault(partition, (pattern, file))
        is_twin = first != file and first_pattern == pattern
        if is_twin or _track(file) != _track(found[0][2]):
            rival = first if is_twin else found[0][2]
            raise UnspoofError(
                f"{root} holds several corpora ({rival}, {file}); name the folder of one, "
                "or its protocol with --audio-root"
            )
    return {name: Path(chosen[name][1]) for name in ("train", "dev", "eval") if name in chosen}


def with_audio(table: pd.DataFrame, root: Path) -> pd.DataFrame:
    """Add each trial's `path`: the recording anywhere under `root` that is named for its ID."""
    if not root.is_dir():
        raise UnspoofError(f"{root}: no such folder")
    recordings = find_audio(root)
    found: dict[str, str] = {}
    for path in recordings:
        # An ID may be a file's name, or its path from the root.
        inner = path.relative_to(root).as_posix()
        for name in (inner, without_suffix(inner), path.name, path.stem):
            found[name] = "" if found.get(name, str(path)) != str(path) else str(path)
    paths = pd.Series(
        [found.get(name, found.get(without_suffix(name))) for name in table["id"]], table.index
    )
    if (paths == "").any():
        name = table["id"][paths == ""].iloc[0]
        raise UnspoofError(f"{root} holds several recordings named {name}; narrow --audio-root")
    if paths.isna().all():
        return table
    if "partition" in table:
        present = paths.notna().groupby(table["partition"]).transform("any")
        for partition in table["partition"][~present].unique():
            log.warning("%s holds no audio of '%s', which is left out.", root, partition)
        table, paths = table[present], paths[present]
    # A missing recording is reported when it is read, and stops no other.
    return table.assign(path=paths.fillna(f"{root}{os.sep}" + table["id"]))


def with_track_1_columns(trials: pd.DataFrame, protocol: Path) -> pd.DataFrame:
    """ASVspoof 5 gives the codecs of track 2's trials only in track 1's protocol, beside it."""
    name = protocol.name.replace(".track_2.trial.", ".track_1.")
    if name == protocol.name or not (track_1 := protocol.with_name(name)).is_file():
        return trials
    recordings = as_trials(read_table(track_1), track_1, None, False).set_index("id")
    if lacking := int((~trials["id"].isin(recordings.index)).sum()):
        log.warning("%s lacks %d of track 2's trials, whose codec is `unknown`.", track_1, lacking)
    further = recordings[[column for column in recordings if column not in trials]]
    return trials.join(further, on="id").fillna("unknown")


def _shallow_files(root: Path) -> list[str]:
    """The files near the top, without listing the huge folders of audio."""
    files = []
    for folder, subfolders, names in os.walk(root, followlinks=True):
        deep = len(Path(folder).relative_to(root).parts) >= _DEPTH
        subfolders[:] = [s for s in subfolders if not (deep or s.startswith(_NO_PROTOCOLS))]
        prefix = Path(folder).absolute().as_posix()
        files += [f"{prefix}/{name}" for name in names if without_suffix(name) == name]
    return sorted(files)


def _track(file: str) -> str | None:
    match = _TRACK.search(file)
    return match and match[1]
