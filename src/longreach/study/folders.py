"""Chooses a run's folder where the user names none, so that the same command finds its run again."""

import re
from collections.abc import Sequence
from pathlib import Path

from longreach.core.listener import Listener
from longreach.core.results import Setting
from longreach.core.seeds import stable_hash
from longreach.functions.fingerprint import fingerprint
from longreach.store.database import is_run
from longreach.store.migrations.file_digests import as_in_folder_names
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.grids import Grid
from longreach.study.models import ModelPlan
from longreach.study.questions import QuestionOrder
from longreach.tasks.base import tasks
from longreach.tasks.documents.qa import DocQA


def study_folder(study: Study, models: ModelPlan, grids: Sequence[Grid]) -> Path:
    """Name a folder for a study's tasks, wording, fillers and seed, whatever its samples, lengths and models."""
    # A new scorer reads the stored replies again, so its version must not change the name.
    same = {"scorer version": 1}
    setups = [(g.setup.task.name, _portable(g.setup.settings), g.fillers, g.setup.identity() | same) for g in grids]
    # An edited function starts a run of its own, so that a notebook's cell can be changed and run again.
    specs = (models.specs[label] for label in models.subjects)
    functions = [study.retriever, *(spec.function_name for spec in specs if spec.provider == "py")]
    sources = [fingerprint(name) for name in functions if name]
    name = re.sub(r"\W+", "-", (study.title or grids[0].setup.task.name).lower())[:40].strip("-")
    return Path("runs") / f"{name}-{stable_hash(study.seed, setups, *sources) % 16**6:06x}"


def questions_folder(study: Study, order: QuestionOrder) -> Path:
    """Name a folder for a study whose questions are yet to be made, and so cannot tell it from another."""
    names = [name for part in study.grids() for name in part.task if issubclass(tasks.get(name), DocQA)]
    facts: tuple[object, ...] = (
        order.library.collection.name,
        order.library.fingerprint(),
        study.seed,
        study.title,
        names,
    )
    if order.incomplete:
        facts = (*facts, order.incomplete.digest)
    return Path("runs") / f"{names[0]}-{stable_hash(facts) % 16**6:06x}"


def search_folder(shared: Path, models: Sequence[str]) -> Path:
    """A search stays in the folder of its first model, whatever others are added."""
    return _beside(shared, models[0], models[0])


def folder_for(shared: Path, models: Sequence[str], listener: Listener) -> Path:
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


def _portable(settings: tuple[tuple[str, Setting], ...]) -> tuple[tuple[str, Setting], ...]:
    """Leave out where documents lie, which their fingerprint makes needless, and the folder of their question set."""
    values = as_in_folder_names(dict(settings))
    if values.get("docs"):
        values |= {"docs": None, "questions": Path(str(values.get("questions"))).name}
    return tuple(values.items())


def _models_in(folder: Path) -> set[str]:
    with Store.read(folder) as store:
        return {model for study in store.manifest.studies.get() for model in study.get("model", ())}


def _beside(shared: Path, model: str, models: object) -> Path:
    name = re.sub(r"[^\w.]+", "-", model.lower().rpartition("/")[2])[:40].strip("-.")
    suffix = f"{stable_hash(shared.name, models) % 16**6:06x}"
    return shared.with_name(f"{shared.name.rpartition('-')[0]}-{name}-{suffix}")
