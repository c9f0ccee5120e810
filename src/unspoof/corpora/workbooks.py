"""Excel workbooks, as the text that a sheet would be saved to."""

import csv
import io
import re
import zipfile
import zlib

from python_calamine import CalamineError, CalamineWorkbook

from unspoof.corpora.headers import find_header
from unspoof.errors import UnspoofError
from unspoof.io.files import PathLike

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 20_000_000


def sheet_text(content: bytes, path: PathLike) -> str:
    """Tab-separated, of the only sheet with cells or else the only one with a header."""
    try:
        _check_size(content, path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        found = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheets = {s.name: _as_text(s.to_python(skip_empty_area=False)) for s in found if s.height}
    except (CalamineError, zipfile.BadZipFile, zlib.error):
        raise UnspoofError(f"{path}: is no Excel workbook, or is damaged or locked") from None
    headed = [n for n, text in sheets.items() if find_header(text.split("\n")[:50])[0] is not None]
    tables = headed or list(sheets)
    if len(tables) > 1:
        names = ", ".join(map(repr, tables))
        raise UnspoofError(f"{path}: has tables on several sheets ({names}); save one by itself")
    return sheets[tables[0]] if tables else ""


def _check_size(content: bytes, path: PathLike) -> None:
    """A sheet is read as a full rectangle, so one far cell in a tiny file can take all memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise UnspoofError(f"{path}: unpacks to over 1 GB, too large for a table")
        for name in archive.namelist():
            width = height = 0
            filled_cell = rb"""<(?:\w+:)?c [^<>]*?\br=["']([A-Z]+)(\d+)[^<>]*(?<!/)>"""
            for cell in re.finditer(filled_cell, archive.read(name)):
                column = sum((letter - 64) * 26**n for n, letter in enumerate(cell[1][::-1]))
                width, height = max(width, column), max(height, int(cell[2]))
            if width * height > MAX_CELLS:
                raise UnspoofError(f"{path}: a sheet spans over {MAX_CELLS:,} cells")


def _as_text(rows: list[list]) -> str:
    text = io.StringIO()
    # A workbook stores every number as a float, and the speaker 7 is not "7.0".
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [str(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()
