"""Records what a command does to a run, and refuses one whose results would be unlike those already there."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version

from longreach.calls.driver import Driver
from longreach.core.errors import InputError
from longreach.core.results import Condition
from longreach.engine.identity import claim, claim_source, describe, model_identity
from longreach.store.last_command import record_command
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.plan import Setup


def record_study(driver: Driver, setups: Iterable[Setup], conditions: Mapping[Condition, int]) -> None:
    store, study = driver.store, driver.study
    claim(store, "the study", {"seed": study.seed})
    for label, client in driver.clients.items():
        if client.connected:
            claim(store, label, model_identity(client))
        if source := client.info.source:
            claim_source(store, label, source, used=store.calls.first_answer(label) is not None)
    for setup in setups:
        _claim_setup(store, study, setup)
    windows = {label: {"window": client.info.window} for label, client in driver.clients.items()}
    before = store.manifest.models.get()
    resized = {label for label in windows if before.get(label, windows[label]) != windows[label]}
    store.trials.reopen_unsent(c for c in conditions if c.model in resized)
    store.manifest.models.set(before | windows)
    store.manifest.version.set(version("longreach"))
    stored = study.model_dump(mode="json", exclude_unset=True)
    store.manifest.studies.set([*(s for s in store.manifest.studies.get() if not _covers(stored, s)), stored])
    record_command(store, conditions)


def has_older_scores(store: Store, setup: Setup) -> bool:
    """Tell whether an earlier version of the task's scorer scored the run's trials."""
    facts = store.manifest.identity.get().get(describe(setup.task.name, dict(setup.settings)), {})
    return bool(facts.get("scorer version", setup.task.scorer_version) < setup.task.scorer_version)


def _claim_setup(store: Store, study: Study, setup: Setup) -> None:
    subject, facts = describe(setup.task.name, dict(setup.settings)), setup.identity()
    if has_older_scores(store, setup):  # The stored replies are scored again before any trial is added.
        del facts["scorer version"]
    claim(store, subject, facts | ({"judge": study.judge, "embedder": study.embedder} if setup.task.judged else {}))
    for number, problem in store.problems.all(setup.baseline("")):
        if setup.problem(number) != problem:
            raise InputError(
                f"Problem {number} of {subject} differs from this run's: its documents, questions or "
                "generator have changed. Start a new run with --out."
            )
    store.problems.save_set_size(setup.baseline(""), setup.set_size)


def _covers(new: dict[str, object], old: dict[str, object]) -> bool:
    """Tell whether a study replaces an earlier one of the run, differing only in how much and how fast."""
    free = ("budget", "concurrency", "retries", "batch", "ray", "samples", "models")
    same = all(new.get(key) == old.get(key) for key in {*new, *old} - set(free))
    return same and (new.get("samples") == old.get("samples") or _samples(new) >= _samples(old) > 0)


def _samples(study: dict[str, object]) -> int:
    samples = study.get("samples")
    return samples if isinstance(samples, int) else 0
