"""Choosing a model and a strategy, from Python and from the command line."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from longreach.analysis.summary import check_bar
from longreach.core.errors import InputError
from longreach.core.lengths import parse_length
from longreach.core.listener import Listener
from longreach.core.results import AS_ASKED
from longreach.study.plan import Plan, resolve
from longreach.workflows.api.arguments import PathLike, number_of, path_of, study_of
from longreach.workflows.api.planning import QUESTIONS_TO_WRITE
from longreach.workflows.api.running import finished
from longreach.workflows.budgets import with_search_budget
from longreach.workflows.decide import STRATEGIES
from longreach.workflows.results import Run

# It chooses its own task and prompts.
_NOT_FOR_A_DECISION = ("task", "parts", "filler", "layouts", "share_context", "count")


def decide(
    docs: Any = None, *, out: PathLike | None = None, absolute: float | None = None, reuse: bool = False, **keys: Any
) -> Run:
    """Find the cheapest model and strategy that answers your questions well, as `longreach decide` does.

    `keys` are study keys, such as `questions`, `model`, `strategy`, `lengths` and `budget`. Give the result to `ask`.
    """
    keys |= {} if docs is None else {"docs": docs}
    return finished(partial(plan_decision, keys, number_of(absolute, "absolute"), path_of(out)), reuse)


def plan_decision(keys: Mapping[str, Any], absolute: float | None, out: Path | None, listener: Listener) -> Plan:
    for key in keys.keys() & _NOT_FOR_A_DECISION:
        raise InputError(f"decide sends the documents as `ask` does, so it takes no {key}; leave it out.")
    check_bar(0.5, absolute)
    study = study_of(None, {"task": "doc-qa", "title": "decide", "strategy": STRATEGIES, **keys})
    for length in study.lengths:
        parse_length(length)
    job: dict[str, Any] = {"kind": "decide", "absolute": absolute, "samples": study.samples}
    job |= {"lengths": list(study.lengths), "strategies": list(dict.fromkeys(study.strategy))}
    changes = {"filler": AS_ASKED, "lengths": ["0"], "settings": {"needs": "any", **study.settings}}
    plan = resolve(study.with_(**changes, samples=study.samples or QUESTIONS_TO_WRITE), out, listener, job=job)
    if plan.grids[1:]:
        raise InputError("decide compares models and strategies; give each setting, and --language, one value.")
    return with_search_budget(plan)
