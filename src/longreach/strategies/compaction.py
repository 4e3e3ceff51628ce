"""What the strategies that shorten a conversation share. A compactor sees the history, and never the question."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, cast

from pydantic import field_validator

from longreach.core.calls import Reply, Steps, call
from longreach.core.lengths import Share, parse_length
from longreach.core.shortening import shortened
from longreach.core.text import Text
from longreach.core.turns import Message, steps_of
from longreach.prompts.as_passages import Inquiry
from longreach.prompts.as_steps import ConversationInquiry
from longreach.strategies.base import Outcome, Strategy

#: Tokens that are left free for the short turns which join a compacted history.
JOINING = 32


class History(Protocol):
    """The conversation before the question."""

    @property
    def messages(self) -> Sequence[Message]: ...

    @property
    def system(self) -> str: ...

    @property
    def window(self) -> int | None:
        """The tokens that one call may have, with its reply; None where that is unknown."""

    def tokens(self, messages: Sequence[Message]) -> int:
        """Count what these messages take in a prompt."""

    def transcript(self, messages: Sequence[Message]) -> Text:
        """Write messages as plain text, with the speakers' names."""


@dataclass(frozen=True)
class Compacted:
    messages: Sequence[Message]
    metrics: Mapping[str, float] = field(default_factory=dict)
    #: The time of any work other than calls to the model.
    seconds: float = 0.0


class Compaction(Strategy):
    """Compacts the history at its end, then asks the question. The metric `kept` is the share of tokens left."""

    beyond_window = True

    #: The most tokens of history to keep: a share of the history, or a number.
    keep: str = "33%"

    @field_validator("keep")
    @classmethod
    def _is_an_amount(cls, keep: str) -> str:
        if not parse_length(keep):
            raise ValueError("it is a share such as 33%, or tokens such as 20k")
        return keep

    @abstractmethod
    def compact(self, history: History, budget: int) -> Steps[Compacted | Reply]:
        """Return a history of at most `budget` tokens, or the failed reply that prevented one."""

    def answer(self, inquiry: Inquiry) -> Steps[Outcome]:
        history = cast(ConversationInquiry, inquiry)
        whole, keep = history.tokens(history.messages), parse_length(self.keep)
        compacted = yield from self.compact(history, int(whole * keep.fraction) if isinstance(keep, Share) else keep)
        if isinstance(compacted, Reply):
            return Outcome(compacted)
        [reply] = yield from call(history.request_after(compacted.messages))
        metrics = {**compacted.metrics, "kept": history.tokens(compacted.messages) / max(whole, 1)}
        shown = tuple(text for m in compacted.messages for text in (m.text, *(c.arguments for c in m.calls)))
        return Outcome(reply, metrics=metrics, shown=shown, seconds=compacted.seconds)


def last_steps(history: History, messages: Sequence[Message], budget: int) -> tuple[int, list[Message]]:
    """Keep the newest steps that fit, and the beginnings of the texts of the step before them.

    Returns how many messages were not kept whole, and the messages that were kept.
    """
    if history.tokens(messages) <= budget:
        return 0, list(messages)
    start, left = len(messages), budget - JOINING
    for step in reversed(steps_of(messages)):
        if (tokens := history.tokens(step)) > left:
            return start, [*fitted(history, step, left), *messages[start:]]
        start, left = start - len(step), left - tokens
    return start, list(messages)


def fitted(history: History, step: Sequence[Message], budget: int) -> list[Message]:
    """Cut a step's texts short so that it fits, or drop it where it would hardly be recognised."""
    cap = max(len(m.text) + sum(len(c.arguments) for c in m.calls) for m in step)
    while cap >= 40 and budget > 0:
        if (tokens := history.tokens(short := shortened(step, cap))) <= budget:
            return short
        cap = int(cap * min(budget / tokens, 0.95))
    return []
