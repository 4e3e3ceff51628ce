"""Every error that longreach raises on purpose. Each message is one line: the cause and the way out.

LongreachError
├── InputError      the user can mend it (exit status 2)
└── RunStopped      the run cannot go on now, and can be resumed (exit status 3)
"""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class LongreachError(Exception):
    """The base of longreach's own errors."""


class InputError(LongreachError):
    """An option, file or other input from the user cannot be used."""


class RunStopped(LongreachError):
    """A key, an account, a server or the disk stopped the run. What was stored is kept."""


def unknown(kind: str, value: object, choices: Iterable[str]) -> InputError:
    """Build the error for a mistyped name, suggesting the nearest valid one."""
    names = sorted(choices)
    nearest = difflib.get_close_matches(str(value).lower(), names, n=1, cutoff=0.45)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else "."
    listing = f" Choices: {', '.join(names)}." if names and (not nearest or len(names) <= 8) else ""
    return InputError(f"Unknown {kind} {str(value)!r}{hint}{listing}")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise an error that names the extra to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'{error.name} is not installed. In a clone of longreach, run: pip install ".[{extra}]"'
        ) from error
