"""Hashes of a user's own code, for the cache's keys, so that an edit is never served stale."""

import ast
import dataclasses
import functools
import hashlib
import inspect
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_LOCAL = "local-"
# Every key already holds what these depend on.
_COVERED = sys.stdlib_module_names | {"unspoof", "numpy"}

# It travels to workers with every task.
run = {"id": uuid.uuid4().hex}


def begin_run() -> None:
    """Between two runs, a notebook may have changed any function or value that its parts use."""
    run["id"] = uuid.uuid4().hex


def for_this_run(code: str) -> str:
    return code + run["id"] if code.startswith(_LOCAL) else code


def code_hash(part: Any) -> str:
    """A hash of the package that defines a class or function, and of all that it imports.

    What a script, a notebook or a function defines can depend on more than its text, so each such
    definition gets a random one, which `for_this_run` ties to one run.
    """
    spec = _package_of(part)
    if spec is None or "<" in getattr(part, "__qualname__", "<"):
        return _LOCAL + uuid.uuid4().hex
    return _hash(spec, f"{part.__module__}.{part.__qualname__}")


def hashes_in(key: Any) -> Iterator[str]:
    """For each function and object in a key that is a user's own, since `repr` shows no code."""
    if isinstance(key, tuple | list):
        inner = list(key)
    elif isinstance(key, functools.partial):
        inner = [key.func, *key.args, *key.keywords.values()]
    elif inspect.ismethod(key):
        inner = [key.__func__, key.__self__]
    elif dataclasses.is_dataclass(key) and not inspect.isclass(key):
        inner = [getattr(key, field.name) for field in dataclasses.fields(key) if field.repr]
    else:
        inner = []
    for each in inner:
        yield from hashes_in(each)
    part = key if inspect.isfunction(key) or inspect.isclass(key) else type(key)
    if (part.__module__ or "").partition(".")[0] not in _COVERED:
        package = _package_of(part)
        if package is None or (inspect.isclass(part) and "<" in part.__qualname__):
            yield run["id"]
        else:
            yield _as_imported(package, part.__module__)


def _package_of(part: Any) -> ModuleSpec | None:
    name = (getattr(part, "__module__", None) or "__main__").partition(".")[0]
    spec = None if name == "__main__" else getattr(sys.modules.get(name), "__spec__", None)
    return spec if spec and (spec.has_location or spec.submodule_search_locations) else None


def _as_imported(package: ModuleSpec, module: str) -> str:
    """Hashed once for each import or reload, since an edit takes effect only then."""
    kept = vars(getattr(sys.modules.get(module), "__spec__", None) or package)
    if "unspoof_hash" not in kept:
        kept["unspoof_hash"] = _hash(package, module)
    return kept["unspoof_hash"]


def _hash(package: ModuleSpec, name: str) -> str:
    state, seen, pending = hashlib.sha256(name.encode()), {package.name, *_COVERED}, [package]
    while pending:
        for file in _files(pending.pop()):
            state.update(source := file.read_bytes())
            for imported in sorted(_imports(source) - seen):
                seen.add(imported)
                spec = _find(imported)
                if spec and {"site-packages", "dist-packages"} & set(Path(spec.origin or "").parts):
                    # A library is too large to read, and installing another version rewrites this.
                    state.update(str(Path(spec.origin or "").stat().st_mtime_ns).encode())
                elif spec:
                    pending.append(spec)
    return state.hexdigest()[:32]


def _files(spec: ModuleSpec) -> list[Path]:
    folders = map(Path, spec.submodule_search_locations or ())
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    return [file for file in files or [Path(spec.origin or "")] if file.is_file()]


def _imports(source: bytes) -> set[str]:
    names = set()
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names}


def _find(name: str) -> ModuleSpec | None:
    with suppress(ImportError, ValueError):
        return find_spec(name)
    return None
