"""Turn a manifest, a protocol or a key into trials with our columns and our words."""

import os
from pathlib import Path

import pandas as pd

from unspoof.corpora.ids import ids_from_paths, is_recording
from unspoof.corpora.labels import read_labels, separate_speaker_labels
from unspoof.corpora.layouts import with_column_names
from unspoof.corpora.stretches import read_stretches
from unspoof.corpora.table import refuse_rows
from unspoof.corpora.vocabulary import BONAFIDE, PARTITIONS, translate
from unspoof.errors import UnspoofError


def as_trials(
    cells: pd.DataFrame,
    path: Path,
    audio_root: Path | None,
    speaker_trials: bool,
    label_column: str | None = None,
) -> pd.DataFrame:
    """The trials of one table. Its paths are relative to `audio_root`, or else to itself."""
    table = with_column_names(cells, path, speaker_trials, label_column)
    root = (audio_root or path.parent).absolute()
    _identify(table, path)
    if "path" in table:
        table["path"] = [os.path.join(root, name) for name in table["path"]]  # noqa: PTH118
    for column in table.columns.intersection(["speaker", "attack"]):
        table[column] = table[column].str.normalize("NFC")  # Or one speaker could pass for two.
    separate_speaker_labels(table, path)
    if (labels := read_labels(table, path)) is not None:
        table["label"] = labels
        if "attack" in table:
            table.loc[(labels == BONAFIDE) | (table["attack"] == ""), "attack"] = "-"
    if "track_2_tag" in table and "partition" not in table:
        # ASVspoof 5 has dummy trials scored, and does not count them.
        table["partition"] = table["track_2_tag"].where(table["track_2_tag"] == "dummy", "eval")
    if "partition" in table:
        partitions = table["partition"]
        refuse_rows(partitions, partitions == "", path, "the partition is empty")
        table["partition"] = translate(partitions, PARTITIONS).fillna(partitions)
    identity = ["speaker", "id"] if speaker_trials or "asv_label" in table else ["id"]
    if identity[0] not in table:
        raise UnspoofError(f"{path} needs a column `speaker`, for who each trial claims to be")
    repeated = table[identity].assign(stretch=read_stretches(table, path)).duplicated()
    refuse_rows(table["id"], repeated, path, "the trial {} is listed twice")
    return table


def _identify(table: pd.DataFrame, path: Path) -> None:
    """Give the table its `id` column and, if it lists recordings, a relative `path`."""
    if "file" in table and "path" not in table:
        # `filename` heads the IDs of ASVspoof 5's keys, and the paths of many a manifest.
        if any(map(is_recording, table["file"].head(100))):
            table["path"] = table["file"]
        if "id" not in table and ("path" not in table or path.name == "meta.csv"):
            table["id"] = table["file"]  # In-the-Wild's IDs keep their extension.
        del table["file"]
    if "id" in table and "path" not in table and any(map(_is_path, table["id"].head(100))):
        table["path"] = table["id"]  # As in a list without a header.
    if "path" in table:
        refuse_rows(table["path"], table["path"] == "", path, "the path is empty")
        table["path"] = table["path"].str.replace("\\", "/").str.removeprefix("./")
        if "id" not in table:
            table["id"] = ids_from_paths(table["path"].tolist())
    if "id" not in table:
        raise UnspoofError(f"{path} needs a column `path` or `id`; it has: {', '.join(table)}")
    refuse_rows(table["id"], table["id"] == "", path, "the ID is empty")


def _is_path(name: str) -> bool:
    return is_recording(name) and ("/" in name or "\\" in name)
