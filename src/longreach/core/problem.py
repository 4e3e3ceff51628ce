"""A problem, the words around it, and the score of an answer to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from longreach.core.turns import Tool


@dataclass(frozen=True)
class Problem:
    """A question, its evidence and its gold answer. Every field is stored as JSON."""

    question: str
    #: The pieces in the order in which they stand in the prompt.
    evidence: tuple[str, ...]
    #: One answer, or several: the task's `score` decides whether any or all of them are wanted.
    gold: str | tuple[str, ...]
    #: The score that guessing earns.
    chance: float = 0.0
    #: Words with which a right reply could begin, for studies that set `prefill = true`.
    opening: str = ""
    #: Problems of one cluster (an article's questions, say) are not independent.
    cluster: str | None = None
    #: The problem's values for each name that `summary --by` takes.
    slices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: Whatever else scoring needs. A template may name its strings as `{key}`.
    data: Mapping[str, Any] = field(default_factory=dict)

    @property
    def golds(self) -> tuple[str, ...]:
        return (self.gold,) if isinstance(self.gold, str) else self.gold


@dataclass(frozen=True)
class Frame:
    """How a task asks. `template` holds `{context}` once, and `{question}`."""

    template: str = "Read the text and answer the question after it.\n\n{context}\n\nQuestion: {question}"
    system: str = ""
    max_tokens: int = 128
    #: What separates pieces of evidence that stand together with no filler around them.
    joint: str = "\n"
    #: Whether the context is a conversation. The rest of the template is then the user's last message.
    turns: bool = False
    tools: tuple[Tool, ...] = ()


@dataclass(frozen=True)
class Score:
    #: From 0 to 1.
    value: float
    #: A metric that does not apply to this reply is left out, and so stays out of the mean.
    metrics: Mapping[str, float] = field(default_factory=dict)
    #: How a wrong reply went wrong: "refusal", "wrong_pair", "near_miss", "filler" or "other".
    failure: str | None = None
    #: Why, where a judge said.
    reason: str = ""
