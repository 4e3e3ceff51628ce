"""Interfaces through which the lower layers use tokenizers and progress bars."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias


class TokenCounter(Protocol):
    def count(self, texts: Sequence[str]) -> Sequence[float]:
        """Count the tokens in each text, adding no start markers and reading special tokens as plain text.

        Only an estimating counter returns fractions.
        """


#: A progress callback, called with a label, the number of steps done and the total.
Progress: TypeAlias = Callable[[str, int, int], None]


def no_progress(label: str, done: int, total: int) -> None:
    """Ignore a progress report."""
