"""What a verdict on conversations adds: the agent's setting, and the ways to compact."""

from collections.abc import Iterator

from longreach.analysis.advice import Advice
from longreach.analysis.compaction import FEWEST_FACTS, Retention, beaten_by
from longreach.analysis.reach_answers import two_figures
from longreach.core.lengths import format_tokens
from longreach.report.data.results import Results
from longreach.report.prose.figures import percent
from longreach.report.prose.phrases import listing
from longreach.report.prose.verdicts.next_steps import price
from longreach.sources.logs.formats.base import log_formats
from longreach.strategies.naming import OWN_FUNCTION

_WAYS = {
    "tail": "Keeping only the newest turns",
    "clear-results": "Clearing old tool results",
    "summary": "Summarising the history",
    "summary-tail": "A summary with the newest turns",
    "rolling-summary": "A summary of summaries",
    "repeat-rules": "Repeating the rules after the newest turns",
}


def counting(advice: Advice) -> Iterator[str]:
    """Say how the advised length counts the system prompt and the tools."""
    if not advice.conversations or not (agent := advice.conversations.agent):
        return
    sent = format_tokens(two_figures(agent.sent))
    if advice.conversations.shift:
        yield (
            "The first figures are in the tokens that your agent counts. Its system prompt and tools take about "
            f"{format_tokens(two_figures(agent.recorded or 0))}, by the usage in its logs, and those sent here took "
            f"{sent}; all other lengths are as sent."
        )
    elif agent.recorded is None:
        yield (
            f"The lengths include {sent} tokens of system prompt and tools. The logs of {agent.format} record no "
            "usage, so add whatever more your agent sends."
        )


def setting(results: Results, advice: Advice) -> str | None:
    """Name the setting that makes the user's agent compact at the advised length."""
    agent, tokens = advice.conversations and advice.conversations.agent, advice.tokens
    if not agent or not tokens or advice.answer.kind != "limit" or agent.format not in log_formats:
        return None
    return log_formats.get(agent.format)().setting(tokens, results.windows.get(advice.model))


def comparison(advice: Advice) -> list[str]:
    """Return a sentence on the best way to compact, and then those on the others."""
    assert advice.conversations
    length, retentions = advice.conversations.length, advice.conversations.retentions
    if not length:
        cost = advice.unaffordable.get("remedies")
        needs = f": that takes about {price(cost)} beyond this budget." if cost else "."
        return [f"Ways to compact were not compared{needs}"]
    usable = [retention for retention in retentions if len(retention.outcomes) >= FEWEST_FACTS]
    where = f"{format_tokens(length)} tokens"
    unscored = [
        f"{_way(retention)} is not compared: {retention.unscored} of its trials got no score."
        for retention in retentions
        if retention not in usable and retention.unscored
    ]
    if not usable:
        few = f"Ways to compact cannot be compared: at {where} the model gives too few facts even without them."
        return unscored or [few]
    method = f"Ways to compact were compared at {where}, on the facts that the model gives from the whole history."
    return [*map(_retention, usable), *unscored, " ".join([method, *_lead(usable[0], usable[1:])])]


def _lead(best: Retention, others: list[Retention]) -> Iterator[str]:
    beaten = beaten_by(best, others)
    if beaten:
        yield f"{_way(best)} is shown to keep more than {listing(map(_name, beaten))}."
    if tied := [other for other in others if other.kept.value == best.kept.value]:
        yield f"{_way(best)} keeps as much as {listing(map(_name, tied))}, and costs no more."
    if close := [other for other in others if other not in beaten and other not in tied]:
        yield f"The lead of {_name(best)} over {listing(map(_name, close))} could be luck."


def _retention(retention: Retention) -> str:
    kept, lost = retention.kept, retention.mostly_lost()
    share = f"{kept.value:.0%} of {kept.n} facts (likely {kept.low:.0%} to {kept.high:.0%})"
    loses = f", and mostly loses {lost} (it keeps {' of '.join(map(str, retention.kinds[lost]))})" if lost else ""
    dollars = f", or ${retention.dollars:.2g}" if retention.dollars else ""
    own = ", beside the compactor's own calls" if OWN_FUNCTION.fullmatch(retention.strategy) else ""
    cost = f"Compacting and replying cost {_multiple(retention.tokens)} one full reply"
    unscored = f" Another {retention.unscored} trials got no score." if retention.unscored else ""
    size = percent(retention.size) if retention.size >= 0.01 else "under 1%"
    return f"{_way(retention)} keeps {share} in {size} of the tokens{loses}. {cost}{dollars}{own}.{unscored}"


def _multiple(ratio: float) -> str:
    if ratio < 0.95:
        return f"{max(ratio, 0.01):.0%} of"
    return "as much as" if ratio < 1.05 else f"{ratio:.1f} times as much as"


def _name(retention: Retention) -> str:
    name = retention.strategy.partition(":")[0]
    return name if name in _WAYS else retention.strategy


def _way(retention: Retention) -> str:
    if OWN_FUNCTION.fullmatch(retention.strategy):
        return f"Your compactor ({retention.strategy})"
    return f"{_WAYS[name]} ({name})" if (name := _name(retention)) in _WAYS else name
