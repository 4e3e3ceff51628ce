"""Why a model fails, in plain words, from the same effects that the findings state."""

from collections.abc import Iterator
from typing import NamedTuple

from longreach.analysis.contrasts import CHAIN_SETTINGS, places
from longreach.analysis.effects import Effect
from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.report.data.results import Results
from longreach.report.prose.figures import percent
from longreach.report.prose.findings import probable_causes
from longreach.report.prose.phrases import listing, points, sentence
from longreach.report.prose.verdicts.subjects import is_own, subject

#: The generated tasks that show how general a failure on the user's material is, with what each asks of a model.
_CONTROLS = {"needle": "find one planted fact", "needle-chain": "follow a chain of planted facts"}


class Explanation(NamedTuple):
    kind: str
    #: The length at which the weakness was seen.
    length: int
    why: str
    action: str


def explanations(results: Results, reach: Reach) -> list[Explanation]:
    """Explain each kind of cause once, those on the reach's own task first. Without any, take the probable ones."""
    model, task, own = reach.condition.model, reach.condition.task, is_own(results, reach.condition.baseline)

    def relevant(effect: Effect) -> bool:
        return effect.condition.model == model and is_own(results, effect.condition) == own

    confirmed = list(filter(relevant, results.summary.causes))
    falls = reach.estimate or reach.high or reach.dip
    causes = confirmed or [effect for effect in probable_causes(results.summary) if falls and relevant(effect)]
    found: dict[str, Explanation] = {}
    for cause in sorted(causes, key=lambda effect: (effect.condition.task != task, effect.high)):
        claim, evidence, action = _wording(cause)
        claim = claim if confirmed else f"the likeliest cause, not yet confirmed, is that {claim}"
        where = f"at {format_tokens(cause.condition.length)} tokens" if cause.condition.length else "in a short prompt"
        where += f", on {subject(results, cause.condition)}," * (cause.condition.task != task)
        why = f"{sentence(claim)} {sentence(f'{where} {evidence}')}"
        found.setdefault(cause.kind, Explanation(cause.kind, cause.condition.length, why, action))
    return list(found.values())


def _wording(cause: Effect) -> tuple[str, str, str]:
    """Return the cause, the figure that shows it, and the way around it."""
    lower = f"it scores {points(-cause.difference)} points lower (out of 100)"
    match cause.kind:
        case "depth":
            better = listing(dict.fromkeys(place_words(reference.layout) for reference in cause.references))
            return (
                "it depends on where the answer stands",
                f"{lower} when the answer stands {place_words(cause.condition.layout)}",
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
            own, fewer = (dict(c.settings) for c in (cause.condition, cause.references[0]))
            name = next(name for name in CHAIN_SETTINGS if own.get(name) != fewer.get(name))
            return (
                "it fails on long chains of facts",
                f"{lower} on a chain of {own[name]} facts than on a chain of {fewer[name]}",
                "Split a question into shorter steps.",
            )
    return (
        "length itself hurts, wherever the answer stands",
        f"{lower} than in a short prompt",
        "Send less text.",
    )


def place_words(layout: str | None) -> str:
    share = places(layout)[0]
    named = {0: "at the start", 0.5: "in the middle", 1: "at the end"}
    return named.get(share, f"{share:.0%} of the way through")


def control_sentences(results: Results, reach: Reach) -> Iterator[str]:
    """Say how the model did on generated tasks, where a profile asked them beside the user's own."""
    model = reach.condition.model
    if not (results.is_profiled(model) and is_own(results, reach.condition.baseline)):
        return
    for effect in results.summary.effects:
        condition = effect.condition
        if (effect.kind, condition.model) != ("length", model) or condition.task not in _CONTROLS:
            continue
        row, short = results.summary.of(condition), results.summary.of(condition.baseline)
        counts = f"{percent(row.score)} in {row.n:,} tries, against {percent(short.score)} in a short prompt"
        start, ability = f"At {format_tokens(condition.length)} tokens it", _CONTROLS[condition.task]
        if effect.high < 0 and not effect.doubtful:
            also = f"{'probably ' * (not effect.clear)}also fails to {ability}"
            yield f"{start} {also} ({counts}), so the fall is not particular to your questions."
        elif (row.score or 0) >= max(short.score or 0, 0.8):
            yield f"{start} can still {ability} ({counts}), so such a test would have missed the fall."
        else:
            yield f"{start} was also asked to {ability}, with no clear result ({counts})."
