"""JSON in a reply, and whether it follows a schema."""

import json
from typing import Any

from longreach.core.errors import InputError
from longreach.scoring.thinking import split_thinking

_TRIED = 50


def find_json(reply: str, starts: str = "{[") -> Any:
    """Return the first value that begins with one of `starts`, whatever words or fence stand around it; else None."""
    text, decoder = split_thinking(reply)[0], json.JSONDecoder(strict=False)
    for at in [at for at, character in enumerate(text) if character in starts][:_TRIED]:
        # What stands within a broken value is a part of it, and not the answer.
        if text.count("{", 0, at) > text.count("}", 0, at):
            continue
        try:
            return decoder.raw_decode(text, at)[0]
        except (ValueError, RecursionError):
            continue
    return None


def follows(value: Any, schema: str) -> bool:
    """Tell whether a value is valid by a JSON Schema. A reference to another file is never fetched, and is an error."""
    from jsonschema import SchemaError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    parsed = json.loads(schema)
    try:
        kind = validators.validator_for(parsed)
        kind.check_schema(parsed)
        return bool(kind(parsed, registry=Registry()).is_valid(value))
    except SchemaError as error:
        raise InputError(f"its schema is not a JSON Schema ({error.message[:80]})") from None
    except (Unresolvable, RecursionError):
        raise InputError("its schema has a $ref that leads nowhere within it") from None
