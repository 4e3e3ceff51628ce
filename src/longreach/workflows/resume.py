"""Taking a run up again from what its folder holds."""

import json
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from longreach.core.errors import InputError
from longreach.core.listener import Listener
from longreach.engine.records.stored_replies import note_on_old_replies
from longreach.sources.materials import Materials
from longreach.sources.paths import existing_path, find_path
from longreach.store.identity import TextDiffers, claim
from longreach.store.last_command import read_command
from longreach.store.migrations.earlier_text import recover_text
from longreach.store.profiles import read_profiles
from longreach.store.reply_dates import last_call
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.models import model_spec, plan_models
from longreach.study.plan import Plan, resolve
from longreach.workflows.blocking import block_on
from longreach.workflows.ending import Ending
from longreach.workflows.run import work_on

_WAY_OUT = "Restore the files, or give their new paths with --docs and --questions or in the first command."


def resume(
    folder: Path,
    listener: Listener,
    changes: Mapping[str, Any],
    base_url: str | None = None,
    places: Mapping[str, str] = {},
) -> Ending:
    """Finish every study that was run in the folder, with the text that the run read.

    `changes` are study keys, such as another budget. `places` gives the new path of the `docs` or the `questions`.
    """
    with Store.existing(folder) as store:
        if not _studies(store):
            raise InputError(f"The run {folder} was stopped before its study was stored; give the first command again.")
        since, stopped = last_call(store), None
        named = _find_files(store, places)
        if base_url:
            _move_server(store, base_url)
        try:
            for plan in _plans(store, folder, changes, named, listener):
                ending = block_on(work_on(store, plan, listener, reuse=True), calls_functions=plan.calls_functions)
                if stopped := ending.stopped:
                    break
        except TextDiffers as error:
            if "budget" in changes or places or base_url or not _is_finished(store):
                raise InputError(f"{error.cause} {_WAY_OUT}") from None
            listener.say("The run is finished, so it does not need its text, which can no longer be had.")
        return Ending(folder, store.trials.unfinished(), stopped, note_on_old_replies(store, since))


def _studies(store: Store) -> list[dict[str, Any]]:
    awaiting = store.manifest.study_awaiting_questions.get()
    return [*store.manifest.studies.get(), *([awaiting] if awaiting else [])]


def _plans(
    store: Store, folder: Path, changes: Mapping[str, Any], named: Container[str], listener: Listener
) -> list[Plan]:
    """Plan the studies that have work left. The files that were `named` anew must have the run's text."""
    studies, job, unfinished = _studies(store), store.manifest.job.get(), store.trials.unfinished_models()
    budget = next((study["budget"] for study in reversed(studies) if study.get("budget") is not None), None)
    # A model that is finished may no longer be served, and its files may be gone.
    earlier = [] if job else [study for study in studies[:-1] if unfinished & {*study["model"]}]
    plans = []
    for values in [*earlier, studies[-1]]:
        study = Study(**{**values, "budget": budget, **changes})
        materials = Materials(study.keep_secrets, listener.progress, store.materials.kept(), to_check=named)
        recover_text(store, materials)
        _require_text(store, values)
        plans.append(resolve(study, folder, listener, job=job, materials=materials, run=store))
    return plans


def _find_files(store: Store, places: Mapping[str, str]) -> set[str]:
    """Note where the run's files are now, and return the paths that the user gave."""
    last, named = _studies(store)[-1], set()
    for key, place in places.items():
        if last.get(key):
            named.add(path := str(existing_path(place).resolve()))
            store.materials.move(last[key], path)
    assert store.database.folder
    for path in _lacking(store).values():
        if found := next(_nearby(path, store.database.folder), None):
            store.materials.move(path, found)
    return named


def _lacking(store: Store) -> dict[str, str]:
    """By digest, the paths that are gone, and whose text the run has not kept."""
    kept = store.materials.with_text()
    return {
        digest: path for digest, path in store.materials.paths().items() if digest not in kept and not find_path(path)
    }


def _nearby(path: str, folder: Path) -> Iterator[str]:
    """Yield the places where a path may be if it moved with the working folder or with the run's `folder`."""
    parts = PureWindowsPath(path).parts[1:]  # It splits at both slashes.
    for start in range(len(parts)):
        for base in (Path.cwd(), folder.resolve(), *folder.resolve().parents[:2]):
            if found := find_path(str(base.joinpath(*parts[start:]))):
                yield str(found.resolve())


def _require_text(store: Store, study: Mapping[str, Any]) -> None:
    stored = json.dumps(store.materials.stored(study))
    for digest, path in _lacking(store).items():
        if digest in stored:
            raise TextDiffers(f"The run needs {path}, which is no longer there.")


def _is_finished(store: Store) -> bool:
    """Tell whether every trial is done, and every condition that the last command named has had its trials."""
    begun = {condition.axes for condition in store.trials.conditions()}
    return bool(begun) and not (
        store.trials.unfinished()
        or store.manifest.study_awaiting_questions.get()
        or (read_command(store).axes - begun and not store.manifest.job.get())
        or any(not stage.done for profile in read_profiles(store) for stage in profile.stages)
    )


def _move_server(store: Store, url: str) -> None:
    studies = _studies(store)
    labels = {label for study in studies for label in study["model"]}
    if len(labels) != 1:
        raise InputError("--base-url is for a run with a lone model; this one has several.")
    [label] = labels
    old = studies[-1]["models"][label].get("base_url")

    def moved(study: dict[str, Any]) -> dict[str, Any]:
        """A judge or a writer on the same server moves with it."""
        models = plan_models(Study(**study))
        specs = dict(models.specs)
        for name in [name for name, spec in specs.items() if name == label or (old and spec.base_url == old)]:
            specs[name] = model_spec(name, specs, {"base_url": url, "replicas": ()})
            claim(store, name, {"base_url": specs[name].base_url}, overwrite=True)
        return study | {"models": replace(models, specs=specs).stored_specs()}

    store.manifest.studies.set(list(map(moved, store.manifest.studies.get())))
    if awaiting := store.manifest.study_awaiting_questions.get():
        store.manifest.study_awaiting_questions.set(moved(awaiting))
