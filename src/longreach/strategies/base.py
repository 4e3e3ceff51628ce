"""What every strategy is: a generator that sees a question and passages, and returns one answer."""

import random
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, TypeVar

from longreach.core.calls import Reply, Request, Steps
from longreach.core.registry import Registry
from longreach.core.validation import Strict


class Inquiry(Protocol):
    """All that a strategy may know. Neither the gold nor the place of the evidence is in it."""

    @property
    def question(self) -> str: ...

    @property
    def passages(self) -> Sequence[str]:
        """The context in order: whole documents, or stretches of running text."""

    @property
    def documents(self) -> Sequence[str]:
        """The context in order, with each document whole. Running text is one document."""

    @property
    def room(self) -> int | None:
        """Tokens of passages that fit in one call; None where the window is unknown."""

    @property
    def rng(self) -> random.Random:
        """Seeded by the problem, so that a resumed trial makes the same requests."""

    def heading(self, passage: str) -> str:
        """The line that names a passage's source, with which the passage starts. Empty where it has none."""

    def count(self, text: str) -> int:
        """Tokens in a text, as the model counts them."""

    def request(self, passages: Sequence[str] | None = None, *, question_first: bool = False) -> Request:
        """The task's own prompt over these passages (any strings), or over the context as it stands."""

    def instruct(self, template: str, passages: Sequence[str] | None = None, *, max_tokens: int) -> Request:
        """A prompt in the strategy's own words; `template` holds `{context}` and `{question}`."""

    def read(self, reply: Reply) -> str | None:
        """The answer that the task reads in a reply."""


@dataclass(frozen=True)
class Outcome:
    #: The reply to score, or one whose `failure` says why there is none.
    reply: Reply
    #: The replies that were voted on, if any.
    votes: tuple[Reply, ...] = ()
    #: Added to the trial's metrics, such as `confidence` and `failed_votes`.
    metrics: Mapping[str, float] = field(default_factory=dict)
    #: The texts that the model was shown, where the strategy chose among them. The engine
    #: then adds the metric `retrieved`: whether all the evidence was there.
    shown: tuple[str, ...] | None = None


class Strategy(Strict):
    """A subclass's fields are its options: `medoid:5:vote=answer` sets the first field, then `vote`."""

    name: ClassVar[str]
    #: Raised when it would make other requests or choose another reply.
    version: ClassVar[int] = 1
    #: Whether it changes the order of the text, which some tasks cannot bear.
    reorders: ClassVar[bool] = False
    #: Whether it works on more text than the window holds.
    beyond_window: ClassVar[bool] = False

    @property
    def embeds(self) -> bool:
        """Whether it needs the embedder, which is then loaded before any call is paid for."""
        return False

    @abstractmethod
    def answer(self, inquiry: Inquiry) -> Steps[Outcome]: ...


strategies: Registry[type[Strategy]] = Registry("strategy", "longreach.strategies")

S = TypeVar("S", bound=type[Strategy])


def strategy(name: str) -> Callable[[S], S]:
    """Name a strategy for `--strategy`. The first line of its docstring describes it."""
    return strategies.naming(name)
