"""What the budget of a search or a profile usually buys, in words, before anything is spent."""

from collections.abc import Iterator

from longreach.analysis.betting import Bar
from longreach.analysis.reach_answers import two_figures
from longreach.analysis.sample_sizes import GOOD_BASELINE, USUAL_BASELINE, usual_results
from longreach.calls.budget import parse_budget
from longreach.core.lengths import format_tokens
from longreach.report.prose.phrases import listing
from longreach.study.plan import Plan
from longreach.workflows.budgets import model_windows, reading_price
from longreach.workflows.profile.profiling import SEARCH_SHARE
from longreach.workflows.profile.tasks import roles_of
from longreach.workflows.reach.search import Goal


def forecast(plan: Plan) -> Iterator[str]:
    """Name the stages, the longest length, and what such a run usually finds."""
    study, models = plan.study, plan.models
    assert plan.job and models.budget is not None
    goal = Goal.of(plan.job)
    tasks = list(dict.fromkeys(task for part in study.grids() for task in part.task))
    share = 1.0
    if plan.job["kind"] == "profile":
        tasks, share = roles_of(tasks).searched, SEARCH_SHARE
        later = "what fails first, and ways to compact" if study.logs else "causes and remedies"
        yield f"Stages: the reach on {listing(tasks)}, with half of the budget; then {later}; then the reach again."
    limit, windows = parse_budget(models.budget), model_windows(models)
    bar = Bar.of(goal.threshold, goal.absolute, 0)
    for model, window in windows.items():
        price = reading_price(models, [model], 1) if limit.money else 1
        if not price:
            continue
        tokens = limit.amount / price * share / len(windows) / len(tasks) * (2 if study.batch and limit.money else 1)
        longest = min(filter(None, [window, goal.max_length]), default=None)
        yield (
            f"{model}: each search gets about {_rounded(tokens)} tokens, for lengths up to "
            f"{format_tokens(longest) if longest else 'whatever the server takes'}. Such a run usually finds this:"
        )
        for baseline in (GOOD_BASELINE, USUAL_BASELINE):
            if usual := usual_results(tokens, longest, bar, baseline):
                yield (
                    f"- At {baseline:.0%} in a short prompt: no fall up to {_rounded(usual.no_fall)}, if there is "
                    f"none; a steep fall at up to {_rounded(usual.steep)}, or a gentle one at up to "
                    f"{_rounded(usual.gentle)}, within a factor of 2."
                )
    yield "A later fall is often left as not settled. Guaranteed bounds, as for --min-reach, take far more."
    if study.share_context or (study.share_context is None and "doc-qa" in tasks):
        yield "Where the server caches and contexts are shared, the budget goes three to ten times as far."


def _rounded(tokens: float) -> str:
    return format_tokens(two_figures(tokens))
