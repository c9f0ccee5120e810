"""The text of a table's file."""

import re
from pathlib import Path

from bs4 import UnicodeDammit

from unspoof.corpora.workbooks import sheet_text
from unspoof.errors import UnspoofError
from unspoof.io.files import PathLike

MAX_BYTES = 1 << 30


def read_text(path: PathLike) -> str:
    """Unicode or Windows-1252 text, or a workbook's sheet, with `\\n` at the ends of its lines."""
    content = _read_bytes(Path(path))
    if Path(path).suffix.lower() in (".xlsx", ".xlsm"):
        return sheet_text(content, path)
    if not content:
        return ""
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or "\0" in text or decoded.contains_replacement_characters:
        raise UnspoofError(f"{path}: is not a text table; save it as CSV in UTF-8, or as .xlsx")
    return re.sub(r"\r+\n?", "\n", text)


def _read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size <= MAX_BYTES:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)  # A pipe states no size.
            if len(content) <= MAX_BYTES:
                return content
    except OSError as error:
        raise UnspoofError(f"{path}: {error.strerror}") from None
    raise UnspoofError(f"{path}: is over 1 GB, too large for a table")
