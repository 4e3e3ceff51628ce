"""The one interface through which a problem, or several, becomes a prompt."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from longreach.prompts.beginnings import cut_short
from longreach.prompts.build import Builder, Prompt
from longreach.prompts.wording import Wording


class Placement(NamedTuple):
    """How long a prompt is to be, and where its evidence is to stand."""

    length: int
    #: For each piece of evidence, the share of the filler that comes before it.
    depths: Sequence[float] = ()
    #: Whether the depths were asked for. Those that were drawn at random may shift to keep a document whole.
    fixed: bool = True
    #: Whether `length` counts the filler alone, and not the whole prompt.
    count_filler: bool = False


@dataclass(frozen=True)
class Context(ABC):
    """The evidence of one problem or of several, with the text that can stand around it.

    It knows no model and no length, so one context gives the baseline and every longer prompt.
    """

    pieces: Sequence[str]
    #: Whether the pieces have their order from their documents, and cannot be put in another.
    keeps_order: ClassVar[bool] = False
    #: What stands after a text that stops early.
    break_mark: ClassVar[str] = ""

    @abstractmethod
    def alone(self, builder: Builder, wording: Wording, aside: str = "") -> Prompt:
        """Build the baseline: the evidence with no filler, after the sentence `aside` if there is one."""

    @abstractmethod
    def at(self, builder: Builder, wording: Wording, placement: Placement) -> Prompt:
        """Build a prompt of at most the length, and within 1% or 32 tokens of it.

        Raises `TooShort` if the evidence does not fit, and `TooLittleFiller` if the text runs out.
        """

    def beginning(self, builder: Builder, whole: Prompt, placement: Placement, length: int) -> Prompt:
        """Build a shorter prompt that starts as `whole` does, which `at` built. It has the pieces that lie in it."""
        return cut_short(builder, whole, length, self.break_mark)
