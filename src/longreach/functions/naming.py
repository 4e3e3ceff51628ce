"""Names for a user's functions, so that a study holds names and never code.

`app.py:answer` names a function in a file that the user has had loaded. `answer#1f3a…` names a function object that
was passed in this process. A study file or a run folder may hold either name, and neither makes any code run.
"""

import re
import uuid
from collections.abc import Callable
from functools import partial, reduce
from typing import Annotated, Any

from pydantic import PlainSerializer

from longreach.core.errors import InputError, unknown
from longreach.core.plugins import plugin_module

#: What comes before a function's name where it stands for a model.
AS_MODEL = "py/"

_IN_FILE = re.compile(r"(.+\.py):([^\W\d][\w.]*)")
_passed: dict[str, Callable[..., Any]] = {}


def as_callable(value: Any) -> Callable[..., Any] | None:
    """Return what calls a function, or a LangChain runnable; None for any other value."""
    found = getattr(value, "invoke", value)
    return found if callable(found) and not isinstance(value, type) else None


def name_of(function: Callable[..., Any]) -> str:
    """Keep a function for this process, and return the name under which `find` gives it back."""
    if known := next((name for name, kept in _passed.items() if kept == function), None):
        return known
    named: Any = function
    while isinstance(named, partial):
        named = named.func
    own = getattr(named, "__name__", type(named).__name__)
    own = type(named.__self__).__name__ if own in ("invoke", "__call__") else own.strip("<>")
    name = f"{own}#{uuid.uuid4().hex}"
    _passed[name] = function
    return name


def shown(name: str) -> str:
    """Return a name without the part that tells two function objects apart."""
    return re.sub(r"#[0-9a-f]{32}$", "", name)


#: A function's name in a study. A run folder gets it without the part that means something only in this process.
FunctionName = Annotated[str, PlainSerializer(shown, when_used="json")]


def file_of(name: str) -> str | None:
    found = _IN_FILE.fullmatch(name)
    return found[1] if found else None


def find(name: str) -> Callable[..., Any]:
    if name in _passed:
        return _passed[name]
    if shown(name) != name or name.isidentifier():
        raise InputError(
            f"The function {shown(name)} is not at hand, since a run or a study holds no code. If it was passed from "
            f"Python, make the same call again to go on. Otherwise name its file, as in app.py:{shown(name)}."
        )
    if not (found := _IN_FILE.fullmatch(name)):
        raise InputError(f"Bad function {name!r}: write FILE.py:FUNCTION, as in app.py:answer.")
    module = plugin_module(found[1])
    try:
        value = reduce(getattr, found[2].split("."), module)
    except AttributeError:
        own = [key for key, item in vars(module).items() if getattr(item, "__module__", "") == module.__name__]
        raise unknown(f"function in {found[1]}:", found[2], own) from None
    if function := as_callable(value):
        return function
    raise InputError(f"{found[2]} in {found[1]} is not a function; name one that is.")
