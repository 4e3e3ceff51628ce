"""What every strategy is: a generator that sees a question and passages, and returns one answer."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from longreach.core.calls import Reply, Steps
from longreach.core.registry import Registry
from longreach.core.validation import Strict
from longreach.prompts.as_passages import Inquiry
from longreach.prompts.corpus import Chunk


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
    #: Where a search chose those texts, its chunks, the best first.
    chunks: tuple[Chunk, ...] | None = None
    #: The time of the strategy's own work, which counts with that of its calls.
    seconds: float = 0.0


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

    @property
    def cross_encoder(self) -> str | None:
        """The cross-encoder that it needs, which is loaded likewise."""
        return None

    @property
    def reads_context(self) -> bool:
        """Whether it uses the text of the prompt that it is given, and not only a collection of its own."""
        return True

    @abstractmethod
    def answer(self, inquiry: Inquiry) -> Steps[Outcome]: ...


strategies: Registry[type[Strategy]] = Registry("strategy", "longreach.strategies")

S = TypeVar("S", bound=type[Strategy])


def strategy(name: str) -> Callable[[S], S]:
    """Name a strategy for `--strategy`. The first line of its docstring describes it."""
    return strategies.naming(name)
