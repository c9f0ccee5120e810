"""Keeping users' text from acting on a terminal or in a spreadsheet."""

import re

# Where lists are separated by semicolons, a spreadsheet starts a new cell after each.
# A sign with nothing to call, as in the ID `-a1b2`, is harmless and stays as other tools know it.
_FORMULA = r"[\s\"]*(?:[=@].|[-+].*[(|!])"
ESCAPED_FORMULA = rf"(^|;)'(?='*{_FORMULA})"


def visible(text: object) -> str:
    """The text with its control characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def inert(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run. Reading a table takes it off."""
    return re.sub(rf"(^|;)(?='*{_FORMULA})", r"\1'", cell)
