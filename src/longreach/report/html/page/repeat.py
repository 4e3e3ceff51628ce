"""The command and the study file that repeat a run."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from longreach.report.data.results import Origin

_PROFILE_FLAGS = (
    "model",
    "logs",
    "rules",
    "questions",
    "columns",
    "judge",
    "filler",
    "strategy",
    "embedder",
    "seed",
    "max_tokens",
    "budget",
)


@dataclass(frozen=True)
class RepeatCommand:
    command: str
    file: str
    text: str


def recipes(origin: Origin) -> Iterator[RepeatCommand]:
    job = origin.job or {}
    goal = [
        f"--{key.replace('_', '-')}={job[key]}"
        for key in ("precision", "max_length", "threshold", "absolute")
        if job.get(key)
    ]
    for number, study in enumerate(origin.studies, 1):
        if job.get("kind") in ("profile", "decide"):
            if job["kind"] == "decide":
                study = {**study, "filler": None}
                goal += [f"--samples={job['samples']}"] if job.get("samples") else []
                goal += [f"--lengths={','.join(job['lengths'])}"] if job.get("lengths") else []
                goal += [f"--set={key}={value}" for key, value in study.get("settings", {}).items()]
            command = [job["kind"], *filter(None, [study.get("docs")]), *_flags(study), *goal]
            file, text = "longreach.toml", to_toml({"models": study.get("models", {})})
        else:
            file, text = "study.toml" if len(origin.studies) == 1 else f"study-{number}.toml", to_toml(study)
            command = ["reach" if job.get("kind") == "reach" else "run", file, *goal]
        yield RepeatCommand(shlex.join(["longreach", *command, "--out", "runs/again"]), file, text)


def _flags(study: Mapping[str, Any]) -> Iterator[str]:
    for key in (*_PROFILE_FLAGS, "temperature"):
        values = study.get(key)
        for value in values if isinstance(values, list) else [] if values is None else [values]:
            yield from (f"--{key.replace('_', '-')}", str(value))
    if study.get("prefill"):
        yield "--prefill"
    if (shared := study.get("share_context")) is not None:
        yield "--share-context" if shared else "--no-share-context"


def to_toml(values: Mapping[str, Any]) -> str:
    lines = []
    for key, value in values.items():
        if value is None or value in ({}, []):
            continue
        if key == "models":
            lines += [f"models.{_key(name)} = {_value(spec)}" for name, spec in value.items()]
        elif key in ("parts", "published"):
            lines += [f"{key} = [", *(f"  {_value(item)}," for item in value), "]"]
        else:
            lines.append(f"{_key(key)} = {_value(value)}")
    return "\n".join(lines)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_key(k)} = {_value(v)}" for k, v in value.items() if v is not None) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
