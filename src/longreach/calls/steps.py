"""The one loop that advances a generator of requests, for real calls and for rehearsals alike."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from longreach.core.calls import Step, Steps

T = TypeVar("T")


class Rounds(Generic[T]):
    """Iterates over what a generator asks for. Set `answer` before the next round; `result` holds its return value."""

    result: T

    def __init__(self, steps: Steps[T]) -> None:
        self._steps = steps
        self.answer: Any = None

    def __iter__(self) -> Iterator[Step]:
        while True:
            try:
                asked = self._steps.send(self.answer)
            except StopIteration as done:
                self.result = done.value
                return
            yield asked
