"""Each reach in sentences. A sentence about several conditions is true of each of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from longreach.analysis.cells import grouped
from longreach.analysis.reach import Reach
from longreach.analysis.summary import Summary
from longreach.core.lengths import format_tokens
from longreach.report.prose.phrases import Namer, for_questions, general_reach_sentence, listing


def limit_clause(reach: Reach) -> str | None:
    """Advise staying under the best estimate, or else under the upper bound. None where no fall was seen."""
    if reach.estimate:
        return f"keep prompts under about {format_tokens(reach.estimate.tokens)} tokens"
    return f"keep prompts under {format_tokens(reach.high)} tokens" if reach.high else None


def verdict_clause(reach: Reach) -> str:
    """Say what to do about a reach, best estimate first, in words that can follow "For this model on this task, "."""
    if reach.state == "withheld":
        return "the reach is withheld"
    if advice := limit_clause(reach):
        return f"{advice} ({certainty(reach)})"
    fall = "no clear fall" if reach.dip or reach.doubtful else "no fall"
    longest = format_tokens(reach.longest or 0)
    return f"{fall} was seen up to {longest} tokens, the longest length scored ({certainty(reach)})"


def certainty(reach: Reach) -> str:
    """The likely range and the guaranteed bounds, as in "likely 35k to 110k; shown to hold up to 22k"."""
    shown = [f"to hold up to {format_tokens(reach.low or 0)}"] * reach.low_shown
    shown += [f"to fail at {format_tokens(reach.high)}"] if reach.high else []
    bounds = f"shown {listing(shown)}" if shown else "too few trials for a guaranteed bound"
    if not (estimate := reach.estimate):
        return bounds
    return f"likely {format_tokens(estimate.low)} to {format_tokens(estimate.high)}; {bounds}"


def reach_sentence(reach: Reach, subject: str) -> str:
    opening = f"For {subject}{_scope(reach)}, {verdict_clause(reach)}."
    return " ".join(filter(None, [opening, general_reach_sentence(reach), reach.reason]))


def _scope(reach: Reach) -> str:
    return f",{for_questions(reach.questions)}" if reach.questions else ""


def weakest_first(reaches: Sequence[Reach]) -> list[Reach]:
    """Order by the top of the likely range, then by where the scores dip under the bar, then by lower bound.

    The least of several noisy estimates would be too low, and a thinly sampled reach would lead by luck.
    """

    def rank(reach: Reach) -> tuple[float, ...]:
        tokens = reach.estimate.high if reach.estimate else reach.high or math.inf
        later = reach.tokens or math.inf, reach.dip or math.inf, reach.low_shown, reach.low or 0
        return reach.state == "withheld", tokens, *later

    return sorted(reaches, key=rank)


def reach_sentences(summary: Summary) -> Iterator[str]:
    name = Namer([row.condition for row in summary.conditions], brief=True)
    # Where a model has a bound on a task, the conditions that were too thinly sampled for one add nothing.
    bounded = {(r.condition.model, r.condition.task) for r in summary.reach if r.low_shown or r.high}
    profiled = {effect.condition.model for effect in summary.effects if effect.exploratory}

    def adds_nothing(reach: Reach) -> bool:
        model, task = reach.condition.model, reach.condition.task
        dips = reach.dip and model not in profiled  # A profile tests its layouts where it knows that scores dip.
        thin = reach.state == "at_least" and not (reach.low_shown or reach.doubtful or reach.limit or dips)
        return thin and (model, task) in bounded

    told = sorted((r for r in summary.reach if not adds_nothing(r)), key=lambda r: r.condition.strategy != "direct")
    tried = grouped(summary.reach, lambda reach: replace(reach.condition, layout=None))
    for axes, members in grouped(told, lambda reach: replace(reach.condition, layout=None)).items():
        subject = name(replace(axes, length=1), "layout")
        if len(members) == 1:
            yield reach_sentence(members[0], name(replace(members[0].condition, length=1)))
        elif len(members) == len(tried[axes]) and len({reach_sentence(reach, "") for reach in members}) == 1:
            yield reach_sentence(members[0], f"{subject}, in each of {len(members)} layouts")
        else:
            yield _by_layout(members, subject)


def _needs_its_reason(reach: Reach) -> bool:
    unproven_dip = reach.dip and not reach.high
    return bool(reach.state == "withheld" or reach.doubtful or reach.limit or reach.recovers or unproven_dip)


def _by_layout(reaches: Sequence[Reach], subject: str) -> str:
    def layouts(same: Sequence[Reach]) -> str:
        return listing(str(reach.condition.layout) for reach in same)

    ordered = weakest_first(reaches)
    (clause, weakest), *others = grouped(ordered, verdict_clause).items()
    sentences = [f"For {subject} with {layouts(weakest)}{_scope(ordered[0])}, {clause}."]
    sentences += [f"With {layouts(same)}, {clause}." for clause, same in others]
    notable = filter(_needs_its_reason, ordered)
    remarks = [*grouped(notable, lambda reach: reach.reason).items()]
    remarks += [(general_reach_sentence(ordered[0]), ordered[:1])]
    sentences += [f"With {layouts(same)}: {remark[0].lower()}{remark[1:]}" for remark, same in remarks if remark]
    return " ".join(sentences)
