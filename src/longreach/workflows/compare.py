"""The two sides of a comparison, read from runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from longreach.analysis.cells import grouped
from longreach.analysis.comparable import Measured
from longreach.analysis.summary import THRESHOLD
from longreach.core.errors import InputError, unknown
from longreach.core.results import Trial
from longreach.engine.records.condition_contents import read_contents
from longreach.report.data.reading import read_runs
from longreach.store.run import Store
from longreach.study.plan import is_decision
from longreach.workflows.gating import searched_trials


@dataclass(frozen=True)
class Side:
    """One model's trials in one run."""

    folder: Path
    model: str
    measured: Measured
    #: What the run's `reach` or `profile` aimed at. None for a grid.
    job: Mapping[str, Any] | None
    #: The rows of its question set that were not asked.
    set_aside: Sequence[str]

    @property
    def is_search(self) -> bool:
        return bool(self.job) and not is_decision(self.job)

    def only(self, among: Callable[[Trial], bool]) -> "Side":
        return replace(self, measured=replace(self.measured, trials=list(filter(among, self.measured.trials))))


def load_sides(folders: Sequence[Path], models: Sequence[str]) -> tuple[Side, Side]:
    """Read two runs, or two models of one run. `models` has one name for both runs, or one for each side."""
    if len(models) > 2:
        raise InputError("A comparison has two sides; give --model at most twice.")
    runs = [_models(folder) for folder in folders]
    if len(runs) == 1:
        if len(runs[0]) < 2:
            raise InputError(f"{folders[0]} has one model; give a second run to compare it with.")
        if len(set(models) or runs[0]) != 2:
            raise InputError(f"Name two of the models of {folders[0]} with --model: {', '.join(runs[0])}.")
        runs, models = runs * 2, models or list(runs[0])
    names: list[str | None] = [models[0], models[-1]] if models else [None, None]
    first, second = (_pick(run, name) for run, name in zip(runs, names, strict=True))
    return first, second


def _models(folder: Path) -> dict[str, Side]:
    with Store.read(folder) as store:
        [part] = read_runs([store])
        contents, set_aside = read_contents(store), store.manifest.set_aside.get()
    trials = grouped(searched_trials(part), lambda trial: trial.condition.model)
    if not trials:
        raise InputError(f"{folder} has no trials yet; resume it first.")
    return {
        model: Side(folder, model, Measured(own, contents), part.origin.job, set_aside) for model, own in trials.items()
    }


def _pick(run: dict[str, Side], name: str | None) -> Side:
    side = next(iter(run.values()))
    if name is None and len(run) > 1:
        raise InputError(f"{side.folder} has several models; pick one with --model: {', '.join(run)}.")
    if name is not None and name not in run:
        raise unknown(f"model of {side.folder}", name, run)
    return side if name is None else run[name]


def labels(first: Side, second: Side) -> tuple[str, str]:
    """Name the two sides by whatever tells them apart."""
    if first.model != second.model:
        return first.model, second.model
    if first.folder != second.folder:
        return str(first.folder), str(second.folder)
    return "the first", "the second"


def bar_of(first: Side, second: Side, threshold: float | None, absolute: float | None) -> tuple[float, float | None]:
    """Choose one bar for both sides' reaches: the one asked for, or else the one that a search aimed at."""
    if threshold is not None or absolute is not None:
        return THRESHOLD if threshold is None else threshold, absolute
    job = first.job or second.job or {}
    return job.get("threshold", THRESHOLD), job.get("absolute")
