"""Chooses a run's folder where the user names none, so that the same command finds its run again."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from longreach.core.listener import Listener, Quiet
from longreach.core.seeds import stable_hash
from longreach.functions.fingerprint import fingerprint
from longreach.store.database import is_run
from longreach.store.migrations.folder_names import AS_RELEASED
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.grids import Grid
from longreach.study.models import ModelPlan
from longreach.study.questions import QuestionOrder
from longreach.tasks.base import tasks
from longreach.tasks.documents.qa import DocQA


class _Naming(NamedTuple):
    """How a task's settings, and a path, go into a folder's name."""

    settings: Callable[[Mapping[str, Any]], dict[str, Any]]
    path: Callable[[str], str]


def default_folder(
    study: Study, models: ModelPlan, asks: Sequence[Grid] | QuestionOrder, listener: Listener, *, is_search: bool
) -> Path:
    """Name the folder of a study, by its grids or else by the questions that it has yet to make."""

    def named(naming: _Naming, listener: Listener) -> Path:
        if isinstance(asks, QuestionOrder):
            shared = _questions_folder(study, asks, naming)
        else:
            shared = _study_folder(study, models, asks, naming)
        if is_search and study.share_context is False:  # By default the search may be a shared one.
            shared = shared.with_name(f"{shared.name}0")
        if is_search:  # It stays in the folder of its first model, whatever others are added.
            return _beside(shared, models.subjects[0], models.subjects[0])
        return shared if isinstance(asks, QuestionOrder) else _models_folder(shared, models.subjects, listener)

    released = named(_Naming(*AS_RELEASED), Quiet())
    return released if is_run(released) else named(_Naming(dict, _from_here), listener)


def _from_here(name: str) -> str:
    """Write a path within the working folder from there, so that it holds when the whole project moves."""
    return name.replace(f"{Path.cwd()}{os.sep}", f".{os.sep}", 1)


def _study_folder(study: Study, models: ModelPlan, grids: Sequence[Grid], naming: _Naming) -> Path:
    """Name a folder for a study's tasks, wording, fillers and seed, whatever its samples, lengths and models."""

    def described(grid: Grid) -> tuple[object, ...]:
        task, settings = grid.setup.task, naming.settings(dict(grid.setup.settings))
        settings |= {key: naming.path(path) for key, path in task.named_files().items()}
        if settings.get("docs"):  # Their fingerprint tells them apart.
            settings |= {"docs": None, "questions": Path(str(settings.get("questions"))).name}
        # A new scorer reads the stored replies again, so its version must not change the name.
        identity = grid.setup.identity() | {"scorer version": 1}
        return task.name, tuple(settings.items()), tuple(map(naming.path, grid.fillers)), identity

    # An edited function starts a run of its own, so that a notebook's cell can be changed and run again.
    specs = (models.specs[label] for label in models.subjects)
    functions = [study.retriever, *(spec.function_name for spec in specs if spec.provider == "py")]
    sources = [fingerprint(name) for name in functions if name]
    name = re.sub(r"\W+", "-", (study.title or grids[0].setup.task.name).lower())[:40].strip("-")
    return Path("runs") / f"{name}-{stable_hash(study.seed, list(map(described, grids)), *sources) % 16**6:06x}"


def _questions_folder(study: Study, order: QuestionOrder, naming: _Naming) -> Path:
    names = [name for part in study.grids() for name in part.task if issubclass(tasks.get(name), DocQA)]
    material = naming.path(order.library.collection.name), order.library.fingerprint()
    facts = (*material, study.seed, study.title, names, *([order.incomplete.digest] if order.incomplete else []))
    return Path("runs") / f"{names[0]}-{stable_hash(facts) % 16**6:06x}"


def _models_folder(shared: Path, models: Sequence[str], listener: Listener) -> Path:
    """Give these models a folder beside `shared` that holds no other model, so that no budget covers a stranger.

    A run of some of these models is extended. Earlier versions kept their runs in `shared` itself.
    """
    own = _beside(shared, min(models), sorted(models))
    others = [*(_beside(shared, model, [model]) for model in models), shared]
    # A run of one model that was later extended with others is no longer that model's own.
    spare = own.with_name(f"{own.name}-2")
    held = {folder: _models_in(folder) for folder in (own, spare, *others) if is_run(folder)}
    for folder, its_models in held.items():
        if its_models <= set(models):
            return folder
    if crowded := next((folder for folder, its_models in held.items() if its_models & set(models)), None):
        listener.say(f"{crowded} holds this study for other models too. To go on there, give --out {crowded}.")
    return spare if own in held else own


def _models_in(folder: Path) -> set[str]:
    with Store.read(folder) as store:
        return {model for study in store.manifest.studies.get() for model in study.get("model", ())}


def _beside(shared: Path, model: str, models: object) -> Path:
    name = re.sub(r"[^\w.]+", "-", model.lower().rpartition("/")[2])[:40].strip("-.")
    suffix = f"{stable_hash(shared.name, models) % 16**6:06x}"
    return shared.with_name(f"{shared.name.rpartition('-')[0]}-{name}-{suffix}")
