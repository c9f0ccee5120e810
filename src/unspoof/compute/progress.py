"""Progress bars, on standard error and only when it is a terminal."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], title: str | None, total: int) -> Iterable[Item]:
    if title is None or not sys.stderr.isatty():
        return items
    from rich import progress
    from rich.console import Console
    from rich.markup import escape

    console = Console(stderr=True)
    return progress.track(items, escape(title), total, console=console, transient=True)
