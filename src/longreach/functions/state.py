"""What a user's function reads besides its arguments, so that a later command can tell whether that has changed.

Variables, attributes and the user's own code can be followed. Files, databases, services and libraries cannot, beyond
the files and environment variables that the code names outright. A function that may reach any of those is never
known to be unchanged.
"""

import argparse
import dis
import hashlib
import logging
import os
import re
import string
import sys
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from enum import Enum
from functools import cached_property, partial
from pathlib import Path, PurePath
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from pydantic import BaseModel

from longreach.functions.fingerprint import declared_version, is_users_file, nested_code
from longreach.functions.naming import find
from longreach.sources.secrets.finding import find_secrets
from longreach.sources.secrets.gate import replaced
from longreach.sources.secrets.names import Holds, holds

#: Standard modules that compute, and read nothing from outside the process but through `_DOORS`.
_CLOSED_MODULES = {
    *("abc", "asyncio", "bisect", "builtins", "collections", "contextlib", "copy", "dataclasses", "decimal", "difflib"),
    *("enum", "fractions", "functools", "hashlib", "heapq", "itertools", "json", "logging", "math", "operator"),
    *("random", "re", "reprlib", "statistics", "string", "textwrap", "time", "types", "typing", "unicodedata", "zlib"),
}
_DOORS = re.compile(r"open|input|eval|exec|globals|vars|getattr|__import__|(open|create)_\w*(connection|subprocess)\w*")
_PLAIN = (str, bytes, bytearray, int, bool, float, complex, range, type(None), type(...))
_RECORDS = (BaseModel, SimpleNamespace, argparse.Namespace, string.Template)
#: What Python itself keeps in a class.
_BOOKKEEPING = re.compile(r"_\w+_|_abc_impl")
_FILE_NAME = re.compile(r"[\w./\\: -]{1,200}\.[A-Za-z]\w{0,9}")
_VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9_]+")
_MOST_FILES, _MOST_BYTES, _MOST_VALUES = 200, 8_000_000, 500_000


@dataclass(frozen=True)
class FunctionState:
    """Digests of what a function reads, each under the words that name it in a message."""

    variables: dict[str, str]
    files: dict[str, str]
    #: The first thing that it uses and that cannot be followed; None where all can be.
    unknown: str | None
    version: str | None


def read_state(name: str) -> FunctionState:
    """Read the state of a named function. Where it declares a `version`, that stands for all its code."""
    function = find(name)
    version = declared_version(function)
    walk = _StateWalk(with_code=version is None)
    walk.follow("its code or one of its attributes", function)
    variables = {key: _digest(sorted(digests))[:8] for key, digests in walk.digests.items()}
    if walk.names & {"environ", "getenv"}:
        names = (text for text in walk.texts if _VARIABLE_NAME.fullmatch(text) and not holds(text))
        variables |= {f"the environment variable {name}": _digest(_public(os.environ.get(name)))[:8] for name in names}
    return FunctionState(variables, _files(walk.texts, walk.folders) if walk.unknown else {}, walk.unknown, version)


