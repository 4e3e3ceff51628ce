"""Records what a command does to a run, and refuses one whose results would be unlike those already there."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from importlib.metadata import version
from pathlib import PurePath

from longreach.calls.client import ModelClient
from longreach.calls.driver import Driver
from longreach.core.inputs import Inputs
from longreach.core.listener import Listener
from longreach.core.results import SHUFFLED, Condition, problem_digest
from longreach.fillers.loading import load_filler
from longreach.sources.paths import is_absolute
from longreach.store.digests import filler_digest, task_digests
from longreach.store.identity import TextDiffers, claim, claim_source, filler_subject, setup_facts, setup_subject
from longreach.store.last_command import record_command
from longreach.store.run import Store
from longreach.strategies.naming import make_strategy
from longreach.study.models import ModelPlan
from longreach.study.plan import Plan
from longreach.study.setup import Setup
from longreach.tasks.documents.qa import DocQA

# The rest of a model's description changes how fast or how dear its replies are, and not what they are.
_MODEL_KEYS = ("model", "base_url", "tokenizer", "context_window", "effort", "thinking_tokens", "params")


def claim_model(store: Store, client: ModelClient) -> None:
    facts = {**{key: getattr(client.spec, key) for key in _MODEL_KEYS}, "revision": client.info.revision}
    # Without a URL of its own, a model is wherever a variable such as OPENAI_BASE_URL points.
    claim(store, client.label, facts | ({"address": address} if (address := client.model.address()) else {}))


def recognise_materials(plan: Plan, store: Store, listener: Listener) -> None:
    """Have the run know each of the plan's files, also one that has moved. Do so before reading any condition."""
    named: dict[str, list[str]] = defaultdict(list)
    for setup in (grid.setup for grid in plan.grids):
        if files := setup.task.named_files():
            for path, digest in task_digests(files, setup.task.fingerprint(), problem_digest(setup.problem(0))).items():
                named[path].append(digest)
    for name in plan.other_fillers:
        if is_absolute(path := name.removeprefix(SHUFFLED)):
            named[path].append(filler_digest(load_filler(name, plan.materials).fingerprint()))
    for new, old in store.materials.recognise(named).items():
        listener.say(f"{new} has the content that this run knew as {old}, so the run goes on there.")


def record_plan(plan: Plan, driver: Driver, conditions: Mapping[Condition, int]) -> None:
    store = driver.store
    claim(store, "the study", {"seed": plan.study.seed})
    for label, client in driver.clients.items():
        if client.connected:
            claim_model(store, client)
        if source := client.info.source:
            claim_source(store, label, source, used=store.calls.first_answer(label) is not None)
    for setup in plan.setups.values():
        _claim_setup(store, plan.models, setup)
    _refuse_second_text(plan, store)
    fillers = list(dict.fromkeys([*plan.other_fillers, *_other_fillers(plan, conditions)]))
    _claim_fillers(plan, store, fillers)
    _claim_strategies(plan, store, conditions)
    windows = {label: {"window": client.info.window} for label, client in driver.clients.items()}
    before = store.manifest.models.get()
    resized = {label for label in windows if before.get(label, windows[label]) != windows[label]}
    store.trials.reopen_unsent(c for c in conditions if c.model in resized)
    store.manifest.models.set(before | windows)
    store.manifest.version.set(version("longreach"))
    study = plan.as_study()
    store.manifest.studies.set([*(s for s in store.manifest.studies.get() if not _covers(study, s)), study])
    if plan.job:
        store.manifest.job.set(dict(plan.job))
    elif store.manifest.study_awaiting_questions.get():
        store.manifest.study_awaiting_questions.set(None)
    if (inputs := _inputs(plan, fillers)) != Inputs():
        store.manifest.inputs.set(inputs.as_json())
    if asking := [setup.task for setup in plan.setups.values() if isinstance(setup.task, DocQA)]:
        by_all = set.intersection(*(set(task.unasked()) for task in asking))
        store.manifest.set_aside.set([PurePath(where).name for where in asking[0].unasked() if where in by_all])
    record_command(store, conditions)


def claim_axes(plan: Plan, store: Store, conditions: Collection[Condition]) -> None:
    """Record the fillers and strategies of these conditions, which a search chooses as it goes."""
    _claim_fillers(plan, store, _other_fillers(plan, conditions))
    _claim_strategies(plan, store, conditions)


def _refuse_second_text(plan: Plan, store: Store) -> None:
    """A command's text takes the place of the kept one, so it must be the same wherever other tasks rest on that."""
    planned = plan.setups
    others = (setup for setup in store.problems.setups() if (setup.task, setup.settings) not in planned)
    if paths := {value for setup in others for _, value in setup.settings if is_absolute(value)}:
        kept = {reading: text for reading, text in store.materials.kept().items() if reading.material in paths}
        if changed := plan.materials.differs_from(kept):
            raise TextDiffers(f"The text of {changed} differs from this run's, so the results would not be alike.")


def _other_fillers(plan: Plan, conditions: Iterable[Condition]) -> list[str]:
    setups, used = plan.setups, dict.fromkeys((c.task, c.settings, c.filler) for c in conditions)
    names = (name for task, settings, name in used if name and not setups[task, settings].task.own_filler(name))
    return list(dict.fromkeys(names))


def _claim_fillers(plan: Plan, store: Store, fillers: Iterable[str]) -> None:
    for name in fillers:
        claim(store, filler_subject(store, name), {"text": load_filler(name, plan.materials).fingerprint()})


def _claim_strategies(plan: Plan, store: Store, conditions: Iterable[Condition]) -> None:
    for name in {condition.strategy for condition in conditions}:
        strategy = make_strategy(name)
        embedder = {"embedder": plan.models.embedder} if strategy.embeds else {}
        claim(store, f"the strategy {name}", {"version": strategy.version, **embedder})


def _inputs(plan: Plan, fillers: Iterable[str]) -> Inputs:
    """Say what the tasks and the fillers were given, and what of that they mask or leave out."""
    of_tasks = [setup.task.inputs() for setup in plan.setups.values()]
    of_fillers = [load_filler(name, plan.materials).withheld for name in fillers]
    return Inputs.joined([*of_tasks, *of_fillers, Inputs(plan.study.masked_in_prompts())])


def has_older_scores(store: Store, setup: Setup) -> bool:
    """Tell whether an earlier version of the task's scorer scored the run's trials."""
    facts = setup_facts(store, setup.baseline(""))
    return bool(facts.get("scorer version", setup.task.scorer_version) < setup.task.scorer_version)


def _claim_setup(store: Store, models: ModelPlan, setup: Setup) -> None:
    subject, facts = setup_subject(store, setup.baseline("")), setup.identity()
    if has_older_scores(store, setup):  # The stored replies are scored again before any trial is added.
        del facts["scorer version"]
    claim(store, subject, facts | ({"judge": models.judge, "embedder": models.embedder} if setup.task.judged else {}))
    for number, problem in store.problems.all(setup.baseline("")):
        if setup.problem(number) != problem:
            raise TextDiffers(
                f"Problem {number} of {subject.name} differs from this run's: its documents, questions or "
                "generator have changed."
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
