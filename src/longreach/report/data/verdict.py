"""What the report's first screen, and the end of a profile, say of one model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from longreach.analysis.reach import Reach


@dataclass(frozen=True)
class Verdict:
    """Each text is whole sentences for someone who knows none of longreach's words, and none names the model."""

    model: str
    #: What was tested, in words that can follow "Tested on", such as "your 41 questions".
    subject: str
    #: One short sentence with the number.
    answer: str
    #: How sure that number is.
    certainty: str
    why: str
    #: What to do about it.
    action: str
    #: The reach behind the number, which the first screen draws against the window.
    reach: Reach | None = None
    #: Further points, each in a line.
    details: Sequence[str] = ()

    @property
    def basis(self) -> Literal["estimate", "shown", "tried"] | None:
        """What `tokens` is: the estimate of a fall, a length that was shown to hold, or only the longest tried."""
        reach = self.reach
        if not reach or reach.state == "withheld":
            return None
        if reach.estimate or reach.high:
            return "estimate"
        return "shown" if reach.low_shown else None if reach.dip else "tried"

    @property
    def tokens(self) -> int | None:
        if not self.reach or not self.basis:
            return None
        estimate = self.reach.estimate.tokens if self.reach.estimate else self.reach.high
        return {"estimate": estimate, "shown": self.reach.low, "tried": self.reach.longest}[self.basis]

    def sentences(self) -> list[str]:
        opening = " ".join(filter(None, [self.answer, f"Tested on {self.subject}.", self.certainty]))
        return [opening, f"Why: {self.why}", f"What to do: {self.action}", *self.details]

    def as_json(self) -> dict[str, Any]:
        task = self.reach and self.reach.condition.task
        figures = {"model": self.model, "task": task, "tokens": self.tokens, "basis": self.basis}
        return figures | {"answer": self.answer, "why": self.why, "action": self.action}
