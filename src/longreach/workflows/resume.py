"""Taking a run up again from what its folder holds."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.core.listener import Listener
from longreach.engine.identity import claim
from longreach.engine.moves import find_moves, known_paths, nearby, with_paths
from longreach.engine.prompting import Prompter
from longreach.engine.reuse import note_on_old_replies
from longreach.sources.paths import existing_path
from longreach.store.reply_dates import last_call
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.functions import calls_functions
from longreach.study.model_names import model_spec
from longreach.study.plan import plan_grids
from longreach.workflows.profile.profiling import run_profile
from longreach.workflows.questions import orders as questions
from longreach.workflows.reach.finding import run_search
from longreach.workflows.reach.search import Goal
from longreach.workflows.run import Ending, run_study

_JOBS = {"reach": run_search, "profile": run_profile}


async def resume(
    folder: Path,
    listener: Listener,
    changes: dict[str, Any],
    base_url: str | None = None,
    places: Mapping[str, str] = {},
) -> Ending:
    """Finish every study that was run in the folder, under the latest budget unless `changes` has another.

    `places` gives the new path of the study's `docs` or `questions`.
    """
    questions.follow_move(folder)
    with Store.read(folder) as store:
        stored, job = store.manifest.studies.get(), store.manifest.job.get()
        stored += [values] if (values := store.manifest.study_awaiting_questions.get()) else []
        unfinished, since = store.trials.unfinished_models(), last_call(store)
        # A model that is finished may no longer be served, and its files may be gone.
        to_do = [n for n, s in enumerate(stored) if n == len(stored) - 1 or (not job and unfinished & {*s["model"]})]
        studies = [
            _located(store, values, places, listener) if n in to_do else Study(**values)
            for n, values in enumerate(stored)
        ]
    if not studies:
        raise InputError(f"The run {folder} was stopped before its study was stored; give the first command again.")
    if base_url:
        studies = _moved(folder, studies, base_url)
    changes = {"budget": next((s.budget for s in reversed(studies) if s.budget is not None), None), **changes}
    if job:  # A workflow chose this run's trials, and goes on choosing.
        goal = Goal(**{field.name: job[field.name] for field in fields(Goal)})
        return await _JOBS[job["kind"]](studies[-1].with_(**changes), goal, folder, listener, reuse=True)
    for number in to_do:
        ending = await run_study(studies[number].with_(**changes), folder, listener, reuse=True)
        if ending.stopped:
            break
    with Store.read(folder) as store:
        return Ending(folder, store.trials.unfinished(), ending.stopped, note_on_old_replies(store, since))


def run_calls_functions(folder: Path) -> bool:
    """Tell whether any study of a stored run calls a function of the user's."""
    with Store.read(folder) as store:
        stored = [*store.manifest.studies.get(), store.manifest.study_awaiting_questions.get()]
    return any(calls_functions(Study(**values)) for values in stored if values)


def _located(store: Store, stored: Mapping[str, Any], places: Mapping[str, str], listener: Listener) -> Study:
    """Return a stored study with its files where they are now. Files with other content are refused."""
    known, folder = known_paths(store), store.database.folder
    assert folder
    study = Study(**with_paths(stored, known, {}))
    moves = {old: str(existing_path(new).resolve()) for key, new in places.items() if (old := getattr(study, key))}
    for old in sorted(known - {*moves}):
        if not Path(old).exists() and with_paths(stored, known, {old: ""}) != with_paths(stored, known, {}):
            if not (new := next(nearby(old, folder), None)):
                flag = next((f"--{key}" for key in ("docs", "questions") if getattr(study, key) == old), None)
                way = f"with {flag}" if flag else f"in the first command, with --out {folder}"
                raise InputError(f"The run needs {old}, which is no longer there. Give its new path {way}.")
            moves[old] = new
    study = Study(**with_paths(stored, {*known, *moves}, moves))
    if changed := {old: new for old, new in moves.items() if old != new and old in known}:
        same = find_moves(store, plan_grids(study), Prompter(listener.progress, study.keep_secrets))
        if unlike := [f"{new} (for {old})" for old, new in changed.items() if same.get(old) != new]:
            raise InputError(
                f"The content of {' or '.join(unlike)} differs from what the run was made with. "
                "Give the paths of the same files with --docs and --questions, or start a new run."
            )
    return study


def _moved(folder: Path, studies: list[Study], url: str) -> list[Study]:
    labels = {label for study in studies for label in study.model}
    if len(labels) != 1:
        raise InputError("--base-url is for a run with a lone model; this one has several.")
    [label] = labels
    old = studies[-1].models[label].base_url

    def move(study: Study) -> Study:
        """A judge or a writer on the same server moves with it."""
        names = [name for name, spec in study.models.items() if name == label or (old and spec.base_url == old)]
        specs = {name: model_spec(name, study.models, {"base_url": url, "replicas": ()}) for name in names}
        return study.with_(models=study.models | specs)

    moved = list(map(move, studies))
    with Store.write(folder) as store, store.database.transaction():
        for name, spec in moved[-1].models.items():
            claim(store, name, {"base_url": spec.base_url}, overwrite=True)
        store.manifest.studies.set([study.model_dump(mode="json", exclude_unset=True) for study in moved])
    return moved
