"""The names that users give to systems, score files and corpora."""

import os
from collections.abc import Iterable, Mapping
from typing import TypeVar

from unspoof.errors import UnspoofError

T = TypeVar("T")


def with_names(given: Mapping[str, T] | Iterable[T]) -> list[tuple[str | None, T | str]]:
    """Each item after its name, if it has one: its key in a mapping, or as in `NAME=ITEM`."""
    pairs = list(given.items()) if isinstance(given, Mapping) else list(map(_split, given))
    names = [name for name, _ in pairs if name is not None]
    if not all(names):
        raise UnspoofError("a name is empty; write NAME= before what it names")
    if bare := [name for name, item in pairs if name and isinstance(item, str) and not item]:
        raise UnspoofError(f"nothing follows '{bare[0]}='; write what it names, without a space")
    if twice := [name for name in names if names.count(name) > 1]:
        raise UnspoofError(f"the name '{twice[0]}' is given twice")
    return list(pairs)


def _split(item: T) -> tuple[str | None, T | str]:
    """A name may hold `=`, as `K=512` does, and so may the path of something that exists."""
    if not isinstance(item, str) or "=" not in item or os.path.exists(item):  # noqa: PTH110
        return None, item
    signs = [place for place, character in enumerate(item) if character == "="]
    sign = next((s for s in signs if os.path.exists(item[s + 1 :])), signs[-1])  # noqa: PTH110
    return item[:sign].strip(), item[sign + 1 :].strip()
