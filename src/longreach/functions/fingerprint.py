"""A digest of a user's function, which changes when the function's behaviour may have.

It covers the function's code, the user's own functions and classes that the code refers to, and the constants that
they read. It names a run's folder, and so leaves to `state.py` the objects that may change while a run goes on.
"""

import ast
import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from longreach.core.plugins import plugin_module
from longreach.functions.naming import file_of, find

_CONSTANTS = (str, bytes, int, float, type(None), Path)
_ASSIGNING = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")


def fingerprint(name: str) -> str:
    """Return the version of a named function: its own `version` attribute, or else a digest."""
    function = find(name)
    if (version := declared_version(function)) is not None:
        return version
    facts = list(_facts(function, {}))
    if file := file_of(name):  # The top of a file may build what the function uses.
        facts.append(ast.dump(ast.parse(Path(plugin_module(file).__file__ or "").read_bytes())))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


def declared_version(function: Any) -> str | None:
    """Return the attribute `version` of a function or of its object, by which its author vouches for it."""
    for holder in (function, getattr(function, "__self__", None)):
        if isinstance(version := getattr(holder, "version", None), str | int):
            return str(version)
    return None


def is_users_file(path: str | None) -> bool:
    """Tell whether code in this file is the user's own, and not an installed library's."""
    library = (str(Path(inspect.__file__).parent), str(Path(__file__).parents[1]), "<frozen")
    return bool(path) and not (str(path).startswith(library) or "-packages" in str(path))


def _facts(value: Any, seen: dict[int, Any]) -> Iterator[Any]:
    if isinstance(value, _CONSTANTS):
        yield repr(value)
    elif isinstance(value, tuple | frozenset):
        items = [repr(list(_facts(item, seen))) for item in value]
        yield items if isinstance(value, tuple) else sorted(items)
    elif id(value) not in seen:
        seen[id(value)] = value  # Kept, so that no other object gets its id.
        for part in _parts(value):
            yield from _facts(part, seen)


def _parts(value: Any) -> list[Any]:
    """List the values on which this one's behaviour depends."""
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, partial):
        return [value.func, value.args, tuple(sorted(value.keywords.items()))]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, FunctionType):
        if is_users_file(value.__code__.co_filename):
            defaults = tuple(sorted((value.__kwdefaults__ or {}).items()))
            return [value.__code__, value.__defaults__, defaults, *_referred_to(value)]
        return [value.__qualname__, getattr(value, "__wrapped__", None)]
    if isinstance(value, type):
        return [method for method in _methods(value) if is_users_file(method.__code__.co_filename)]
    if isinstance(value, ModuleType):
        return []
    own = getattr(value, "__dict__", {})
    if methods := _parts(type(value)):
        changing = {name for method in methods if method.__name__ != "__init__" for name in _assigned(method.__code__)}
        return [type(value), *(item for name, item in sorted(own.items()) if name not in changing)]
    # A library's wrapper, such as a cache, or a dataclass of the user's that only holds settings.
    holds_settings = is_users_file(getattr(sys.modules.get(type(value).__module__), "__file__", "<notebook>"))
    return list(own.values()) if holds_settings else [own["__wrapped__"]] if "__wrapped__" in own else []


def _methods(kind: type) -> Iterator[FunctionType]:
    for member in (member for base in kind.__mro__ for member in vars(base).values()):
        if isinstance(
            member := getattr(member, "__func__", member) if type(member) is staticmethod else member, FunctionType
        ):
            yield member


def _referred_to(function: FunctionType) -> Iterator[Any]:
    """Yield the globals and enclosed variables that a function reads. One that it assigns is a counter or a cache."""
    codes = list(nested_code(function.__code__))
    names = sorted({name for code in codes for name in code.co_names})
    scope = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            scope[name] = cell.cell_contents
    assigned = _assigned(function.__code__)
    for name, value in scope.items():
        if isinstance(value, ModuleType) and is_users_file(getattr(value, "__file__", None)):
            yield from (vars(value)[member] for member in names if member in vars(value).keys() - assigned)
        elif name not in assigned:
            yield value


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _assigned(code: CodeType) -> set[str]:
    return {
        step.argval for inner in nested_code(code) for step in dis.get_instructions(inner) if step.opname in _ASSIGNING
    }
