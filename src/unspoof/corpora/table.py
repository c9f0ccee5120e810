"""Tables of text, however a person, a script or a spreadsheet saved them."""

import io
import re
from pathlib import Path

import pandas as pd

from unspoof.corpora.decoding import read_text
from unspoof.corpora.headers import (
    BLANKS,
    KNOWN,
    LONGEST_LINE,
    column_name,
    find_header,
    known_name,
    lines_to_skip,
    split_cells,
)
from unspoof.corpora.ids import is_recording
from unspoof.corpora.rttm import is_rttm
from unspoof.errors import UnspoofError
from unspoof.io.files import PathLike
from unspoof.io.text import ESCAPED_FORMULA

MAX_COLUMNS = 2000
DATA_FRAME = Path("<DataFrame>")  # Stands for a file's name in messages.
_HEAD_LINES = 50


def read_table(path: PathLike) -> pd.DataFrame:
    """The cells as text, indexed by line number, without empty rows.

    The header is the early line that names the most known columns, such as `path` or `label`,
    and a title above it is skipped. Without one, the columns are numbered from 0.
    Cells lose the spaces around them.
    """
    *head, rest = (read_text(path) + "\n").split("\n", _HEAD_LINES)
    if is_rttm(path):
        raise UnspoofError(
            f"{path} is RTTM, which lists stretches of time and not trials; only `evaluate` "
            "reads it, and only with scores over time, as `locate` writes them"
        )
    header, separator = find_header(head)
    first_line = head[header or 0]
    titles = [] if header is None else split_cells(first_line, separator)
    for index in lines_to_skip(head, header, separator):
        head[index] = ""
    text = "\n".join([*head, rest])
    width = max(len(titles), *(_width(line, separator) for line in head))
    table = _parse(text, separator, width, path)
    if '"' in text:
        breaks = table.apply(lambda column: column.str.count("\n")).sum(axis=1).to_numpy()
        table.index += breaks.cumsum() - breaks
        _refuse_swallowed_rows(table[breaks > 0], separator, first_line, path)
    if separator != BLANKS:
        table = table.apply(lambda column: column.str.strip())
    if "'" in text:
        table = table.apply(lambda column: column.str.replace(ESCAPED_FORMULA, r"\1", regex=True))
    filled = table.to_numpy() != ""
    table = table.loc[filled.any(axis=1), filled.any(axis=0)]
    if titles:
        table = _name_columns(table, titles, path)
    else:
        table.columns = pd.RangeIndex(table.shape[1])
    if table.empty:
        raise UnspoofError(f"{path}: has no rows")
    return table


def table_from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame as `read_table` would give it once saved, indexed by row from 0."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    cells = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    for column in cells.select_dtypes("timedelta"):
        cells[column] = cells[column].dt.total_seconds()
    # A gap turns a column of integers into floats, and the speaker 7 is not "7.0".
    cells = cells.convert_dtypes().astype(object)
    table = cells.where(cells.notna(), "").map(lambda cell: str(cell).strip()).rename_axis("row")
    table = table[(table != "").any(axis=1)]
    if table.empty:
        raise UnspoofError(f"{DATA_FRAME}: has no rows")
    if pd.api.types.is_integer_dtype(frame.columns):
        return table
    return _name_columns(table, list(map(str, frame.columns)), DATA_FRAME)


def has_header(table: pd.DataFrame) -> bool:
    return 0 not in table.columns


def chosen_column(table: pd.DataFrame, choice: str, path: PathLike) -> str | int:
    """The column that a user names by its title, or by its place from 1."""
    places = {str(place): column for place, column in enumerate(table.columns, 1)}
    for column in (column_name(choice), known_name(choice), places.get(choice.strip(), "")):
        if column in table:
            return column
    known = ", ".join(table.columns if has_header(table) else places)
    raise UnspoofError(f"{path} has no column '{choice}'; it has: {known}")


