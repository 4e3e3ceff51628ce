"""Taking a run up again from what its folder holds."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.core.listener import Listener
from longreach.engine.identity import claim
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.model_names import model_spec
from longreach.workflows.profile.profiling import run_profile
from longreach.workflows.questions import orders as questions
from longreach.workflows.reach.finding import run_search
from longreach.workflows.reach.search import Goal
from longreach.workflows.results import Run
from longreach.workflows.run import Ending, run_study

_JOBS = {"reach": run_search, "profile": run_profile}


async def resume(folder: Path, listener: Listener, changes: dict[str, Any], base_url: str | None = None) -> Ending:
    """Finish every study that was run in the folder, under the latest budget unless `changes` has another."""
    questions.follow_move(folder)
    with Store.read(folder) as store:
        studies, job = [Study(**values) for values in store.note("studies", [])], store.note("job")
        studies += [Study(**values)] if (values := store.note(questions.WRITING)) else []
        unfinished = store.trials.unfinished_models()
    if not studies:
        raise InputError(f"The run {folder} was stopped before its study was stored; give the first command again.")
    if base_url:
        studies = _moved(folder, studies, base_url)
    changes = {"budget": next((s.budget for s in reversed(studies) if s.budget is not None), None), **changes}
    if job:  # A workflow chose this run's trials, and goes on choosing.
        goal = Goal(**{field.name: job[field.name] for field in fields(Goal)})
        return await _JOBS[job["kind"]](studies[-1].with_(**changes), goal, folder, listener)
    # A model that is finished may no longer be served.
    for study in [*(s for s in studies[:-1] if unfinished & {*s.model}), studies[-1]]:
        ending = await run_study(study.with_(**changes), folder, listener)
        if ending.stopped:
            break
    return Ending(folder, Run(folder).remaining, ending.stopped)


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
        store.set_note("studies", [study.model_dump(mode="json", exclude_unset=True) for study in moved])
    return moved
