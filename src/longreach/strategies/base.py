"""What every strategy is: a generator that sees a question and passages, and returns one answer."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from longreach.core.calls import Reply, Steps
from longreach.core.registry import Registry
from longreach.core.validation import Strict
from longreach.prompts.as_passages import Inquiry

#: What a strategy is given, under its name in `longreach.experimental`.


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
