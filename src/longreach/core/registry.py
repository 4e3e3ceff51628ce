"""Names for tasks, fillers, strategies and providers, found by importing their package's modules or plug-ins."""

import importlib
import importlib.util
import pkgutil
import re
from collections.abc import Callable
from typing import Generic, TypeVar, cast

from longreach.core.errors import InputError, unknown
from longreach.core.plugins import load_entry_points

T = TypeVar("T")
C = TypeVar("C", bound=type)


class Registry(Generic[T]):
    """Maps names to entries. Each module of `package` registers its entries when imported."""

    def __init__(self, kind: str, package: str) -> None:
        self._kind = kind
        self._package = package
        self._entries: dict[str, T] = {}

    def add(self, name: str, entry: T) -> None:
        """Register an entry.

        A plug-in cannot take another module's name, but a module or notebook may redefine its own.
        """
        if not entry.__module__.startswith("longreach."):
            if not re.fullmatch(r"\w[\w./-]*", str(name)):
                raise InputError(f'Bad {self._kind} name {name!r}; give one in letters and digits, as in ("my-name").')
            self._import_own()
            if self._entries.get(name, entry).__module__ != entry.__module__:
                raise InputError(f"There is already a {self._kind} named {name!r}; give yours another name.")
        self._entries[name] = entry

    def naming(self, name: str, attribute: str = "name") -> Callable[[C], C]:
        """Return a decorator that registers a class under `name` and stores the name in the class's `attribute`."""

        def add(cls: C) -> C:
            setattr(cls, attribute, name)
            self.add(name, cast(T, cls))
            return cls

        return add

    def get(self, name: str) -> T:
        if name not in self:
            raise InputError(f"{unknown(self._kind, name, self._entries)} One of your own needs --plugin FILE.py.")
        return self._entries[name]

    def all(self) -> dict[str, T]:
        self._import_own()
        load_entry_points()
        return dict(sorted(self._entries.items()))

    def __contains__(self, name: str) -> bool:
        # The module named after the entry is tried first, so that the others need not be imported.
        stem = name.split("/")[0].replace("-", "_")
        module = f"{self._package}.{stem}"
        if name not in self._entries and re.fullmatch(r"[a-z]\w*", stem) and importlib.util.find_spec(module):
            importlib.import_module(module)
        return name in self._entries or name in self.all()

    def _import_own(self) -> None:
        for module in pkgutil.iter_modules(importlib.import_module(self._package).__path__):
            importlib.import_module(f"{self._package}.{module.name}")
