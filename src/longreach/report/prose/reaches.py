"""Each reach in sentences. They are evidence: only a model's verdict tells the reader what length to keep to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from longreach.analysis.cells import grouped
from longreach.analysis.reach import Reach, fewest_problems
from longreach.analysis.reach_answers import Bounds, ReachAnswer
from longreach.analysis.summary import Summary
from longreach.core.lengths import format_tokens
from longreach.report.prose.phrases import ConditionNamer, for_questions, listing, paragraph, reach_phrase

FOR_OTHERS = "for other questions and documents like these"


def reach_json(reach: Reach) -> dict[str, Any]:
    values = reach.as_json()
    general = reach.general and values["general"] | {"reason": reason_of(reach.general)}
    return values | {"general": general, "reason": reason_of(reach)}


def likely_range(answer: ReachAnswer, longest: int) -> str | None:
    """As in "35k to 110k", or where the range takes in models that never fall, "35k to 190k, or no limit"."""
    if not (estimate := answer.estimate):
        return None
    end = format_tokens(estimate.high) if estimate.high else f"{format_tokens(longest)}, or no limit"
    return f"{format_tokens(estimate.low)} to {end}"


def shown(bounds: Bounds) -> str | None:
    """The guaranteed bounds, as in "shown to hold up to 22k"."""
    ends = [f"to hold up to {format_tokens(bounds.low)}"] if bounds.low_shown else []
    if bounds.high:
        ends.append(f"to fail at {format_tokens(bounds.high)}")
    return f"shown {listing(ends)}" if ends else None


def certainty(reach: Reach) -> str:
    bounds = shown(reach.bounds) or "too few trials for a guaranteed bound"
    likely = likely_range(reach.answer, reach.longest or 0)
    return f"likely {likely}; {bounds}" if likely else bounds


def finding(reach: Reach) -> str:
    """Say what the trials show, in words that can follow "For this model on this task, "."""
    if reach.state == "withheld":
        return "the reach is withheld"
    answer, longest = reach.answer, format_tokens(reach.longest or 0)
    if answer.estimate:
        seen = f"scores fall under the bar at about {format_tokens(answer.estimate.tokens)} tokens"
    elif answer.kind == "limit":
        seen = f"scores are under the bar at {format_tokens(reach.high or reach.longest or 0)} tokens"
    elif answer.kind == "no_fall":
        seen = f"no fall was seen up to {format_tokens(answer.holds or 0)} tokens"
    else:
        seen = f"it is not settled whether scores fall by {longest} tokens, the longest length scored"
    return f"{seen} ({certainty(reach)})"


def reach_sentence(reach: Reach, subject: str, *, with_reason: bool = True) -> str:
    reasons = _reasons(reach) if with_reason or reach.state == "withheld" else ()
    opening = f"for {subject}{_scope(reach)}, {finding(reach)}"
    return paragraph([opening, *_shortened_prompts(reach), *_in_general(reach), *reasons])


def _scope(reach: Reach) -> str:
    return f",{for_questions(reach.questions)}" if reach.questions else ""


def _in_general(reach: Reach) -> Iterator[str]:
    """Say what the same trials show of other questions and documents; nothing where the reach is general already."""
    if not (general := reach.general) or not (reach.low_shown or reach.high):
        return
    if general.low_shown:
        yield f"{FOR_OTHERS}, it is {reach_phrase(general)}"
    else:
        upper = f"it is under {format_tokens(general.high)} tokens, and " if general.high else ""
        yield f"{FOR_OTHERS}, {upper}the set is too small to show that any length holds"


def _shortened_prompts(reach: Reach) -> Iterator[str]:
    """A strategy that sends a part of the text falls where it picks the wrong part, whatever its prompts' length."""
    if reach.condition.is_direct or reach.answer.kind != "limit":
        return
    trials = [trial for cell in reach.grounds.series.cells for trial in cell.trials if trial.score is not None]
    most = max((trial.input_tokens for trial in trials), default=0)
    if not 0 < most < (reach.longest or 0) / 2:
        return
    misses = [
        t.metrics["retrieved"] for t in trials if t.condition.length and t.score != 1 and "retrieved" in t.metrics
    ]
    cause = f", and {misses.count(0):,} of its {len(misses):,} wrong answers are misses of retrieval" if misses else ""
    yield f"that is the text that it chooses from: its own prompts never pass {format_tokens(most)} tokens{cause}"


def reach_sentences(summary: Summary) -> Iterator[str]:
    """A sentence about several layouts is true of each of them."""
    name = ConditionNamer([row.condition for row in summary.conditions], brief=True)
    direct_first = sorted(summary.reach, key=lambda reach: not reach.condition.is_direct)
    for axes, members in grouped(direct_first, lambda reach: replace(reach.condition, layout=None)).items():
        subject = name(replace(axes, length=1), "layout")
        if len(members) == 1:
            yield reach_sentence(members[0], name(replace(members[0].condition, length=1)))
        elif len({reach_sentence(reach, "") for reach in members}) == 1:
            yield reach_sentence(members[0], f"{subject}, in each of {len(members)} layouts")
        else:
            yield _by_layout(members, subject)


