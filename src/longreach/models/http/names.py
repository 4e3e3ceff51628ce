"""Reads what a model's name and its card tell about it."""

import re
from datetime import UTC, datetime
from typing import Any

from longreach.core.errors import InputError

_VERSION = re.compile(r"([-@:](\d{4}-\d\d-\d\d|\d{8}|\d{3,4}|latest|main|preview(-\d\d-\d+)?|v\d:\d)|\.gguf)+$")
# Google documents that these take a temperature and ignore it. Nothing in a response shows that.
_IGNORES_TEMPERATURE = re.compile(r"gemini-(3\.5-flash-lite|3\.([6-9]|\d\d)|[4-9]|flash(-lite)?-latest)")


def bare_name(name: str) -> str:
    """Strip a model's name of its owner, its date and its file type."""
    return _VERSION.sub("", name.lower().rpartition("/")[2].rpartition("anthropic.")[2])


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
