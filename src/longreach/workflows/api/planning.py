"""From what the command line or Python was given to a plan, for the commands that change the study first."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from longreach.core.listener import Listener
from longreach.core.results import DIRECT
from longreach.sources.materials import Materials
from longreach.study.definition import Study
from longreach.study.plan import Plan, resolve
from longreach.workflows.budgets import with_search_budget
from longreach.workflows.profile.tasks import profile_study
from longreach.workflows.reach.search import Goal

#: Questions to write where documents come without any. A bound takes more than a grid's default gives.
QUESTIONS_TO_WRITE = 60


def plan_search(
    study: Study, kind: str, goal: Goal, out: Path | None, listener: Listener, materials: Materials | None = None
) -> Plan:
    """Plan a study's baselines, to which a search adds lengths. `kind` is the command's name."""
    # The title keeps the default folder apart from that of a grid on the same task.
    title = study.title or next(study.grids()).task[0]
    title = title if title.startswith(kind) else f"{kind} {title}"
    baselines = study.with_(lengths=["0"], title=title, samples=study.samples or QUESTIONS_TO_WRITE)
    return with_search_budget(
        resolve(baselines, out, listener, job={"kind": kind, **asdict(goal)}, materials=materials)
    )


def plan_profile(keys: Mapping[str, Any], goal: Goal, out: Path | None, listener: Listener) -> Plan:
    materials = Materials(bool(keys.get("keep_secrets")), listener.progress)
    return plan_search(profile_study(keys, materials), "profile", goal, out, listener, materials)


def plan_prompts(study: Study, listener: Listener) -> Plan:
    """Plan the `direct` prompts of a study, with nothing that only a reply would need."""
    if any(name != DIRECT for part in study.grids() for name in part.strategy):
        listener.say("Only the prompts of `direct` are written: a remedy's own prompts depend on the model's replies.")
    return resolve(
        study.with_(strategy=[DIRECT], judge=None, budget=None, batch=False), None, listener, purpose="prompts"
    )
