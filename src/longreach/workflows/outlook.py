"""What the budget of a search or a profile is likely to buy, in words, before anything is spent."""

from collections.abc import Iterator

from longreach.analysis.betting import Bar
from longreach.analysis.reach import fewest_problems
from longreach.calls.budget import parse_budget
from longreach.core.lengths import format_tokens
from longreach.report.prose.phrases import listing
from longreach.study.definition import Study
from longreach.workflows.budgets import model_windows, reading_price
from longreach.workflows.profile.profiling import SEARCH_SHARE, searched_tasks
from longreach.workflows.reach.search import Goal

#: Budgets, in multiples of the reach, at which benchmarks/reach_estimate.py measures the estimate.
_AMPLE, _SCANT = 150, 50
#: A search for a bound takes this many times the tokens of the trials that show it.
_OVERHEAD = 1.5


def outlook(study: Study, goal: Goal, kind: str) -> Iterator[str]:
    """Name the stages, the longest length, and how wide the answer is likely to be. `kind` is the command's name."""
    assert study.budget is not None
    tasks = list(dict.fromkeys(task for part in study.grids() for task in part.task))
    share = 1.0
    if kind == "profile":
        tasks, share = searched_tasks(tasks), SEARCH_SHARE
        later = "what fails first, and ways to compact" if study.logs else "causes and remedies, where scores fall"
        yield f"Stages: the reach on {listing(tasks)}, with half of the budget; then {later}; then the reach again."
    limit, windows = parse_budget(study.budget), model_windows(study)
    for model, window in windows.items():
        price = reading_price(study.with_(model=[model]), 1) if limit.money else 1
        if not price:
            continue
        tokens = limit.amount / price * share / len(windows) / len(tasks) * (2 if study.batch and limit.money else 1)
        longest = min(filter(None, [window, goal.max_length]), default=None)
        holds = tokens / (_OVERHEAD * fewest_problems(Bar.of(goal.threshold, goal.absolute, 0)))
        holds, ample, scant = (min(n, longest or n) for n in (holds, tokens / _AMPLE, tokens / _SCANT))
        rough = f", and one up to {_rounded(scant)} more roughly" * (scant > ample)
        yield (
            f"{model}: each search gets about {_rounded(tokens)} tokens, for lengths up to "
            f"{format_tokens(longest) if longest else 'whatever the server takes'}. That can show that up to "
            f"{_rounded(holds)} hold. It usually places a fall at up to {_rounded(ample)} within a factor of 2{rough}."
        )
    yield "The likely range spans a factor of 1.4 where scores fall sharply, and 6 or more where they fall gently."


def _rounded(tokens: float) -> str:
    return format_tokens(int(float(f"{tokens:.2g}")))