def _by_layout(reaches: Sequence[Reach], subject: str) -> str:
    def layouts(same: Sequence[Reach]) -> str:
        return listing(str(reach.condition.layout) for reach in same)

    def weakness(reach: Reach) -> tuple[bool, bool, float]:
        length = reach.estimate.tokens if reach.estimate else reach.high or reach.dip or np.inf
        return reach.state == "withheld", reach.answer.kind != "limit", length

    def needs_its_reason(reach: Reach) -> bool:
        unproven_dip = reach.dip and not reach.high
        return bool(reach.state == "withheld" or reach.doubtful or reach.limit or reach.recovers or unproven_dip)

    ordered = sorted(reaches, key=weakness)
    (clause, weakest), *others = grouped(ordered, finding).items()
    clauses = [f"for {subject} with {layouts(weakest)}{_scope(ordered[0])}, {clause}"]
    clauses += [f"with {layouts(same)}, {clause}" for clause, same in others]
    remarks = [*grouped(filter(needs_its_reason, ordered), _reasons).items()]
    remarks += [(tuple(remark(ordered[0])), ordered[:1]) for remark in (_shortened_prompts, _in_general)]
    for remark, same in remarks:
        if remark:
            clauses += [f"with {layouts(same)}: {remark[0]}", *remark[1:]]
    return paragraph(clauses)


def reason_of(reach: Reach) -> str | None:
    """Say why a reach is withheld or open-ended, or what else the reader must know, in whole sentences."""
    return paragraph(_reasons(reach)) or None


def _reasons(reach: Reach) -> tuple[str, ...]:
    return tuple(_why_withheld(reach) if reach.state == "withheld" else _remarks(reach))


def _why_withheld(reach: Reach) -> Iterator[str]:
    base = reach.grounds.baseline
    figures = base and f"{base.value:.0%} ({base.low:.0%} to {base.high:.0%}, n = {base.n})"
    match reach.grounds.withheld:
        case "low_bar":
            yield f"the bar of {reach.absolute:.0%} is no higher than chance ({reach.chance:.0%})"
        case "high_bar":
            yield f"the baseline, {figures}, is itself under the bar of {reach.absolute:.0%}"
        case "near_chance" if base:
            yield f"the baseline, {figures}, is too near chance ({reach.chance:.0%})"
            yield "use more samples" if base.value > (1 + reach.chance) / 2 else "the task is too hard with no filler"
        case "unpaired":
            yield "no problem has a score both at the baseline and beyond it"
            yield from _server_limit(reach)
        case "few_problems":
            yield f"too few problems to show that any length keeps a score of {reach.bar:.0%}"
        case _:
            yield "the baseline has no scored trial"


def _remarks(reach: Reach) -> Iterator[str]:
    series, hopeful, low = reach.grounds.series, reach.grounds.hopeful, reach.shown_low
    if rise := reach.grounds.rise:
        places = {n: f"{format_tokens(n)} tokens" if n else "the baseline" for n in rise.scores}
        scores = ", ".join(f"{score:.0%} at {places[length]}" for length, score in rise.scores.items())
        yield f"scores {'recover after this first fall' if rise.after_fall else 'rise with length'}: {scores}"
    if reach.state == "below":
        yield "no length was shown to hold"
    elif reach.state == "at_least" and reach.dip and reach.answer.kind != "no_fall":
        units = "contexts" if reach.condition.share_context else "problems"
        unproven = "" if series.unchecked else f", but too few {units} were run to show that a length fails"
        score, count = reach.score_from(reach.dip)
        scores = f"{score:.0%} from {format_tokens(reach.dip)} tokens on, n = {count:,}"
        yield f"scores dip under the bar ({scores}){unproven}"
    if series.unchecked and reach.dip:
        yield (
            f"the server does not show that a prompt arrives whole, so {series.unchecked:,} of the misses may be its "
            "fault, and no upper bound rests on them"
        )
    if reach.state != "below" and not low and not hopeful[0]:
        needed = fewest_problems(series.bar)
        opening = f"to show that a length holds takes {needed}"
        if not series.questions:
            yield f"{opening} independent problems or more; each miss raises that"
        elif max(len(row.scores) for row in series.rows) < needed:
            yield f"{opening} trials or more; `longreach reach` asks each question again"
    if reach.state == "at_least":
        yield from _server_limit(reach)
    for end, length in (("lower", low), ("upper", reach.high)):
        if unfit := len(series.unfit(length)):
            yield f"the {end} bound leaves out {unfit:,} of the questions, whose evidence alone is longer"
    if hopeful != (low, reach.high):
        ends = [f"{word} {format_tokens(n)}" for word, n in zip(("at least", "under"), hopeful, strict=True) if n]
        alone = f"; the scored ones alone would say {' and '.join(ends)}" if ends else ""
        yield f"the interval allows for {series.lost} trials that got no score{alone}"
    failing = (trial for cell in series.cells if cell.condition.length == reach.high for trial in cell.trials)
    if any(trial.past_trained_window for trial in failing):
        yield "the upper bound lies past the window that the model was trained for"
    if series.overturned:
        yield (
            f"reviews reversed {series.overturned:,} of the judge's verdicts, and the interval allows for like errors "
            "in any that are not reviewed"
        )


def _server_limit(reach: Reach) -> Iterator[str]:
    if reach.limit:
        size = format_tokens(reach.limit)
        fate = "could not be made from this text" if reach.grounds.series.text_ran_out else "were not taken whole"
        yield f"prompts of {size} tokens {fate}, which says nothing of the model's reach"
