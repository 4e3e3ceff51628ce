"""Turns the name that a user gives a model into its full description."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from longreach.core.errors import InputError, unknown
from longreach.core.lengths import parse_tokens
from longreach.core.validation import Strict, validate
from longreach.functions.naming import AS_MODEL, file_of, shown
from longreach.models.base import providers
from longreach.models.spec import ModelSpec
from longreach.scoring.judging.judge import RULES
from longreach.study.definition import Study, read_toml

CONFIG = "longreach.toml"

_AT_URL = re.compile(r"@(?=https?://|localhost\b|[\w.-]+:\d+)")
_SECRET = re.compile(r"(?i)api[-_]?key|authorization|secret|password|(?:^|[?&_-])(?:key|token)(?:=|$)")


class _Config(Strict):
    format: int = 1
    models: dict[str, ModelSpec] = {}


def resolve_models(study: Study) -> Study:
    """Describe each model that the study names in its `models`, under the name that results show.

    The study then depends neither on `longreach.toml` nor on the working folder.
    """
    aliases = {**_configured(), **study.models}
    lone = {key: getattr(study, key) for key in ("base_url", "tokenizer", "context_window") if getattr(study, key)}
    if lone and len(study.model) != 1:
        flag = "--" + next(iter(lone)).replace("_", "-")
        raise InputError(f"{flag} is for a lone --model. With several, put it under [models.ALIAS] in {CONFIG}.")
    if "context_window" in lone:
        lone["context_window"] = parse_tokens(lone["context_window"], "context window")
    if study.judge and "/" not in study.judge and study.judge not in (*RULES, *aliases):
        raise unknown("judge", study.judge, [*RULES, *aliases, "PROVIDER/NAME"])
    helpers = [name for name in (study.judge, study.writer) if name and name not in RULES]
    names = list(dict.fromkeys([*study.model, *helpers]))
    shared = {
        key: value for key in ("effort", "thinking_tokens", "timeout") if (value := getattr(study, key)) is not None
    }
    specs = {name: model_spec(name, aliases, lone | shared if name in study.model else {}) for name in names}
    # The URL is part of a model's name only where it tells two of them apart. A stored name stays as it is.
    short = {name: name if name in study.models else _AT_URL.split(name, maxsplit=1)[0] for name in names}
    labels = {name: short[name] if list(short.values()).count(short[name]) == 1 else name for name in names}
    for name in names:
        if shown(name) != name:  # Two functions may have one name.
            alike = [other for other in names if shown(other) == shown(name)]
            labels[name] = shown(name) + f"-{alike.index(name) + 1}" * (len(alike) > 1)
    return study.with_(
        model=list(dict.fromkeys(labels[name] for name in study.model)),
        models={labels[name]: spec for name, spec in specs.items()},
        judge=labels.get(study.judge or "", study.judge),
        writer=labels.get(study.writer or "", study.writer),
        base_url=None,
        tokenizer=None,
        context_window=None,
        effort=None,
        thinking_tokens=None,
    )


def model_spec(
    name: str, aliases: dict[str, ModelSpec] | None = None, changes: dict[str, Any] | None = None
) -> ModelSpec:
    """Describe one model. `name` is an alias, `PROVIDER/NAME` or `PROVIDER/NAME@URL`."""
    aliases = _configured() if aliases is None else aliases
    values: dict[str, Any] = aliases[name].model_dump(exclude_unset=True) if name in aliases else {"model": name}
    values["model"], *url = _AT_URL.split(values["model"], maxsplit=1)
    if url and (changes or {}).get("base_url", url[0]) != url[0]:
        raise InputError("The model names one URL and --base-url another; give only one.")
    values |= ({"base_url": url[0]} if url else {}) | (changes or {})
    if "," in (values.get("base_url") or ""):
        values["base_url"], *values["replicas"] = [url.strip() for url in values["base_url"].split(",")]
    if re.match(r"(localhost|127\.0\.0\.1)(?![^:/])", values.get("base_url") or ""):
        values["base_url"] = f"http://{values['base_url']}"
    provider, _, model = values["model"].partition("/")
    if not model and not file_of(provider):
        if aliases:
            raise unknown("model", name, [*aliases, f"openai/{name}"])
        raise InputError(f"Bad model {name!r}: write PROVIDER/NAME, as in 'openai/{name}' or 'hf/{name}'.")
    if provider not in providers and file_of(values["model"]):
        raise InputError(f"To use a function as the model, write {AS_MODEL}{values['model']}.")
    providers.get(provider)
    if provider == "py":  # A function manages its own thinking.
        values |= {"model": shown(values["model"]), "thinking_tokens": 0} | (
            {"function": model} if shown(model) != model else {}
        )
    if provider == "hf" and os.path.isdir(folder := os.path.expanduser(model)):  # noqa: PTH111, PTH112
        values["model"] = f"hf/{Path(folder).resolve()}"
    if values.get("tokenizer") and os.path.exists(values["tokenizer"]):  # noqa: PTH110
        values["tokenizer"] = str(Path(values["tokenizer"]).resolve())
    for address in [values.get("base_url"), *values.get("replicas", ())]:
        if address is not None:
            _check_url(address)
    _check_params(values.get("params", {}))
    return validate(ModelSpec, values, "model key")


def _configured() -> dict[str, ModelSpec]:
    path = Path(CONFIG)
    return validate(_Config, read_toml(path), f"{CONFIG} key").models if path.is_file() else {}


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        sound = False
    if not sound:  # It is not repeated, since it may hold a key.
        raise InputError("The model's URL is not valid; write it as in http://localhost:8000/v1.")


def _check_params(params: dict[str, Any]) -> None:
    for key, value in params.items():
        if key in ("base_url", "api_base", "url"):  # Left there, the prompts would go to the provider's own host.
            raise InputError(f"{key} stands among a model's params; write base_url directly under [models.ALIAS].")
        if isinstance(value, dict):
            _check_params(value)
        elif isinstance(value, str) and _SECRET.search(key) and key != "prompt_cache_key":
            raise InputError(
                f"The parameter {key} would be stored with the run. Name the key's variable in api_key_env."
            )
