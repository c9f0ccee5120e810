"""Find the IDs and the scores among a score file's columns."""

import logging

import pandas as pd

from unspoof.corpora.contents import id_column, identifier_columns, is_numeric
from unspoof.corpora.ids import is_recording
from unspoof.corpora.table import chosen_column, has_header
from unspoof.corpora.vocabulary import LABELS, translate
from unspoof.errors import UnspoofError

log = logging.getLogger(__name__)

SCORE_COLUMNS = ["score", "asv_score", "sasv_score"]
_NEVER_SCORES = ["id", "file", "speaker", "label", "is_bonafide", "is_spoof", "duration"]


def with_score_names(table: pd.DataFrame, choice: str | None, path: str) -> pd.DataFrame:
    """The table with our names on its IDs and scores. `choice` is the user's column of scores."""
    chosen = None if choice is None else chosen_column(table, choice, path)
    if not has_header(table):
        return table.rename(columns=_layout(table, chosen, path))
    if chosen is None and table.columns.intersection(SCORE_COLUMNS).empty:
        chosen = score_column(table.drop(columns=_NEVER_SCORES, errors="ignore"), path)
    if chosen is None:
        return table
    name = str(chosen) if chosen in SCORE_COLUMNS else "score"
    return table.drop(columns=SCORE_COLUMNS, errors="ignore").assign(**{name: table[chosen]})


def score_column(table: pd.DataFrame, path: str) -> str | int:
    """The only column of numbers, not counting decisions of 0 and 1 beside it."""
    numeric = [column for column in table if is_numeric(table[column])]
    if 0 in numeric and table[0].str.isdecimal().all():
        numeric.remove(0)  # Whole numbers in front are IDs or speakers, or count the rows.
    continuous = [c for c in numeric if not table[c].str.fullmatch(r"(0|-?1)([.,]0*)?").all()]
    columns = continuous or numeric
    if not columns:
        raise _no_layout(table, path)
    names = [repr(column) if isinstance(column, str) else str(column + 1) for column in columns]
    if len(columns) > 1:
        listed = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
        raise UnspoofError(
            f"{path}: columns {listed} could each be the score; pick the one that rises for "
            "bona fide with --score-column"
        )
    if isinstance(columns[0], str) or len(numeric) > 1:
        log.info("%s: taking column %s for the scores.", path, names[0])
    return columns[0]


def _layout(table: pd.DataFrame, score: str | int | None, path: str) -> dict[str | int, str]:
    if table.shape[1] == 2:
        if score is None:
            is_continuous = table[0].str.fullmatch(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?").all()
            is_first = is_continuous and not is_numeric(table[1])
            score = 0 if is_first or table[1].map(is_recording).all() else 1
        return {1 - int(score): "id", score: "score"}
    score = score_column(table, path) if score is None else score
    others = table.drop(columns=score)
    labels = [column for column in others if translate(others[column], LABELS).notna().all()]
    names = identifier_columns(others.drop(columns=labels))
    if (
        names == [1]
        and (table.shape[1], score, labels) == (3, 2, [])
        and not _counts_rows(table[0])
    ):
        names = [0, 1]  # The speakers are numbered.
    if len(names) == 2 and not labels:
        return {names[0]: "speaker", names[1]: "id", score: "asv_score"}
    if (identifier := id_column(others[names])) is None:
        raise _no_layout(table, path)
    return {identifier: "id", score: "score"}


def _counts_rows(cells: pd.Series) -> bool:
    """Whether the cells count up from 0, as the index that pandas saves does."""
    return len(cells) > 2 and all(cell == str(row) for row, cell in enumerate(cells))


def _no_layout(table: pd.DataFrame, path: str) -> UnspoofError:
    return UnspoofError(
        f"{path}, line {table.index[0]}: these columns are no known layout of scores; "
        "write `ID score`, or head the columns `filename` and `cm-score`"
    )
