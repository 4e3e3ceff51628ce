"""A summary of the files and questions that a run was given, and of those that it left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple


class LeftOut(NamedTuple):
    """A file, or a row of a question set, that a run does not use."""

    name: str
    reason: str


@dataclass(frozen=True)
class Inputs:
    """Sentences that describe a run's input, and the files and rows that the run left out."""

    sentences: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()

    @classmethod
    def joined(cls, parts: Iterable["Inputs"]) -> "Inputs":
        parts = list(parts)
        return cls(
            tuple(dict.fromkeys(sentence for part in parts for sentence in part.sentences)),
            tuple(dict.fromkeys(item for part in parts for item in part.left_out)),
        )

    def lines(self, most: int = 12) -> list[str]:
        """Return the summary's sentences, then one line for each of the first `most` items that were left out."""
        shown = [f"Left out {name}: {reason}." for name, reason in self.left_out[:most]]
        more = len(self.left_out) - most
        if more > 0:
            shown.append(f"Left out {more:,} more, which a run's report lists.")
        return [*self.sentences, *shown]

    def as_json(self) -> dict[str, Any]:
        return {"sentences": list(self.sentences), "left_out": [item._asdict() for item in self.left_out]}
