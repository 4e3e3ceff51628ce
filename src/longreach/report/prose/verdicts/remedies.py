"""The remedy to advise, in plain words."""

from longreach.analysis.effects import Effect
from longreach.analysis.reach import Reach
from longreach.report.data.results import Results
from longreach.report.prose.glossary import strategy_words
from longreach.report.prose.phrases import at_length, listing, points
from longreach.report.prose.verdicts.subjects import is_own, subject


def remedy_sentence(results: Results, reach: Reach) -> str:
    """Name the strategy with the surest gain, on the reach's own task if one helps there. Empty if none was tried."""
    model, task, own = reach.condition.model, reach.condition.task, is_own(results, reach.condition.baseline)
    effects = [e for e in results.summary.effects if (e.kind, e.condition.model) == ("strategy", model)]
    effects = [effect for effect in effects if is_own(results, effect.condition) == own]
    if not (gains := [effect for effect in effects if effect.is_gain]):
        tried = dict.fromkeys(effect.condition.strategy for effect in effects)
        return (
            f"No remedy is shown to help; {listing(tried)} {'was' if len(tried) == 1 else 'were'} tried."
            if tried
            else ""
        )
    best = max(gains, key=lambda effect: (effect.condition.task == task, effect.low))
    name = best.condition.strategy
    remedy = f"{words} (--strategy {name})" if (words := strategy_words(name)) else f"use --strategy {name}"
    where = at_length(best.condition).replace("with no filler", "in a short prompt")
    where += f" on {subject(results, best.condition)}" * (best.condition.task != task)
    losses = any(effect.is_loss and effect.condition.strategy == name for effect in effects)
    return (
        f"Or {remedy}: {where} that won back {points(best.difference)} points{_price(results, best)}"
        f"{', though it lost points elsewhere' * losses}."
    )


def _price(results: Results, effect: Effect) -> str:
    own, direct = (results.summary.of(c).scored_spending for c in (effect.condition, effect.references[0]))
    if not (own.input_tokens and direct.input_tokens):
        return ""
    ratio = own.input_tokens / own.trials / (direct.input_tokens / direct.trials)
    if ratio < 0.95:
        return f", for {max(ratio, 0.01):.0%} of the tokens"
    return ", for the same tokens" if ratio < 1.05 else f", for {float(f'{ratio:.2g}'):g} times the tokens"
