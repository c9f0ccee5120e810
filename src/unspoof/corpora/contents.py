"""Tell what a column without a title holds from its cells."""

import pandas as pd

from unspoof.corpora.ids import is_recording
from unspoof.corpora.vocabulary import BONAFIDE, LABELS, PARTITIONS, UNKNOWN, translate

_SAMPLE = 100
_SUBSETS = PARTITIONS | {"progress": "progress", "hidden": "hidden"}


def with_decimal_points(cells: pd.Series) -> pd.Series:
    """The cells with ASCII minus signs and decimal points, as Python parses them."""
    text = cells.str.replace("\N{MINUS SIGN}", "-")
    # A comma is a decimal one only in a column without points: "1,234" is ambiguous beside "0.5".
    return text if text.str.contains(".", regex=False).any() else text.str.replace(",", ".")


def is_numeric(cells: pd.Series) -> bool:
    """Whether most cells are numbers. The others are reported by line when they are parsed."""
    text = with_decimal_points(cells.head(_SAMPLE))
    return 2 * pd.to_numeric(text, errors="coerce").count() >= len(text)


def is_partition(cells: pd.Series) -> bool:
    return bool(translate(cells, _SUBSETS).notna().all())


def means_no_attack(cells: pd.Series) -> pd.Series:
    return cells.isin([*UNKNOWN, "none"]) | (translate(cells, LABELS) == BONAFIDE)


def identifier_columns(table: pd.DataFrame) -> list[int]:
    """Those that may name recordings or speakers. Numeric ones count only as a last resort."""
    heads = {column: cells.head(10 * _SAMPLE) for column, cells in table.items()}
    named = [
        column
        for column, cells in heads.items()
        if not is_partition(cells) and (cells.nunique() > 50 or not means_no_attack(cells).any())
    ]
    return [column for column in named if not is_numeric(heads[column])] or named[:1]


def id_column(table: pd.DataFrame) -> int | None:
    """The column of audio files, else the most distinct one. In a tie, the second is the ID."""
    columns = identifier_columns(table)
    files = [column for column in columns if table[column].head(_SAMPLE).map(is_recording).all()]
    candidates = files[:1] or [*columns[1::-1], *columns[2:]]
    return max(candidates, key=lambda column: table[column].nunique(), default=None)
