"""The pieces that OpenAI's chat completions and its Responses API share."""

from typing import Any

from longreach.core.calls import Usage
from longreach.models.http.reply_fields import read_tier, whole
from longreach.models.http.transport import Json


def read_usage(response: Json, prompt_field: str, output_field: str) -> Usage:
    usage = response.get("usage") or {}
    prompt, output = whole(usage.get(prompt_field)), whole(usage.get(output_field))
    output_details = usage.get(f"{output_field}_details") or {}
    reasoning = whole(output_details.get("reasoning_tokens")) or whole(usage.get("reasoning_tokens")) or 0
    if not prompt:  # Servers that do not count send zeros.
        return Usage(output=output or None, reasoning=reasoning)
    if output is not None:
        # Some services count thinking only in the total, or beside an output that leaves it out.
        billed = max(
            output if output >= reasoning else output + reasoning, (whole(usage.get("total_tokens")) or 0) - prompt
        )
        output, reasoning = billed, reasoning or billed - output
    details = usage.get(f"{prompt_field}_details") or {}
    read = whole(details.get("cached_tokens")) or whole(usage.get("prompt_cache_hit_tokens")) or 0
    written = whole(details.get("cache_write_tokens")) or 0
    # A count below that of the cached tokens cannot include them.
    return Usage(
        prompt if prompt >= read else prompt + read,
        output,
        read,
        written,
        reasoning,
        read_tier(response.get("service_tier")),
    )


def schema_format(schema: Any) -> Json:
    return {"name": "reply", "schema": dict(schema), "strict": _closed(dict(schema))}


def _closed(schema: Any) -> bool:
    """Tell whether every object lists and requires all its keys, as OpenAI's strict mode demands."""
    if isinstance(schema, list):
        return all(map(_closed, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return all(map(_closed, schema.values()))
