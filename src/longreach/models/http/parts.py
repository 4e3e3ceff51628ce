"""The parts of a request that can be left out when a service refuses them."""

import re
from typing import NamedTuple

from longreach.core.calls import Request
from longreach.models.spec import ModelSpec

#: Names of parts.
Parts = frozenset[str]


class _Part(NamedTuple):
    #: How a service names it when refusing it.
    named: str
    #: What the user is told once it is left out, if anything.
    note: str


# Ids in submitted batches refer to these by position, so a new one goes last.
PARTS = {
    "max_tokens": _Part(
        r"(unsupported|unknown|unrecognized|unexpected|extra).{0,60}max_(completion_)?tokens"
        r"|max_(completion_)?tokens.{0,30}(not supported|unsupported|not permitted)",
        "takes the output limit under its other name (max_tokens or max_completion_tokens)",
    ),
    "temperature": _Part(r"temperature", "takes no temperature, so it samples at its own default"),
    "seed": _Part(r"\bseed\b", "takes no seed"),
    "cache": _Part(r"prompt_cache|cache_control", ""),
    "schema": _Part(
        r"response_?format|schema|text\.format|output_config\.format|output format|structured output|json mode",
        "has no structured output for this request, so JSON is asked for by the prompt alone",
    ),
    "effort": _Part(r"effort|\breasoning\b|think", "takes no effort setting, so it was asked without"),
    "prefill": _Part(
        r"prefill|continue_final_message|\bprefix\b|(last|final) (message|role)|end with a user",
        "cannot be given the reply's opening words, so it was asked without",
    ),
    "system": _Part(
        r"system (role|message|prompt)|support 'system'|developer instruction",
        "takes no system prompt, so that text opens the user's message",
    ),
    "store": _Part(r"\bstore\b", ""),
}


def wanted(request: Request, spec: ModelSpec) -> Parts:
    """List the parts that would be sent to a service that took them all."""
    optional = {
        "seed": request.temperature > 0,
        "schema": request.schema is not None,
        "effort": spec.effort,
        "prefill": request.prefill.strip(),
        "system": request.system or request.tools_as_text,
    }
    return frozenset(["max_tokens", "temperature", "cache", "store", *(name for name, on in optional.items() if on)])


def named_in(words: str, sent: Parts) -> str | None:
    """Find the part that an error's words refuse."""
    return next((name for name in PARTS if name in sent and re.search(PARTS[name].named, words, re.IGNORECASE)), None)
