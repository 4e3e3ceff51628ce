"""The first sentences of a verdict: the one length to go by, and how sure it is."""

from longreach.analysis.advice import Advice
from longreach.core.lengths import format_tokens
from longreach.report.data.results import Results
from longreach.report.prose.figures import counted, percent, span
from longreach.report.prose.phrases import sentence
from longreach.report.prose.reaches import likely_range, shown
from longreach.report.prose.verdicts.coverage import at_baseline, lowest_score


def answer(advice: Advice) -> str:
    tokens, kind = format_tokens(advice.tokens or 0), advice.answer.kind
    if kind == "limit" and advice.conversations:
        return f"Compact {'at about' if advice.answer.estimate else 'well before'} {tokens} tokens."
    if kind == "limit":
        return f"Keep prompts {'under about' if advice.answer.estimate else 'well under'} {tokens} tokens."
    if kind == "no_fall" and advice.confirmed:
        return f"Length alone set no limit up to {tokens} tokens, but the model has a weakness."
    if kind == "no_fall":
        return f"No {'need to compact' if advice.conversations else 'drop in quality'} was seen up to {tokens} tokens."
    if advice.tokens:
        return f"Not settled: answers probably hold up to {tokens} tokens, and may get worse beyond."
    return f"Not settled: answers may or may not get worse by {format_tokens(advice.longest or 0)} tokens."


def certainty(advice: Advice) -> str:
    assert advice.bounds
    found, longest = advice.answer, advice.longest or 0
    if likely := likely_range(found, longest):
        belief = f"the limit is likely {likely}"
    elif found.kind == "limit":
        belief = "no shorter length was tested there, so the limit may be far lower"
    elif found.kind == "unsettled" and found.fall_probability is not None and advice.obstacle in ("budget", "samples"):
        chances = min(max(round(10 * found.fall_probability), 1), 9)
        belief = f"the chance of a fall by {format_tokens(longest)} tokens is about {chances} in 10"
    elif found.kind == "no_fall" and advice.basis != "shown":
        belief = "that is likely, not guaranteed"
    else:
        belief = ""
    bounds = shown(advice.bounds)
    return sentence("; ".join(filter(None, [belief, bounds])) or "too few trials for a guaranteed bound")


def without_a_reach(results: Results, advice: Advice) -> tuple[str, str]:
    """Return the answer and its certainty where every reach is withheld, or no length was tried."""
    if advice.reach:
        return f"No length {'for compacting ' if advice.conversations else ''}can be advised yet.", ""
    row = lowest_score(results, advice.model)
    if row.score is None:
        return "There is no score yet.", ""
    sure = f"Likely {span(row.low, row.high)}%, from {counted(row.n, 'try', 'tries')}."
    return f"It scores {percent(row.score)} {at_baseline(results, row.condition)}; no length was tested.", sure
