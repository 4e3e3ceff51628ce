"""Keeps a run from mixing unlike results."""

import json
from collections.abc import Mapping
from typing import Any

from longreach.calls.client import ModelClient
from longreach.core.errors import InputError
from longreach.store.run import Store

_WAYS = {
    "scorer version": "Run `longreach rescore` on it first",
    "judge": "Run `longreach rescore --judge` on it first",
    "base_url": "If the same server has moved, run `longreach resume --base-url`",
    "address": "If the same server has moved, run `longreach resume --base-url`",
}
# The rest of a model's description changes how fast or how dear its replies are, and not what they are.
_MODEL_KEYS = ("model", "base_url", "tokenizer", "context_window", "effort", "thinking_tokens", "params")


def model_identity(client: ModelClient) -> dict[str, Any]:
    facts = {**{key: getattr(client.spec, key) for key in _MODEL_KEYS}, "revision": client.info.revision}
    # Without a URL of its own, a model is wherever a variable such as OPENAI_BASE_URL points.
    return facts | ({"address": address} if (address := client.model.address()) else {})


def claim(store: Store, subject: str, facts: Mapping[str, Any], *, overwrite: bool = False) -> None:
    """Record these facts about `subject`, or refuse where the run has other ones."""
    identity = store.manifest.identity.get()
    before, now = identity.get(subject, {}), json.loads(json.dumps(facts))
    for key, value in now.items():
        if not overwrite and before.get(key, value) != value:
            way = f"{_WAYS[key]}, or start" if key in _WAYS else "Start"
            contrast = "" if key == "address" else _contrast(before[key], value)  # An address is kept as a digest.
            raise InputError(
                f"The {key} of {subject} differs from this run's{contrast}, so the results would not be alike. "
                f"{way} a new run with --out."
            )
    if {**before, **now} != before:
        store.manifest.identity.set({**identity, subject: {**before, **now}})


def claim_source(store: Store, subject: str, source: str, *, used: bool) -> None:
    """Record the version of a user's function, or refuse where the run has `used` another one."""
    key = f"the source of {subject}"
    before = store.manifest.identity.get().get(key, {}).get("version", "built-in")
    if used and before != source:
        same = f" If it still answers as before, give the function the attribute version = {before!r} to go on."
        raise InputError(
            f"The source of {subject} has changed since this run began, so the results would not be alike. "
            f"Start a new run with --out.{same * ('built-in' not in (before, source))}"
        )
    claim(store, key, {"version": source}, overwrite=True)


def describe(task: str, settings: Mapping[str, Any]) -> str:
    """A task with its settings, as the subject of a claim."""
    values = ", ".join(f"{key}={value}" for key, value in settings.items() if value is not None)
    return f"{task} ({values})" if values else task


def _contrast(before: Any, now: Any) -> str:
    return f" ({now!r} now, {before!r} before)" if len(repr(before) + repr(now)) < 60 or "://" in str(now) else ""
