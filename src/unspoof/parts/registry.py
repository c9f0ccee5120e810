"""Front ends, classifiers and channels by name: built in, registered, or installed as plug-ins."""

import functools
import inspect
import logging
import pkgutil
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from typing import Any, TypeVar

from unspoof.errors import UnspoofError
from unspoof.parts.code_hashes import code_hash

log = logging.getLogger(__name__)

Part = TypeVar("Part")

_NAME = re.compile("[a-z0-9_]+")  # Other characters join names into systems and settings.


@dataclass(frozen=True)
class Plugin:
    """`code` changes whenever the part's code may have; `package` is what installed it."""

    part: Any
    code: str
    package: str | None = None


# What `register` added, by entry point group and name. It travels to workers with every task.
registered: dict[tuple[str, str], Plugin] = {}


class Registry(Mapping[str, Part]):
    """One kind of part: subclasses of `base`, or functions if that is None.

    A plug-in, or a built-in given as `module:name`, is imported only when it is used.
    """

    def __init__(self, kind: str, base: type | None, built_in: Mapping[str, Part | str]) -> None:
        self.kind, self.group = kind, f"unspoof.{kind.replace(' ', '_')}s"
        self._base, self._built_in = base, built_in
        self._loaded: dict[str, Plugin] = {}

    def __iter__(self) -> Iterator[str]:
        added = [name for group, name in registered if group == self.group]
        return iter(dict.fromkeys([*self._built_in, *added, *self._installed]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __getitem__(self, name: str) -> Part:
        if plugin := self.plugin(name):
            return plugin.part
        part = self._built_in[name]
        return pkgutil.resolve_name(part) if isinstance(part, str) else part

    def add(self, name: str, part: Part) -> None:
        if fault := self._fault_of_name(name) or self._fault_of_part(name, part):
            raise UnspoofError(f"cannot register the {self.kind} '{name}': {fault}")
        registered[self.group, name] = Plugin(part, code_hash(part))

    def plugin(self, name: str) -> Plugin | None:
        """None for a built-in."""
        if name in self._built_in:
            return None
        if name not in self._loaded and (self.group, name) not in registered:
            self._loaded[name] = self._load(name)
        return registered.get((self.group, name)) or self._loaded[name]

    @functools.cached_property
    def _installed(self) -> dict[str, list[metadata.EntryPoint]]:
        found: dict[str, list[metadata.EntryPoint]] = {}
        for point in metadata.entry_points(group=self.group):
            if fault := self._fault_of_name(point.name):
                text = "Ignoring the %s '%s' of %s: %s."
                log.warning(text, self.kind, point.name, _package(point), fault)
            else:
                found.setdefault(point.name, []).append(point)
        return found

    def _load(self, name: str) -> Plugin:
        point, *rivals = self._installed[name]
        if rivals:
            both = " and ".join(sorted(map(_package, [point, *rivals])))
            raise UnspoofError(f"{both} each have a {self.kind} '{name}'; keep one installed")
        broken = f"cannot load the {self.kind} '{name}' of {_package(point)}"
        try:
            part = point.load()
        except Exception as error:  # Importing someone's module can raise anything.
            raise UnspoofError(f"{broken}: {error!r}") from error
        if fault := self._fault_of_part(name, part):
            raise UnspoofError(f"{broken}: {fault}")
        return Plugin(part, code_hash(part), _package(point))

    def _fault_of_name(self, name: str) -> str | None:
        if name in self._built_in:
            return "a built-in has that name"
        return None if _NAME.fullmatch(name) else "a name takes only a-z, 0-9 and _"

    def _fault_of_part(self, name: str, part: Any) -> str | None:
        if self._base is None:
            return None if callable(part) and not inspect.isclass(part) else "it is not a function"
        if not (inspect.isclass(part) and issubclass(part, self._base)):
            return f"it is not a subclass of {self._base.__name__}"
        if inspect.isabstract(part):
            return f"it lacks {', '.join(sorted(vars(part)['__abstractmethods__']))}"
        return None if getattr(part, "name", None) == name else f'it needs name = "{name}"'


def _package(point: metadata.EntryPoint) -> str:
    return point.dist.name if point.dist else point.module
