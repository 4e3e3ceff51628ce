"""The facts that must not change within a run, by their subjects: a model, a task with its settings, a filler."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from longreach.core.errors import InputError
from longreach.core.results import Condition
from longreach.store.run import Store

_WAYS = {
    "scorer version": "Run `longreach rescore` on it first",
    "judge": "Run `longreach rescore --judge` on it first",
    "base_url": "If the same server has moved, run `longreach resume --base-url`",
    "address": "If the same server has moved, run `longreach resume --base-url`",
}


class TextDiffers(InputError):
    """The text of a run's material is not what it was, or cannot be had."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Start a new run with --out, or go on with `longreach resume`.")
        self.cause = cause


class Subject(NamedTuple):
    #: As it is stored, with digests for files, and as messages name it, with their paths.
    key: str
    name: str


def setup_subject(store: Store, condition: Condition) -> Subject:
    def described(settings: Mapping[str, Any]) -> str:
        values = ", ".join(f"{key}={value}" for key, value in settings.items() if value is not None)
        return f"{condition.task} ({values})" if values else condition.task

    return Subject(described(store.materials.stored(dict(condition.settings))), described(dict(condition.settings)))


def filler_subject(store: Store, filler: str) -> Subject:
    return Subject(f"the filler {store.materials.stored(filler)}", f"the filler {filler}")


def setup_facts(store: Store, condition: Condition) -> dict[str, Any]:
    return store.manifest.identity.get().get(setup_subject(store, condition).key, {})


def filler_facts(store: Store, filler: str) -> dict[str, Any]:
    return store.manifest.identity.get().get(filler_subject(store, filler).key, {})


def claim(store: Store, subject: Subject | str, facts: Mapping[str, Any], *, overwrite: bool = False) -> None:
    """Record these facts about `subject`, or refuse where the run has other ones."""
    key, name = (subject, subject) if isinstance(subject, str) else subject
    identity = store.manifest.identity.get()
    before, now = identity.get(key, {}), json.loads(json.dumps(facts))
    for fact, value in now.items():
        if not overwrite and before.get(fact, value) != value:
            is_text = fact in ("text", "content of the files")
            # An address and a text are kept as digests.
            contrast = "" if is_text or fact == "address" else _contrast(before[fact], value)
            cause = f"The {fact} of {name} differs from this run's{contrast}, so the results would not be alike."
            way = f"{_WAYS[fact]}, or start" if fact in _WAYS else "Start"
            raise TextDiffers(cause) if is_text else InputError(f"{cause} {way} a new run with --out.")
    if {**before, **now} != before:
        store.manifest.identity.set({**identity, key: {**before, **now}})


def claim_source(store: Store, subject: str, source: str, *, used: bool) -> None:
    """Record the version of a user's function, or refuse where the run has `used` another one."""
    key = f"the source of {subject}"
    before = store.manifest.identity.get().get(key, {}).get("version", "built-in")
    if used and before != source:
        same = f" If it still answers as before, give the function the attribute version = {before!r} to go on."
        raise InputError(
            f"The source of {subject} has changed since this run began, so the results would not be alike. "
            f"Start a new run with --out.{'' if 'built-in' in (before, source) else same}"
        )
    claim(store, key, {"version": source}, overwrite=True)


def _contrast(before: Any, now: Any) -> str:
    return f" ({now!r} now, {before!r} before)" if len(repr(before) + repr(now)) < 60 or "://" in str(now) else ""
