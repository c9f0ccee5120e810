"""The part of its recording that each trial covers, from a manifest's columns of times."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from unspoof.corpora.contents import with_decimal_points
from unspoof.corpora.table import refuse_rows
from unspoof.corpora.vocabulary import UNKNOWN
from unspoof.errors import UnspoofError

Stretch = tuple[float, float | None]

_ROLES = {"start": "start|begin|offset", "end": "end|stop", "duration": "duration"}
_UNIT = r"(_?time)?(_?[(\[]?(s|secs?|seconds|(?P<milli>ms))[)\]]?)?"
_LIKE_A_START = r"(.*_|t|seg)?(start|begin|onset|offset|from)(_.*|sample|frame)?"
_CLOCK = r"^(?:(\d+):)?(\d+):([0-5]\d(?:\.\d*)?)$"


def read_stretches(table: pd.DataFrame, source: Path) -> list[Stretch]:
    """Each row's start and end in seconds; the end is None where the recording's is meant."""
    if {"source", "start_s", "settings"} <= set(table):
        # In what `simulate` writes, this is where the trial's file began in its source.
        table = table.drop(columns="start_s")
    for onset in table.columns[table.columns.str.startswith("onset")]:
        if (offset := onset.replace("onset", "offset")) in table and "end" not in table:
            # Beside an onset, an offset is where the sound ends.
            ending = onset.replace("onset", "end")
            table = table.rename(columns={onset: offset, offset: ending})
    every_row = pd.Series(True, table.index)
    start, end = (_times(table, role, every_row, source) for role in ("start", "end"))
    # Without a start, a duration only describes the file, and is often rounded down.
    duration = _times(table, "duration", start.notna() & end.isna(), source)
    if start.isna().all():
        _refuse_unread_starts(table, source)
    start = start.fillna(0)
    end = end.fillna((start + duration).round(9))
    if (backward := end <= start).any():
        refuse_rows(start.map("{:g}".format), backward, source, "must end after its start, {}")
    ends = end.astype(object).where(np.isfinite(end), None)
    return list(zip(start.tolist(), ends.tolist(), strict=True))


def with_distinct_ids(table: pd.DataFrame, source: Path) -> pd.DataFrame:
    """Where stretches share an ID, each gets its times: `call@0-3`, `call@3-6.4`, `call@9-`."""
    if not table["id"].duplicated().any():
        return table
    times = pd.Series(map(_spelled, read_stretches(table, source)), table.index)
    shared = times.groupby(table["id"]).transform("nunique") > 1
    return table.assign(id=table["id"].mask(shared, table["id"] + "@" + times))


def _refuse_unread_starts(table: pd.DataFrame, source: Path) -> None:
    """Refuse an unknown column of start times: each row would be read as the whole file."""
    for column in table if "path" in table else ():
        if re.fullmatch(_LIKE_A_START, column):
            starts = _seconds(table[column].fillna("").astype(str))
            if (starts.groupby(table["path"]).nunique() > 1).any():
                raise UnspoofError(
                    f"{source}: `{column}` seems to cut the recordings; give the times in seconds "
                    "as `start` and `end`, or rename the column"
                )


def _spelled(stretch: Stretch) -> str:
    return "-".join("" if time is None else f"{time:.12g}" for time in stretch)


def _times(table: pd.DataFrame, role: str, rows: pd.Series, source: Path) -> pd.Series:
    """Seconds for these rows, and NaN for a row that gives none."""
    times = pd.Series(np.nan, table.index)
    for column in table:
        if match := re.fullmatch(f"({_ROLES[role]}){_UNIT}", column):
            cells = table[column].fillna("").astype(str).where(rows, "")
            given = _seconds(cells) / (1000 if match["milli"] else 1)
            if role != "start":
                given = given.mask(_seconds(cells) == -1, np.inf)  # Kaldi's "to the end".
            faulty = ~cells.isin(UNKNOWN) & ~(given >= 0)
            refuse_rows(cells, faulty, source, f"`{column}` must be seconds from 0 up, not {{}}")
            contrary = (times - given).abs() > 1e-3
            refuse_rows(cells, contrary, source, f"`{column}`, {{}}, contradicts another column")
            times = times.fillna(given)
    return times


def _seconds(cells: pd.Series) -> pd.Series:
    text = with_decimal_points(cells)
    seconds = pd.to_numeric(text, errors="coerce").astype(float)
    if text.str.contains(":").any():
        hours, minutes, rest = (part for _, part in text.str.extract(_CLOCK).astype(float).items())
        seconds = seconds.fillna(3600 * hours.fillna(0) + 60 * minutes + rest)
    return seconds.where(np.isfinite(seconds))
