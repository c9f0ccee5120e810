"""Printing. Results go to standard output; notices and errors go to standard error."""

import json
import logging
import sys
import textwrap
from collections.abc import Mapping

import typer

from unspoof.cli.statuses import FAILED
from unspoof.io.files import PathLike, descriptor
from unspoof.io.text import visible


def say(text: object = "") -> None:
    print(visible(text), flush=True)


def saved(destination: PathLike, what: str = "") -> None:
    """Report a saved file, unless it went to standard output."""
    if descriptor(destination) != 1:
        say(f"Saved {what} to {destination}" if what else f"Saved {destination}")


def say_wrapped(text: str, indent: int) -> None:
    for line in textwrap.wrap(visible(text), 96 - indent, break_on_hyphens=False):
        print(" " * indent + line)


def say_json(value: Mapping[str, object]) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def error(text: object) -> None:
    print(f"error: {visible(text)}", file=sys.stderr)


def exit_if_any_failed(failures: Mapping[str, str]) -> None:
    for message in failures.values():
        error(message)
    if failures:
        raise typer.Exit(FAILED)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + visible(record.getMessage()), file=sys.stderr)


_NOTICES = _Notices()


def show_notices() -> None:
    logger = logging.getLogger("unspoof")
    logger.setLevel(logging.INFO)
    logger.addHandler(_NOTICES)
