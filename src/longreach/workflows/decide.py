"""`decide`: every model and strategy gets the same questions, in rounds, for as long as it could still be chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from longreach.analysis.decision import Alternative, decide_among, option_of
from longreach.core.errors import InputError
from longreach.core.lengths import MAX_LENGTH, Share, parse_length
from longreach.core.results import AS_ASKED, DIRECT, Condition
from longreach.engine.session import Session
from longreach.report.prose.decision import option_words
from longreach.strategies.naming import make_strategy
from longreach.workflows.reach.runner import Runner

#: Tried where the user names no strategy.
STRATEGIES = (DIRECT, "retrieve:4", "retrieve:16", "rerank:4", "self-route:4")
#: The most questions that an option gets, unless the user says.
MOST_QUESTIONS = 400
#: The questions of the first round, and the factor by which each round adds to them.
_FIRST_ROUND, _GROWTH = 12, 1.5
#: The option that is chosen gets about so many at least, so that its own score has an interval worth quoting.
_FOR_THE_CHOICE = 90


def options_of(session: Session) -> dict[Alternative, Condition]:
    """List each model with each strategy, and one that reads the whole prompt, with each limit too."""
    plan, found = session.plan, []
    assert plan.job
    for model, grid in product(plan.models.subjects, plan.grids):
        axes = replace(grid.setup.baseline(model), filler=AS_ASKED, layout=grid.layouts[0])
        limits = _limits(plan.job["lengths"], session.room(axes), model)
        for strategy in plan.job["strategies"]:
            # A strategy for more than a window is given everything, and keeps to the window itself.
            lengths = [MAX_LENGTH] if make_strategy(strategy).beyond_window else limits
            found += [replace(axes, strategy=strategy, length=length) for length in lengths]
    return {option_of(condition): condition for condition in found}


def _limits(asked: Sequence[str], room: int | None, model: str) -> list[int]:
    # A little under the window, since a count may be an estimate.
    most = int(float(f"{room * 0.965:.2g}")) if room else MAX_LENGTH
    most = min(most, int(room * 0.98)) if room else most
    limits = []
    for length in map(parse_length, asked):
        if isinstance(length, Share) and not room:
            raise InputError(f"The window of {model} is unknown; give --context-window to use % lengths.")
        limits.append(min(int(most * length.fraction) if isinstance(length, Share) else length, most))
    return sorted(set(limits) - {0}) or [most]


def most_questions(session: Session) -> int:
    assert session.plan.job
    return min(session.plan.job["samples"] or MOST_QUESTIONS, session.plan.grids[0].setup.set_size or MOST_QUESTIONS)


async def run_decision(session: Session, job: Mapping[str, Any]) -> None:
    """Ask until the choice is settled, or the questions or the budget run out. The same call again goes on."""
    runner, options, most = Runner(session), options_of(session), most_questions(session)
    await runner.retry_unfinished()
    size, playing = min(_FIRST_ROUND, most), list(options)
    while playing:
        done = {(trial.condition, trial.problem) for trial in runner.trials()}
        wanted = [(options[o], n) for n in range(size) for o in playing if (options[o], n) not in done]
        if wanted:
            await runner.run(wanted)
        if runner.exhausted:
            session.listener.say("The budget ended the test here; to go on, resume with a larger --budget.")
            return
        # Only the rounds so far count, so that a resumed run makes the choices that it made before.
        decision = decide_among([trial for trial in runner.trials() if trial.problem < size], job["absolute"])
        still_open = [option for option in (decision.open if decision else ()) if option in options]
        if decision and decision.pick and decision.pick.option in options and not still_open and size < _FOR_THE_CHOICE:
            still_open = [decision.pick.option]
        if wanted and still_open and (dropped := [option for option in playing if option not in still_open]):
            names = "; ".join(option_words(option, list(options)) for option in dropped)
            session.listener.say(f"Unless the choice changes, after {size:,} questions no more go to: {names}.")
        if size == most and set(still_open) <= set(playing):
            return
        size, playing = min(round(size * _GROWTH), most), still_open
