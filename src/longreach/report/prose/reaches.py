"""Each reach in sentences. A sentence about several conditions is true of each of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from longreach.analysis.cells import grouped
from longreach.analysis.reach import Reach
from longreach.analysis.summary import Summary
from longreach.report.prose.phrases import Namer, for_questions, general_reach_sentence, listing, reach_phrase


def reach_sentence(reach: Reach, subject: str) -> str:
    opening = f"The reach of {subject}{for_questions(reach.questions)} is {reach_phrase(reach)}."
    return " ".join(filter(None, [opening, general_reach_sentence(reach), reach.reason]))


def weakest_first(reaches: Sequence[Reach]) -> list[Reach]:
    """Order by upper bound, then by where the scores dip under the bar, then by lower bound."""
    far = float("inf")
    return sorted(reaches, key=lambda r: (r.state == "withheld", r.high or far, r.dip or far, r.low_shown, r.low or 0))


def reach_sentences(summary: Summary, name: Namer) -> Iterator[str]:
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
            yield reach_sentence(members[0], f"{subject}, in each of {len(members)} layouts,")
        else:
            yield _by_layout(members, subject)


def _by_layout(reaches: Sequence[Reach], subject: str) -> str:
    def layouts(same: Sequence[Reach]) -> str:
        return listing(str(reach.condition.layout) for reach in same)

    ordered = weakest_first(reaches)
    parts = [f"{phrase} with {layouts(same)}" for phrase, same in grouped(ordered, reach_phrase).items()]
    sentences = [f"The reach of {subject}{for_questions(ordered[0].questions)} is {'; '.join(parts)}."]
    notable = (r for r in ordered if r.state == "withheld" or r.doubtful or r.limit or (r.dip and not r.high))
    remarks = [*grouped(notable, lambda reach: reach.reason).items()]
    remarks += [(general_reach_sentence(ordered[0]), ordered[:1])]
    sentences += [f"With {layouts(same)}: {remark[0].lower()}{remark[1:]}" for remark, same in remarks if remark]
    return " ".join(sentences)
