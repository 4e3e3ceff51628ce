"""The models of a plan: each name that the user gave, turned into a full description."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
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
NO_MODEL = "none/none"

_AT_URL = re.compile(r"@(?=https?://|localhost\b|[\w.-]+:\d+)")
_SECRET = re.compile(r"(?i)api[-_]?key|authorization|secret|password|(?:^|[?&_-])(?:key|token)(?:=|$)")


class _Config(Strict):
    format: int = 1
    models: dict[str, ModelSpec] = {}


@dataclass(frozen=True)
class ModelPlan:
    """Which models a command calls, and how. It depends neither on `longreach.toml` nor on the working folder."""

    #: The models under test, by the names that results show.
    subjects: tuple[str, ...] = ()
    #: Those, the judge and the writer.
    specs: Mapping[str, ModelSpec] = field(default_factory=dict)
    #: A model's name, or a rule's.
    judge: str | None = None
    writer: str | None = None
    embedder: str | None = None
    seed: int = 0
    concurrency: int | None = None
    retries: int = 0
    budget: str | int | None = None
    batch: bool = False
    ray: str | None = None

    @property
    def can_write(self) -> bool:
        """Whether a model is at hand to write questions or to search for evidence, which a pipeline cannot."""
        helper = self.writer or (self.judge if self.judge not in RULES else None)
        return bool(helper) or not any(self.specs[name].is_pipeline for name in self.subjects[:1] if name in self.specs)

    def stored_specs(self) -> dict[str, Any]:
        return {label: spec.model_dump(mode="json", exclude_unset=True) for label, spec in self.specs.items()}


def plan_models(study: Study) -> ModelPlan:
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
            labels[name] = f"{shown(name)}-{alike.index(name) + 1}" if len(alike) > 1 else shown(name)
    return ModelPlan(
        tuple(dict.fromkeys(labels[name] for name in study.model)),
        {labels[name]: spec for name, spec in specs.items()},
        labels.get(study.judge or "", study.judge),
        labels.get(study.writer or "", study.writer),
        **{
            key: getattr(study, key) for key in ("embedder", "seed", "concurrency", "retries", "budget", "batch", "ray")
        },
    )


def plan_no_model(study: Study) -> ModelPlan:
    """Stand for the model of a study that only wants prompts, and names a tokenizer and a window at most."""
    window = parse_tokens(study.context_window, "context window") if study.context_window else None
    spec = ModelSpec(model=NO_MODEL, tokenizer=study.tokenizer, context_window=window)
    return ModelPlan((NO_MODEL,), {NO_MODEL: spec}, embedder=study.embedder, seed=study.seed, retries=study.retries)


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