def refuse_rows(cells: pd.Series, faulty: pd.Series, path: PathLike, cause: str) -> None:
    """Raise for the first faulty row, if any. `{}` in the cause stands for its cell."""
    if faulty.any():
        line, others = faulty.idxmax(), int(faulty.sum()) - 1
        more = f" (and {others:,} more such lines)" if others else ""
        where = f"{path}, {cells.index.name or 'line'} {line}"
        raise UnspoofError(f"{where}: {cause.format(repr(cells[line][:80]))}{more}")


def _width(line: str, separator: str) -> int:
    if len(line) > LONGEST_LINE:
        return len(line.split(None if separator == BLANKS else separator, MAX_COLUMNS))
    return max(len(split_cells(line, separator)), 1)


def _parse(text: str, separator: str, width: int, path: PathLike) -> pd.DataFrame:
    if width > MAX_COLUMNS:
        raise UnspoofError(f"{path}: has a line of over {MAX_COLUMNS:,} columns")
    # Short rows are filled up to the widest, which must not turn a small file into gigabytes.
    if width * text.count("\n") > 2 * len(text) + 1_000_000:
        raise UnspoofError(f"{path}: an early line has {width:,} columns, far more than the rest")
    try:
        table = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            names=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = str(error).split("error: ")[-1].strip()
        if unclosed := re.fullmatch(r"EOF inside string starting at row (\d+)", cause):
            cause = "a quotation mark is never closed; remove it"
            raise UnspoofError(f"{path}, line {int(unclosed[1]) + 1}: {cause}") from None
        raise UnspoofError(f"{path}: {cause}") from None
    if not isinstance(table.index, pd.RangeIndex):  # pandas makes an index of what is left over.
        raise UnspoofError(f"{path}, line 1: has more fields than the other lines")
    table.index += 1
    return table


def _refuse_swallowed_rows(
    rows: pd.DataFrame, separator: str, first_line: str, path: PathLike
) -> None:
    """Refuse a cell of several lines that holds a whole row's separators, or a file's name.

    Scripts write tables unquoted, so the quotes in two transcripts can pair up and hide rows.
    """
    needed = (rows != "").sum(axis=1) - 1
    pattern = separator if separator == BLANKS else re.escape(separator)
    if separator not in (",", ";"):
        needed = needed.clip(upper=1)
    elif f"{separator} " not in first_line:
        pattern += "(?! )"  # Prose has a space after its commas, and this table has none.
    cause = "a quotation mark runs this row into the next, at {}; remove it, or quote as CSV does"
    for _, cells in rows.items():
        has_rows = cells.str.count(pattern) >= needed
        has_rows |= cells.map(_has_row_of_a_recording).astype(bool)
        refuse_rows(cells, cells.str.contains("\n") & has_rows, path, cause)


def _has_row_of_a_recording(cell: str) -> bool:
    return any(is_recording(field) for field in re.split("[,;\n]", cell.partition("\n")[2]))


def _name_columns(table: pd.DataFrame, titles: list[str], path: PathLike) -> pd.DataFrame:
    titles = titles[1:] if titles[0] == "#" and len(titles) > table.shape[1] else titles
    for extra in table.columns[table.columns >= len(titles)]:
        cause = "{} has no column in the header; quote cells that hold the separator"
        refuse_rows(table[extra], table[extra] != "", path, cause)
    named = [column for column in table.columns if column_name(titles[column])]
    table = table[named]
    if named:  # Files that were joined end to end repeat their header.
        repeats = [table[column].str.rstrip() == titles[column].strip() for column in named]
        table = table[~pd.concat(repeats, axis=1).all(axis=1)]
    names = [column_name(titles[column]) for column in named]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UnspoofError(f"{path}: two columns are named {twice[0]!r}")
    for word, name in KNOWN.items():
        if word in names and name not in names:
            names[names.index(word)] = name
    return table.set_axis(names, axis=1)
