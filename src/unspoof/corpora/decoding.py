"""The text of a table's file."""

import re
from pathlib import Path

from bs4 import UnicodeDammit

from unspoof.corpora.workbooks import sheet_text
from unspoof.errors import UnspoofError
from unspoof.files import PathLike

MAX_BYTES = 1 << 30


def read_text(path: PathLike) -> str:
    """Unicode or Windows-1252 text, or a workbook's sheet, with `\\n` at the ends of its lines."""
    try:
        with Path(path).open("rb") as file:
            is_too_large = Path(path).stat().st_size > MAX_BYTES
            content = b"" if is_too_large else file.read(MAX_BYTES + 1)  # A pipe states no size.
    except OSError as error:
        raise UnspoofError(f"{path}: {error.strerror}") from None
    if is_too_large or len(content) > MAX_BYTES:
        raise UnspoofError(f"{path}: is over 1 GB, too large for a table")
    if Path(path).suffix.lower() in (".xlsx", ".xlsm"):
        return sheet_text(content, path)
    decoded = UnicodeDammit(content or b"\n", user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or "\0" in text or decoded.contains_replacement_characters:
        raise UnspoofError(f"{path}: is not a text table; save it as CSV in UTF-8, or as .xlsx")
    return re.sub(r"\r+\n?", "\n", text)
