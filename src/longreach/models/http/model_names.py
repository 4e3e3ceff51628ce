"""Reads what a model's name and its card tell about it."""

import re
from datetime import UTC, datetime
from typing import Any

from longreach.core.errors import InputError

_VERSION = re.compile(r"([-@:](\d{4}-\d\d-\d\d|\d{8}|\d{3,4}|latest|main|preview(-\d\d-\d+)?|v\d:\d)|\.gguf)+$")
# Google documents that these take a temperature and ignore it. Nothing in a response shows that.
_IGNORES_TEMPERATURE = re.compile(r"gemini-(3\.5-flash-lite|3\.([6-9]|\d\d)|[4-9]|flash(-lite)?-latest)")
_SHORTEST_CACHED = {
    r"opus-4[-.][56](?!\d)|haiku-4[-.]5": 4096,
    r"opus-4[-.]7|3([-.]5)?-haiku": 2048,
    r"(opus|fable|mythos)-5|(sonnet|haiku)-5[-.][5-9](?!\d)": 512,
}


def bare_name(name: str) -> str:
    """Strip a model's name of its owner, its date and its file type."""
    return _VERSION.sub("", name.lower().rpartition("/")[2].rpartition("anthropic.")[2])


def gpt_version(name: str) -> tuple[int, int]:
    """Read the version from the name of a GPT model, as any service spells it. Other names give (0, 0)."""
    found = re.search(r"(?<![a-z])gpt-(\d)(?:\.(\d+))?(?!\d)", name.lower())
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def shortest_cached_by_claude(name: str) -> int:
    """Return the fewest tokens that a Claude model caches. A shorter start is billed in full, without an error."""
    return next((tokens for models, tokens in _SHORTEST_CACHED.items() if re.search(models, name.lower())), 1024)


def ignores_temperature(name: str) -> bool:
    return bool(_IGNORES_TEMPERATURE.search(name))


def retirement_notes(model: str, card: dict[str, Any]) -> list[str]:
    """Tell of a shutdown that the model's card announces. Raises `InputError` once the model is retired."""
    found = re.match(r"\d{4}-\d\d-\d\d", str(card.get("shutdown_date") or card.get("retires_at")))
    day = found[0] if found else ""
    # Anthropic's date can slip, and only its `lifecycle` says that a model is gone.
    past = bool(day) and "lifecycle" not in card and day < datetime.now(UTC).date().isoformat()
    if past or card.get("lifecycle") == "retired":
        raise InputError(f"The service lists {model} as retired{day and f' on {day}'}. Choose a current model.")
    return [f"is due to be shut down on {day}"] if day else []