class _StateWalk:
    """Goes from a function through all the variables and the user's code that it can reach."""

    def __init__(self, *, with_code: bool) -> None:
        self._with_code = with_code
        #: By name, the digest of each variable that has it.
        self.digests: dict[str, list[str]] = defaultdict(list)
        self.unknown: str | None = None
        #: The names that the code uses, the short texts that it holds, and the folders that it is in.
        self.names: set[str] = set()
        self.texts: set[str] = set()
        self.folders: set[Path] = {Path()}
        self._seen: dict[int, tuple[Any, str]] = {}
        self._waiting: deque[tuple[str, Any]] = deque()
        self._followed: set[tuple[int, str]] = set()
        self._modules: list[ModuleType] = []
        self._left = _MOST_VALUES

    def follow(self, name: str, value: Any) -> None:
        self._waiting.append((name, value))
        while self._waiting:
            name, value = self._waiting.popleft()
            self._left = _MOST_VALUES
            try:
                self.digests[name].append(self._digest(value))
            except Exception:  # It is too large or too deep, or it is a proxy that cannot be looked at.
                self._cannot_follow(name)
            for module in self._modules if not self._waiting else ():  # Any code may be handed a module, and read it.
                for member in sorted(self.names & vars(module).keys()):
                    self._variable(vars(module), member, vars(module)[member])

    def _variable(self, scope: object, name: str, value: Any) -> None:
        if isinstance(value, str) and holds(name):
            self._cannot_follow(f"`{name}`")
        elif (id(scope), name) not in self._followed:
            self._followed.add((id(scope), name))
            self._waiting.append((f"`{name}`", value))

    def _cannot_follow(self, what: str) -> None:
        self.unknown = self.unknown or what

    def _digest(self, value: Any) -> str:
        self._left -= 1
        if self._left < 0:
            raise OverflowError
        if type(value) in _PLAIN:
            if isinstance(value, str) and len(value) < 256:
                self.texts.add(value)
            return _digest(_public(value))
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"  # The value is kept, so that no other gets its id.
            self._seen[id(value)] = value, _digest(self._parts(value))
        return self._seen[id(value)][1]

    def _each(self, values: Iterable[Any]) -> list[str]:
        return [self._digest(value) for value in list(values)]

    def _items(self, mapping: Any) -> list[list[str]]:
        """The order counts, since a prompt may be made from a dict's items."""
        return [self._each([key] if _is_secret(key, value) else [key, value]) for key, value in list(mapping.items())]

    def _parts(self, value: Any) -> Any:
        match value:
            case ModuleType():
                if _is_users_module(value):
                    self._modules.append(value)
                else:
                    self._library(value.__name__)
                return value.__name__
            case FunctionType() if is_users_file(value.__code__.co_filename):
                self._read_by(value)
                return self._each([value.__code__, value.__defaults__, value.__kwdefaults__, vars(value)])
            case FunctionType():
                self._library(value.__globals__.get("__name__", ""))
                return value.__qualname__, self._digest(getattr(value, "__wrapped__", None))
            case BuiltinFunctionType():
                if _DOORS.fullmatch(value.__name__):
                    self._cannot_follow(f"`{value.__name__}`")
                self._library(value.__module__ or "builtins")
                return value.__qualname__, value.__module__ or self._digest(value.__self__)
            case CodeType():
                code = value.co_code, value.co_names, self._each(value.co_consts)
                return code if self._with_code else None
            case MethodType():
                return self._each([value.__func__, value.__self__])
            case partial():
                return self._each([value.func, value.args, value.keywords])
            case property():
                return self._digest(value.fget)
            case cached_property():
                return self._digest(value.func)
            case type():
                return self._class(value)
            case Enum():
                return self._each([type(value), value.value])
            case re.Pattern():
                return value.pattern, value.flags
            case logging.Logger() | MemberDescriptorType():
                return None
            case PurePath():
                self._cannot_follow("files")
                return self._digest(str(value))
            case _:
                return self._instance(value)

    def _instance(self, value: Any) -> Any:
        kind = type(value)
        parts: list[Any] = [self._digest(kind)]
        if isinstance(value, dict):
            parts.append(self._items(value))
        elif isinstance(value, set | frozenset):
            parts.append(sorted(self._each(value)))
        elif isinstance(value, list | tuple | deque):
            parts.append(self._each(value))
        elif isinstance(value, _PLAIN):
            parts.append(str(value))
        elif not (_is_users_class(kind) or isinstance(value, _RECORDS) or is_dataclass(value)):
            if (wrapped := getattr(value, "__wrapped__", None)) is not None:  # A cache, or a static method.
                return self._digest(wrapped)
            self._cannot_follow(f"a `{kind.__name__}`")
            return parts
        slots = (m for base in kind.__mro__ for m in vars(base).values() if isinstance(m, MemberDescriptorType))
        attributes = {slot.__name__: getattr(value, slot.__name__, None) for slot in slots}
        return *parts, sorted(self._items(attributes | getattr(value, "__dict__", {})))

    def _class(self, kind: type) -> Any:
        if not _is_users_class(kind):
            self._library(kind.__module__)
            return kind.__qualname__
        members = {
            name: member
            for name, member in vars(kind).items()
            if isinstance(member, FunctionType) or not _BOOKKEEPING.fullmatch(name)
        }
        return sorted(self._items(members)), self._each(kind.__bases__)

    def _read_by(self, function: FunctionType) -> None:
        self.folders.add(Path(function.__code__.co_filename).parent)
        for code in nested_code(function.__code__):
            self.names.update(code.co_names)
            for step in dis.get_instructions(code):
                name = step.argval
                if step.opname == "IMPORT_NAME":
                    self._library(name)
                elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
                    self._variable(function.__globals__, name, function.__globals__[name])
                elif step.opcode in dis.hasname and _DOORS.fullmatch(name):
                    self._cannot_follow(f"`{name}`")
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable has no value yet.
                self._variable(cell, name, cell.cell_contents)

    def _library(self, module: str) -> None:
        """Note the use of a module that is not followed, unless it only computes."""
        if (package := module.partition(".")[0].removeprefix("_")) not in _CLOSED_MODULES:
            self._cannot_follow(f"`{package}`")


def _is_secret(name: object, value: object) -> bool:
    """Not even the digest of a secret is kept, since guesses could be checked against it. A new key is no change."""
    return isinstance(name, str) and isinstance(value, str) and holds(name) not in (None, Holds.PERHAPS)


def _public(value: object) -> object:
    """Return a value without the secrets that stand in it, as in the address of a database."""
    if not isinstance(value, str) or not 12 <= len(value) <= 1_000:
        return value
    return replaced(value, find_secrets(value))


def _is_users_module(module: ModuleType) -> bool:
    """Tell whether a module is the user's own Python code: a file, a folder of files, or a notebook."""
    if file := vars(module).get("__file__"):
        return is_users_file(file) and file.endswith(".py")
    return module.__name__ == "__main__" or any(map(is_users_file, vars(module).get("__path__", ())))


def _is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return kind.__module__ == "__main__" or (module is not None and _is_users_module(module))


def _files(texts: Iterable[str], folders: Iterable[Path]) -> dict[str, str]:
    """Digest the files that these texts name, in any of the folders."""
    found = {}
    for name in sorted(filter(_FILE_NAME.fullmatch, texts))[:_MOST_FILES]:
        for path in (folder / name for folder in sorted(folders)):
            with suppress(OSError):
                if path.is_file():
                    facts = path.stat()
                    content = path.read_bytes() if facts.st_size <= _MOST_BYTES else (facts.st_size, facts.st_mtime)
                    found[f"the file {Path(name).name}"] = _digest(content)[:8]
    return found


def _digest(value: object) -> str:
    return hashlib.blake2b(value if isinstance(value, bytes) else ascii(value).encode(), digest_size=12).hexdigest()
