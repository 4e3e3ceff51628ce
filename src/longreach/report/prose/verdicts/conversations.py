"""The verdict on conversations, in plain words that claim only what the intervals support."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from longreach.analysis.compaction import FEWEST_FACTS, Retention, beaten_by
from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.report.data.conversations import ConversationProfile
from longreach.report.data.results import Results
from longreach.report.data.verdict import Verdict
from longreach.report.prose.phrases import listing, sentence
from longreach.report.prose.reaches import certainty, weakest_first
from longreach.report.prose.verdicts.lengths import caveats, go_on, in_short, scores_sentence, why_withheld
from longreach.store.conversations import Agent
from longreach.strategies.base import OWN_FUNCTION

_ABILITIES = {
    "chat-recall": "earlier facts",
    "chat-latest": "changed values",
    "chat-rule": "early rules",
    "chat-tool": "tool calls",
    "chat-qa": "answers about your logs",
}
_WAYS = {
    "tail": "Keeping only the newest turns",
    "clear-results": "Clearing old tool results",
    "summary": "Summarising the history",
    "summary-tail": "A summary with the newest turns",
    "rolling-summary": "A summary of summaries",
    "repeat-rules": "Repeating the rules after the newest turns",
}
# Claude Code compacts about this far below its setting, and takes no setting under the least.
_CLAUDE_MARGIN, _CLAUDE_LEAST = 33_000, 100_000
# A difference in the system prompt and tools that is smaller than this share of the threshold is within rounding.
_NEGLIGIBLE = 0.03


def conversation_verdict(results: Results, model: str, profile: ConversationProfile) -> Verdict:
    """The threshold is the weakest task's reach, in the tokens that the user's agent counts."""
    weakest, *_ = reaches = weakest_first(profile.reaches)
    tested = "your logs" if profile.agent else "generated conversations"
    each = [f"{_named([r.condition.task]).capitalize()}: {in_short(results, r)}" for r in reaches]
    if weakest.state == "withheld":
        why, action = why_withheld(results, weakest)
        return Verdict(model, tested, "No length for compacting can be advised yet.", "", why, action, weakest, each)
    measured = [reach for reach in reaches if reach.state != "withheld"]
    if len(measured) < len(reaches):
        tested += f", for {_named([reach.condition.task for reach in measured])} only"
    # Every task must hold for a length to be safe, and one that fails is enough to make it unsafe.
    reach = replace(
        weakest,
        low=min(other.low or 0 for other in measured),
        low_shown=all(other.low_shown for other in measured),
        high=min((other.high for other in measured if other.high), default=None),
        longest=weakest.longest if weakest.dip else min(other.longest or 0 for other in measured),
    )
    falls = reach.estimate.tokens if reach.estimate else reach.high
    reach, shift = _as_counted(reach, profile.agent, falls or reach.longest or 0)
    compactions, *others = _compactions(profile)
    details = [*others, *_counting(profile.agent, shift), *each, *caveats(results, weakest)]
    sure = sentence("the limit is " * bool(reach.estimate) + certainty(reach))
    scores = scores_sentence(results, weakest, weakest.high or weakest.dip or weakest.longest)
    scores = f"On {_named([weakest.condition.task])}, {scores[:1].lower()}{scores[1:]}"
    if not falls:
        answer = f"No need to compact was {'shown' if reach.dip else 'seen'} up to {format_tokens(reach.longest or 0)}"
        action = go_on(results, weakest)
        return Verdict(model, tested, f"{answer} tokens.", sure, scores, action, reach, [compactions, *details])
    tokens = reach.estimate.tokens if reach.estimate else reach.high or 0
    answer = f"Compact {'at about' if reach.estimate else 'before'} {format_tokens(tokens)} tokens."
    first = f"{_named(profile.first).capitalize()} go first." if profile.first else "No one thing is shown to go first."
    setting = _setting(profile.agent, tokens, results.windows.get(model)) if profile.agent else None
    action = " ".join(filter(None, [setting, compactions]))
    return Verdict(model, tested, answer, sure, f"{first} {scores}", action, reach, details)


def _as_counted(reach: Reach, agent: Agent | None, tokens: int) -> tuple[Reach, int]:
    """Move a reach by the tokens of system prompt and tools that the agent sends beyond those sent here."""
    shift = agent.recorded - agent.sent if agent and agent.recorded is not None else 0
    if abs(shift) <= _NEGLIGIBLE * tokens:
        return reach, 0

    def moved(lengths: object, *names: str) -> dict[str, Any]:
        return {name: _rounded(length + shift) for name in names if (length := getattr(lengths, name))}

    likely = reach.estimate and replace(reach.estimate, **moved(reach.estimate, "tokens", "low", "high"))
    return replace(reach, estimate=likely, **moved(reach, "tokens", "low", "high", "longest", "dip")), shift


def _counting(agent: Agent | None, shift: int) -> Iterator[str]:
    if agent and shift:
        yield (
            "The first figures are in the tokens that your agent counts. Its system prompt and tools take about "
            f"{format_tokens(_rounded(agent.recorded or 0))}, by the usage in its logs, and those sent here took "
            f"{format_tokens(_rounded(agent.sent))}; all other lengths are as sent."
        )
    elif agent and agent.recorded is None:
        yield (
            f"The lengths include {format_tokens(_rounded(agent.sent))} tokens of system prompt and tools. The logs "
            f"of {agent.format} record no usage, so add whatever more your agent sends."
        )


def _compactions(profile: ConversationProfile) -> list[str]:
    """Return a sentence on the best way to compact, and then those on the others."""
    if not profile.length:
        return ["The budget ran out before ways to compact could be compared; raise --budget."]
    usable = [retention for retention in profile.retentions if len(retention.outcomes) >= FEWEST_FACTS]
    where = f"{format_tokens(profile.length)} tokens"
    unscored = [
        f"{_way(retention)} is not compared: {retention.unscored} of its trials got no score."
        for retention in profile.retentions
        if retention not in usable and retention.unscored
    ]
    if not usable:
        few = f"Ways to compact cannot be compared: at {where} the model gives too few facts even without them."
        return unscored or [few]
    best, *others = usable
    beaten = [_short_name(_way(other)) for other in beaten_by(best, others)]
    lead = f"{_way(best)} is shown to keep more than {listing(beaten)}." if beaten else ""
    if others and len(beaten) < len(others):
        lead += " Its lead over the others could be luck." if beaten else "No way is shown to keep more than another."
    method = f"Ways to compact were compared at {where}, on the facts that the model gives from the whole history."
    return [*map(_retention, usable), *unscored, f"{method} {lead}".strip()]


def _setting(agent: Agent, tokens: int, window: int | None) -> str | None:
    if agent.format == "Claude Code":
        if tokens + _CLAUDE_MARGIN < _CLAUDE_LEAST:
            return (
                f"Claude Code's autoCompactWindow cannot be set under {_CLAUDE_LEAST}, so use /compact at that point."
            )
        return f"In Claude Code, set autoCompactWindow to {tokens + _CLAUDE_MARGIN}; it compacts about 33k below that."
    if agent.format == "Codex":
        return f"In Codex, set model_auto_compact_token_limit = {tokens}."
    if agent.format == "pi":
        amount = window - tokens if window and window > tokens else f"the model's window less {tokens}"
        return f"In pi, set compaction.reserveTokens to {amount}."
    return None


def _retention(retention: Retention) -> str:
    kept, lost = retention.kept, retention.mostly_lost()
    share = f"{kept.value:.0%} of {kept.n} facts (likely {kept.low:.0%} to {kept.high:.0%})"
    loses = f", and mostly loses {lost} (it keeps {' of '.join(map(str, retention.kinds[lost]))})" if lost else ""
    dollars = f", or ${retention.dollars:.2g}" if retention.dollars else ""
    price = f"Compacting and replying take {retention.tokens:.2g} times the whole history's tokens{dollars}"
    price += ", beside the compactor's own calls." if OWN_FUNCTION.fullmatch(retention.strategy) else "."
    unscored = f" Another {retention.unscored} trials got no score." if retention.unscored else ""
    return f"{_way(retention)} keeps {share} in {retention.size:.0%} of the tokens{loses}. {price}{unscored}"


def _way(retention: Retention) -> str:
    name = retention.strategy.partition(":")[0]
    if OWN_FUNCTION.fullmatch(retention.strategy):
        return f"Your compactor ({retention.strategy})"
    return f"{_WAYS[name]} ({name})" if name in _WAYS else retention.strategy


def _short_name(text: str) -> str:
    """Shorten the name of a way to compact for a list."""
    return text.rpartition(" (")[2].removesuffix(")")


def _named(tasks: Sequence[str]) -> str:
    return listing(_ABILITIES[task] for task in tasks)


def _rounded(tokens: int) -> int:
    return int(float(f"{tokens:.2g}"))
