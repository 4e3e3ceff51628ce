"""The keys of a stored study, and of the job that ran it, that may be shown."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from longreach.report.data.redaction import public
from longreach.report.data.redaction.names import PublicNames
from longreach.study.definition import Study, shipped_studies

LEFT_OUT = "(left out)"

_NUMBERS = ("format", "samples", "max_tokens", "temperature", "seed", "concurrency", "retries", "timeout")
_GOAL = ("threshold", "absolute", "precision", "max_length")


def shown_job(job: Mapping[str, Any]) -> dict[str, Any]:
    kind = job.get("kind") if job.get("kind") in ("reach", "profile", "decide") else LEFT_OUT
    return {"kind": kind} | {key: job[key] for key in _GOAL if isinstance(job.get(key), int | float)}


def shown_study(study: Mapping[str, Any], names: PublicNames) -> dict[str, Any]:
    """A key without a rule shows only that it was set, or whether it is on."""
    rules: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(_NUMBERS, lambda number: number if isinstance(number, int | float) else LEFT_OUT),
        **dict.fromkeys(("model", "judge", "writer"), names.model),
        **dict.fromkeys(("lengths", "budget"), _amount),
        "task": names.task,
        "filler": names.filler,
        "layouts": names.layout,
        "strategy": names.strategy,
        "metric": names.metric,
        "language": lambda code: names.setting("language", code),
        "logs": lambda path: path if path in public.settings()["logs"] else LEFT_OUT,
        "count": lambda unit: unit if unit in public.choices(Study, "count") else LEFT_OUT,
        "start": lambda place: place if place in public.choices(Study, "start") else LEFT_OUT,
        "title": lambda text: text if text == "profile" or _is_shipped("title", text) else None,
        "description": lambda text: text if _is_shipped("description", text) else None,
        "settings": lambda settings: dict(names.settings(settings.items())),
        "parts": lambda part: shown_study(part, names),
        "published": lambda entry: _published(entry, names),
        "models": lambda _: {},
    }
    shown: dict[str, Any] = {}
    for key, value in study.items():
        if key not in Study.model_fields:
            continue
        rule: Callable[[Any], Any] = rules.get(key, _left_out)
        if value is None or isinstance(value, bool):
            shown[key] = value
        else:
            shown[key] = list(map(rule, value)) if isinstance(value, list) else rule(value)
    return shown


def _left_out(_: Any) -> str:
    return LEFT_OUT


def _amount(amount: str | int) -> str | int:
    return amount if public.AMOUNT.fullmatch(str(amount)) else LEFT_OUT


def _published(entry: Mapping[str, Any], names: PublicNames) -> dict[str, Any]:
    """A user's own published figures stay, under names that match those of the conditions."""
    if any(entry in study.get("published", ()) for study in _shipped()):
        return dict(entry)
    rules: dict[str, Callable[[Any], Any]] = {
        "source": lambda source: names.numbered("source", source),
        "model": lambda model: names.numbered("published model", model),
        "task": names.task,
        "settings": lambda settings: dict(names.settings(settings.items())),
        "filler": names.filler,
        "layout": names.layout,
        "strategy": names.strategy,
        "metric": names.metric,
        "values": lambda values: {
            key if key == "any" or public.AMOUNT.fullmatch(key) else names.numbered("length", key): value
            for key, value in values.items()
        },
    }
    return {key: rule(entry[key]) for key, rule in rules.items() if entry.get(key) is not None}


def _is_shipped(key: str, text: str) -> bool:
    return any(text == study.get(key) for study in _shipped())


@cache
def _shipped() -> list[dict[str, Any]]:
    return [Study.load(path).model_dump(mode="json", exclude_unset=True) for path in shipped_studies().values()]
