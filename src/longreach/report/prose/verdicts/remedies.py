"""The remedy to advise, in plain words."""

from longreach.analysis.advice import Advice
from longreach.analysis.contrasts import places
from longreach.analysis.effects import Effect
from longreach.report.data.results import Results
from longreach.report.prose.glossary import strategy_words
from longreach.report.prose.phrases import at_length, listing, place_words, points, times
from longreach.report.prose.verdicts.coverage import at_baseline, subject
from longreach.report.prose.verdicts.next_steps import price


def remedy(results: Results, advice: Advice) -> str:
    """Name the strategy with the surest gain, or say what was tried."""
    if not advice.remedy:
        return _without_a_remedy(results, advice)
    best, gain, layouts = advice.remedy
    name = best.condition.strategy
    way = f"{words} (--strategy {name})" if (words := strategy_words(name)) else f"use --strategy {name}"
    where = at_length(best.condition) if best.condition.length else at_baseline(results, best.condition)
    if advice.reach and best.condition.task != advice.reach.condition.task:
        where = f"{where} on {subject(results, best.condition)}"
    spots = places(best.condition.layout)
    if layouts > 1:
        size = f"{points(gain)} points on average over the {layouts} layouts tried"
    else:
        size = f"{points(gain)} points (likely {points(best.low)} to {points(best.high)})"
        if len(spots) == 1:
            size = f"{size} with the answer {place_words(spots[0])}"
    loses = any(effect.is_loss and effect.condition.strategy == name for effect in advice.tried)
    ending = ", though it lost points elsewhere." if loses else "."
    opening = f"Or {way}" if advice.answer.kind == "limit" or advice.causes else f"It helps to {way}"
    return f"{opening}: {where} that gained {size}{_price(results, best)}{ending}"


def _without_a_remedy(results: Results, advice: Advice) -> str:
    if tried := list(dict.fromkeys(effect.condition.strategy for effect in advice.tried)):
        opening = f"No remedy is shown to help; {listing(tried)} {'were' if tried[1:] else 'was'} tried"
        best = max(advice.tried, key=lambda effect: effect.low)
        if best.high <= 0 or best.difference <= 0:
            return f"{opening}."
        sizes = f"{points(best.difference)} points (likely {points(best.low)} to {points(best.high)})"
        return f"{opening}. The most promising, {best.condition.strategy}, gained {sizes}."
    if cost := advice.unaffordable.get("remedies"):
        return f"No remedy was tried: where it fails, to show a gain takes about {price(cost)} beyond this budget."
    if advice.answer.kind == "limit" and not results.records.is_profiled(advice.model):
        return "`longreach profile` tries remedies."
    return ""


def _price(results: Results, effect: Effect) -> str:
    own, direct = (results.summary.of(c).scored_spending for c in (effect.condition, effect.references[0]))
    if not (own.input_tokens and direct.input_tokens):
        return ""
    return f", for {times(own.input_tokens / own.trials / (direct.input_tokens / direct.trials), 'tokens')}"
