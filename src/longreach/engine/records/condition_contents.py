"""Reads the content of a run's conditions, by which they are matched with those of another run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from longreach.analysis.comparable import Content
from longreach.core.results import Condition, Setting
from longreach.sources.paths import is_absolute
from longreach.store.identity import filler_subject, setup_subject
from longreach.store.run import Store
from longreach.tasks.base import tasks

#: Stands for the path of a file whose content is known by a fingerprint, or by the digests of its problems.
_A_FILE = "a file"


def read_contents(store: Store) -> dict[Condition, Content]:
    """Return the content of each of the run's conditions, of its baseline, and of its reach's axes (at length 0)."""
    identity, conditions = store.manifest.identity.get(), store.trials.conditions()
    wanted = {related for c in conditions for related in (c, c.baseline, c.axes)}
    return {condition: _content(store, condition, identity) for condition in wanted}


def _content(store: Store, condition: Condition, identity: Mapping[str, Mapping[str, Any]]) -> Content:
    facts = dict(identity.get(setup_subject(store, condition).key, {}))
    strategy = identity.get(f"the strategy {condition.strategy}", {})
    settings = _settings(condition)
    paths = {value for name, value in condition.settings if settings.get(name) == _A_FILE}
    # A filler without a fingerprint is the task's own, which `files` covers. The path of --docs may name it too.
    own_filler = "documents" if condition.filler in paths else condition.filler
    return replace(
        Content.named(condition),
        settings=tuple(settings.items()),
        files=facts.pop("content of the files", None),
        judge=facts.pop("judge", None),
        scorer_version=facts.pop("scorer version", None),
        count=facts.pop("count", None),
        filler=identity.get(filler_subject(store, condition.filler or "").key, {}).get("text", own_filler),
        from_file=bool(paths),
        choices={f"{name} of {condition.task}": value for name, value in facts.items()}
        | {f"{name} of the strategy {condition.strategy}": value for name, value in strategy.items()},
    )


def _settings(condition: Condition) -> dict[str, Setting]:
    """Drop the settings that only say how files are read, and those at their defaults.

    Without defaults, a run matches one that was made before a setting existed.
    """
    if condition.task not in tasks:  # The task's plugin is not installed here.
        return {name: _A_FILE if is_absolute(value) else value for name, value in condition.settings}
    kind = tasks.get(condition.task)
    return {
        name: _A_FILE if name in kind.paths and is_absolute(value) else value
        for name, value in condition.settings
        if name not in kind.file_options and (name not in kind.model_fields or value != kind.model_fields[name].default)
    }
