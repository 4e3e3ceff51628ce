"""Pydantic's errors as one line that names the nearest valid choice."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from longreach.core.errors import InputError, unknown

M = TypeVar("M", bound=BaseModel)

_KINDS = {
    **{"int": "a whole number", "float": "a number", "finite": "a finite number", "bool": "true or false"},
    **{"string": "text", "str": "that text", "path": "a path", "list": "a list", "tuple": "a list"},
    **dict.fromkeys(("dict", "model", "mapping"), "a table of keys and values"),
}
_BOUNDS = {
    "greater_than": "more than {gt}",
    "greater_than_equal": "{ge} or more",
    "less_than": "less than {lt}",
    "less_than_equal": "{le} or less",
    "too_short": "a list of {min_length} or more",
    "too_long": "a list of {max_length} or fewer",
    "string_too_short": "text of {min_length} or more characters",
    "string_too_long": "text of {max_length} or fewer characters",
}


class Strict(BaseModel):
    """A frozen record that rejects keys it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


def validate(kind: type[M], values: Mapping[str, Any], what: str) -> M:
    """Build `kind` from a user's values. `what` names a key in errors, as in "study key"."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise explain(error, kind, what) from None


def explain(error: ValidationError, kind: type[BaseModel], what: str) -> InputError:
    first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
    owner, path = _follow(kind, first["loc"])
    where = ".".join(path)
    if first["type"] == "extra_forbidden":
        inside = f"{what} in {where}:" if where else what
        return unknown(inside, first["loc"][-1], owner.model_fields)
    choices = re.findall(r"'([^']*)'", str(first.get("ctx", {}).get("expected")))
    if first["type"] == "literal_error" and choices:
        return unknown(where, first["input"], choices)
    if first["type"] == "missing":
        return InputError(f"The {what} {where!r} is missing.")
    message = _in_users_terms(first)
    return InputError(f"Bad {what} {where!r}: {message}." if where else f"{message}.")


def _in_users_terms(error: Mapping[str, Any]) -> str:
    """Say what a value must be and what it was. A message of our own stays as it is."""
    kind, limits, value = error["type"], error.get("ctx", {}), error["input"]
    if kind in ("value_error", "assertion_error"):
        return str(error["msg"]).removeprefix("Value error, ").rstrip(".")
    wanted = _BOUNDS[kind].format(**limits) if kind in _BOUNDS else _KINDS.get(kind.partition("_")[0])
    # A long text may be a key that was pasted in the wrong place.
    plain = isinstance(value, int | float | None) or (isinstance(value, str) and len(value) <= 20)
    found = repr(value) if plain else _KINDS.get(type(value).__name__, f"a {type(value).__name__}")
    return f"it must be {wanted}, not {found}" if wanted else f"it cannot be {found}"


def _follow(kind: type[BaseModel], location: Iterable[int | str]) -> tuple[type[BaseModel], list[str]]:
    """The innermost record that an error's location reaches, and the fields on the way there."""
    path = []
    for step in location:
        if isinstance(step, str) and step in kind.model_fields:
            path.append(step)
            kind = _record_in(kind.model_fields[step].annotation) or kind
    return kind, path


def _record_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_record_in, get_args(annotation))), None)
