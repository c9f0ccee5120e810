"""Each trial's class, from whichever column gives it."""

import logging
import re
from pathlib import Path

import pandas as pd

from unspoof.corpora.table import refuse_rows
from unspoof.corpora.vocabulary import BONAFIDE, LABELS, SPEAKER_LABELS, SPOOF, TRUTH, translate
from unspoof.io.files import PathLike

log = logging.getLogger(__name__)

# A column of predictions must not be taken for the labels.
_PREDICTION = re.compile("pred|verdict|decision|guess|output|result|hyp|detect|answer|response")


def read_labels(table: pd.DataFrame, path: Path) -> pd.Series | None:
    """`bonafide` or `spoof` for each row, or None for a table without labels."""
    flagged = _flagged(table, path)
    if "label" not in table:
        return _from_another_column(table, path) if flagged is None else flagged
    cells = table["label"]
    labels = translate(cells, LABELS)
    if flagged is not None:
        contrary = labels.notna() & (labels != flagged)
        refuse_rows(cells, contrary, path, "the label {} contradicts `is_bonafide` or `is_spoof`")
        return flagged
    ambiguous = (
        "does the label {} mean bona fide or spoof? Write `bonafide` and `spoof`, "
        "or head the column `is_bonafide` or `is_spoof`"
    )
    refuse_rows(cells, translate(cells, TRUTH).notna(), path, ambiguous)
    refuse_rows(cells, labels.isna(), path, "the label {} is neither `bonafide` nor `spoof`")
    return labels


def label_columns(table: pd.DataFrame) -> list[str]:
    """The columns in which every cell names a class."""
    candidates = [name for name in table if translate(table[name].head(1), LABELS).notna().all()]
    return [name for name in candidates if translate(table[name], LABELS).notna().all()]


def _from_another_column(table: pd.DataFrame, path: Path) -> pd.Series | None:
    columns = label_columns(table.drop(columns=["id", "speaker"], errors="ignore"))
    if len(columns) != 1 or _PREDICTION.search(columns[0]):
        return None
    log.info("%s: taking the column '%s' for the labels.", path, columns[0])
    return translate(table[columns[0]], LABELS)


def _flagged(table: pd.DataFrame, path: Path) -> pd.Series | None:
    for flag, true, false in (("is_bonafide", BONAFIDE, SPOOF), ("is_spoof", SPOOF, BONAFIDE)):
        if flag in table:
            truth = translate(table[flag], TRUTH)
            refuse_rows(table[flag], truth.isna(), path, f"{flag} must be 1 or 0, not {{}}")
            return truth.map({"true": true, "false": false})
    return None


def separate_speaker_labels(table: pd.DataFrame, path: Path) -> None:
    """In a list of speaker trials, keep target and non-target apart in `asv_label`."""
    column = "asv_label" if "asv_label" in table else "label"
    if column not in table:
        return
    words = table[column]
    meant = translate(words, SPEAKER_LABELS)
    # `genuine` and `spoof` alone are a countermeasure's labels.
    if column == "label" and not (meant.notna() & translate(words, LABELS).isna()).any():
        return
    table["asv_label"] = read_speaker_labels(words, path)
    table["label"] = meant.where(meant == SPOOF, BONAFIDE)


def read_speaker_labels(cells: pd.Series, path: PathLike) -> pd.Series:
    labels = translate(cells, SPEAKER_LABELS)
    refuse_rows(cells, labels.isna(), path, "{} is not `target`, `nontarget` or `spoof`")
    return labels
