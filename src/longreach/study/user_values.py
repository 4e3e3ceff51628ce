"""Turns what a user gives for a study's keys into the names, paths and texts that a study holds."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.core.plugins import load_plugin
from longreach.functions.naming import AS_MODEL, as_callable, name_of
from longreach.sources.decoding import read_text
from longreach.sources.in_memory import is_path

_FILE_NAME = re.compile(r"[^\s{}]+\.(txt|md|prompt|tmpl|tpl|j2|jinja2?|xml)")
_MAX_PROMPT_FILE = 10_000_000


def function_name(value: Any, prefix: str = "") -> Any:
    """Give a function its name. Any other value stays as it is."""
    function = as_callable(value)
    return prefix + name_of(function) if function else value


def model_name(value: Any) -> Any:
    return function_name(value, AS_MODEL)


def model_names(value: Any) -> Any:
    values = value if isinstance(value, list | tuple) else [value]
    names = [os.fspath(item) if isinstance(item, os.PathLike) else model_name(item) for item in values]
    for name in names:
        if not isinstance(name, str):
            raise InputError(
                f"A model is a name such as 'openai/NAME', or a function, not of the type {type(name).__name__}. "
                "Wrap your object in a function, as in def answer(question, documents)."
            )
    return names


def load_named_code(keys: Mapping[str, Any]) -> None:
    """Load the Python files that these keys name. They must come from the user's own command, never from a file."""
    for key in ("model", "judge", "writer", "retriever", "strategy"):
        values = keys.get(key) or ()
        for name in values if isinstance(values, list | tuple) else [values]:
            prefix = "" if key in ("retriever", "strategy") else AS_MODEL
            if isinstance(name, str) and name.startswith(prefix) and ".py:" in name:
                load_plugin(name.removeprefix(prefix).rpartition(".py:")[0] + ".py")


def path_or(store: Callable[[Any], str]) -> Callable[[Any], Any]:
    """Make a converter that keeps a path, and has data in memory stored."""
    return lambda value: None if value is None else os.fspath(value) if is_path(value) else store(value)


def text_or_file(value: Any) -> Any:
    """Read a prompt from its file where it names one."""
    if not is_path(value):
        return value
    name = os.fspath(value)
    if "\n" not in name and os.path.isfile(path := os.path.expanduser(name)):  # noqa: PTH111, PTH113
        if Path(path).stat().st_size > _MAX_PROMPT_FILE:
            raise InputError(f"{name} is over the limit of 10 MB for a prompt; is it the right file?")
        return read_text(Path(path)).strip()
    if isinstance(value, os.PathLike) or _FILE_NAME.fullmatch(name):
        raise InputError(f"There is no prompt file at {name}; check the path, or give the text itself.")
    return value
