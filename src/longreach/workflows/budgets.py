"""Default budgets, and what a budget or a run may cost in dollars, for the user to agree to."""

import math
from contextlib import nullcontext
from pathlib import Path

from longreach.calls.budget import stored_cap
from longreach.calls.calibration import greet
from longreach.calls.driver import Driver
from longreach.calls.embedding import embedding_price
from longreach.core.calls import Usage
from longreach.core.errors import InputError
from longreach.core.listener import Listener, Quiet
from longreach.engine.folders import folder_for, study_folder
from longreach.fillers.base import fillers
from longreach.fillers.loading import SHUFFLED, load_filler
from longreach.models.prices import cost
from longreach.sources.documents import NAMED
from longreach.sources.paths import find_path
from longreach.sources.pretraining import HUB
from longreach.store.database import is_run
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.model_names import resolve_models
from longreach.study.plan import plan_grids
from longreach.tasks import hooks
from longreach.workflows.blocking import block_on
from longreach.workflows.questions.orders import order_for_run, placeholders

_TYPICAL_PROMPT = 10_000
# A default budget in dollars pays for its prompt tokens, and for replies that cost this share of them.
_REPLIES = 0.25
#: A profile's default for one model: so many windows of prompt tokens, within these limits, at most for these dollars.
_WINDOWS, _FEWEST_TOKENS, _MOST_TOKENS, _MOST_DOLLARS = 80, 1_000_000, 20_000_000, 25
_UNKNOWN_WINDOW = 125_000
#: Each command's default, as a share of a profile's.
_SHARES = {"profile": 1.0, "reach": 0.5}


def with_search_budget(study: Study, folder: Path | None, kind: str) -> Study:
    """Give a study without a budget its run's stored cap, or else a default that suits each model's window and price.

    The default is in dollars where every price is known, since only then does it limit replies and thinking too.
    `kind` is the command's name.
    """
    if study.budget is not None:
        return study
    if folder and is_run(folder):
        with Store.read(folder) as store:
            if (cap := stored_cap(store)) is not None:
                return study.with_(budget=cap)
    windows = [window or _UNKNOWN_WINDOW for window in model_windows(study).values()] or [_UNKNOWN_WINDOW]
    tokens = int(_SHARES[kind] * sum(min(max(_WINDOWS * n, _FEWEST_TOKENS), _MOST_TOKENS) for n in windows))
    specs = resolve_models(study).models.values()
    priced = None not in [embedding_price(study.embedder, 1), *(cost(spec, Usage(1, 1)) for spec in specs)]
    if priced and (dollars := reading_price(study, tokens)):
        dollars = min(dollars * (1 + _REPLIES), _SHARES[kind] * _MOST_DOLLARS * len(windows))
        digits = 1 - math.floor(math.log10(dollars))
        return study.with_(budget=f"{round(dollars, digits):.{max(digits, 2)}f}usd")
    return study.with_(budget=int(float(f"{tokens:.2g}")))


def model_windows(study: Study) -> dict[str, int | None]:
    """Ask for the window of each model under test, with no paid call."""

    async def ask(study: Study) -> dict[str, int | None]:
        with Store.scratch() as store:
            async with Driver(study.with_(budget=None), store, Quiet(), dry=True) as driver:
                return {label: (await driver.open(label)).client.info.window for label in study.model}

    return block_on(ask(resolve_models(study)))


def reading_price(study: Study, tokens: float) -> float | None:
    """Return what so many prompt tokens cost, shared equally among the models; None where a price is unknown."""
    study = resolve_models(study)
    rates = [cost(study.models[label], Usage(_TYPICAL_PROMPT, 0)) for label in study.model]
    return None if None in rates or not rates else sum(filter(None, rates)) / len(rates) * tokens / _TYPICAL_PROMPT


def check_study(study: Study) -> None:
    """Refuse a study that could not run, with no call."""
    study = resolve_models(study)
    order = order_for_run(study, None, Quiet())
    with placeholders(order) if order else nullcontext(study) as complete:
        for grid in plan_grids(complete):
            grid.setup.problem(0)  # A task reads its files when it makes a problem.
            for name in grid.fillers:
                if not hooks.own_filler(grid.setup.task, name):
                    _check_filler(name.removeprefix(SHUFFLED))
    if not study.model:
        raise InputError("No model is named; give --model, as in --model openai/gpt-6-luna.")


def _check_filler(name: str) -> None:
    """Refuse a filler that does not exist. One that does is not loaded, since that may take minutes."""
    if not (name in fillers or name in NAMED or name.startswith(HUB) or find_path(name)):
        load_filler(name)


async def greet_models(study: Study, out: Path | None, listener: Listener) -> None:
    """Make each model's first short call in the run's folder, so that an estimate knows which models think."""
    order, study = order_for_run(study, out, Quiet()), resolve_models(study)
    folder = order.folder if order else out or folder_for(study_folder(study, plan_grids(study)), study.model, Quiet())
    with Store.write(folder) as store:
        async with Driver(study, store, listener) as driver:
            for label in study.models:
                await greet(driver, await driver.open(label))
