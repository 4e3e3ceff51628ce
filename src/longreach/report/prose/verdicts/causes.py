"""Why a model fails, in plain words, from the same effects that the findings state."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longreach.analysis.advice import Advice
from longreach.analysis.contrasts import places
from longreach.analysis.effects import Effect
from longreach.core.lengths import format_tokens
from longreach.report.data.results import Results
from longreach.report.prose.figures import percent
from longreach.report.prose.phrases import depth_range, length_range, listing, paragraph, place_words, points, sentence
from longreach.report.prose.verdicts.coverage import at_baseline, scores_phrase, subject
from longreach.report.prose.verdicts.next_steps import price

#: To say that only a greater loss than this could have shown is to say that none could.
_TOO_LARGE = 0.75


class Explanation(NamedTuple):
    why: str
    action: str


def explanations(results: Results, advice: Advice) -> list[Explanation]:
    """Explain each kind of cause once."""
    found: dict[str, Explanation] = {}
    for cause in advice.causes:
        claim, evidence, action = _wording(cause, alone := at_baseline(results, cause.condition))
        claim = claim if advice.confirmed else f"the likeliest cause, not yet confirmed, is that {claim}"
        where = length_range(cause) if cause.condition.length else alone
        if advice.reach and cause.condition.task != advice.reach.condition.task:
            where = f"{where}, on {subject(results, cause.condition)},"
        found.setdefault(cause.kind, Explanation(paragraph([claim, f"{where} {evidence}"]), action))
    return list(found.values())


def why(results: Results, advice: Advice, found: Sequence[Explanation]) -> str:
    assert advice.reach
    first = [
        f"{sentence(f'{each.kind} go first')} At {format_tokens(each.shortest)} tokens or more it scored "
        f"{percent(each.score)} on them in {each.n:,} tries, and {percent(each.others)} on the rest."
        for each in (advice.conversations.first_failures if advice.conversations else ())
    ]
    if first or found:
        return " ".join([*first, *(explanation.why for explanation in found[:1])])
    limit = advice.answer.kind == "limit"
    length = advice.sent_tokens or 0
    scores = scores_phrase(results, advice.reach, length + 1 if advice.answer.kind == "unsettled" else length)
    if advice.conversations:
        scores = f"on {subject(results, advice.reach.condition)}, {scores}"
    elif spots := places(advice.reach.condition.layout):
        scores = f"with {'the facts apart' if spots[1:] else f'the answer {place_words(spots[0])}'}, {scores}"
    if advice.obstacle == "unchecked":
        return f"{sentence(scores)} The server may be cutting the prompts, so the model is not blamed."
    if advice.answer.kind == "unsettled":
        return f"{sentence(scores)} That does not tell a fall from luck."
    if limit and advice.conversations and advice.reaches[1:]:
        return f"No one thing is shown to go first. {sentence(scores)}"
    return " ".join(filter(None, [sentence(scores), _search_for_causes(results, advice)]))


def _search_for_causes(results: Results, advice: Advice) -> str:
    """Say what the search for a cause could have found, where it found none."""
    limit = advice.answer.kind == "limit"
    if advice.detectable and advice.detectable <= _TOO_LARGE:
        size = f"{points(advice.detectable)} points or more"
        seen = f"a weak middle that costs {size} {length_range(advice.depth)}" if advice.depth else f"a loss of {size}"
        return f"No {'cause' if limit else 'weakness'} is confirmed; {seen} would probably have shown."
    if not limit:
        return ""
    if cost := advice.unaffordable.get("causes"):
        return f"No cause was sought: where it fails, that takes about {price(cost)} beyond this budget."
    if results.records.is_profiled(advice.model):
        return "No cause is confirmed, and there were too few tries there to show one."
    return "No cause is confirmed; `longreach profile` looks for one."


def without_a_cause(advice: Advice) -> str:
    return "Send less text." if advice.answer.kind == "limit" else ""


def _wording(cause: Effect, alone: str) -> tuple[str, str, str]:
    """Return the cause, the figure that shows it, and the way around it."""
    lower = f"it scores {points(-cause.difference)} points lower (out of 100)"
    match cause.kind:
        case "depth" if cause.depths:
            low, high = cause.depths
            better = "near the start or the end" if 0 < low < high < 1 else f"near the {'start' if low else 'end'}"
            evidence = f"{lower} when the answer stands {depth_range(cause.depths)}"
            return "it depends on where the answer stands", evidence, f"Put what matters {better} of the prompt."
        case "depth":
            better = listing(dict.fromkeys(place_words(places(other.layout)[0]) for other in cause.references))
            return (
                "it depends on where the answer stands",
                f"{lower} when the answer stands {place_words(places(cause.condition.layout)[0])}",
                f"Put what matters elsewhere in the prompt: it did better {better}.",
            )
        case "distance":
            return (
                "it fails to join facts that stand far apart",
                f"{lower} than when they stand side by side",
                "Keep facts that belong together close together.",
            )
        case "direction":
            return (
                "it fails when asked against the order of the text",
                f"{lower} than when asked in that order",
                "Ask in the order in which the text gives the facts.",
            )
        case "hops":
            ((name, count),) = set(cause.condition.settings) - set(cause.references[0].settings)
            return (
                "it fails on long chains of facts",
                f"{lower} on a chain of {count} facts than on a chain of {dict(cause.references[0].settings)[name]}",
                "Split a question into shorter steps.",
            )
    return "length itself hurts, wherever the answer stands", f"{lower} than {alone}", "Send less text."


def controls(results: Results, advice: Advice) -> Iterator[str]:
    """Say how the model did on generated tasks, where a profile asked them beside the user's own."""
    for effect in advice.controls:
        condition = effect.condition
        row, short = results.summary.of(condition), results.summary.of(condition.baseline)
        counts = f"{percent(row.score)} in {row.n:,} tries, against {percent(short.score)} in a short prompt"
        start, activity = f"At {format_tokens(condition.length)} tokens it", subject(results, condition)
        if effect.high < 0 and not effect.doubtful:
            yield f"{start} also fails at {activity} ({counts}), so the fall is not particular to your questions."
        elif (row.score or 0) >= max(short.score or 0, 0.8):
            yield f"{start} still succeeds at {activity} ({counts}), so such a test would have missed the fall."
        else:
            yield f"{start} was also tried on {activity}, with no clear result ({counts})."
