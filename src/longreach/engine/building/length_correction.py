"""Corrects estimated lengths by the token counts that the server reported for earlier prompts."""

from longreach.core.results import Condition
from longreach.store.run import Store

#: In shorter prompts, the wording hides how the filler is counted.
_SHORTEST = 1_000
#: A count further than this factor from the estimate is more likely a fault than a property of the text.
_MOST_ERROR = 1.3
#: The scale changes once this many prompts have been counted since its last change, and are out by this share.
_FEWEST_COUNTS, _TOLERANCE = 3, 0.01


class LengthCorrection:
    """The scale of one model's estimates on one task and filler.

    A new scale applies only to problems that have not been started, and is stored. So a problem has the same filler
    under every strategy, and a resumed run builds the same prompts.
    """

    def __init__(self, store: Store, axes: Condition, started: int) -> None:
        """Problems below `started` may have been sent."""
        self._stored, self._started = store.manifest.length_scales(axes), started
        #: Each scale with the first problem that it applies to.
        self._steps: list[tuple[int, float]] = self._stored.get()
        self._counts: list[tuple[float, int]] = []

    def scale(self, problem: int) -> float:
        """Return the estimated tokens that make one real token."""
        return next((scale for first, scale in reversed(self._steps) if first <= problem), 1.0)

    def start(self, problem: int) -> None:
        self._started = max(self._started, problem + 1)

    def observe(self, estimated: float, reported: int) -> None:
        """Learn from a prompt that arrived whole. `estimated` is its size before any correction."""
        if reported < _SHORTEST or not 1 / _MOST_ERROR < estimated / reported < _MOST_ERROR:
            return
        self._counts.append((estimated, reported))
        scale = sum(estimate for estimate, _ in self._counts) / sum(count for _, count in self._counts)
        first = self._started
        if len(self._counts) % _FEWEST_COUNTS == 0 and abs(scale / self.scale(first) - 1) > _TOLERANCE:
            self._steps = [*(step for step in self._steps if step[0] < first), (first, round(scale, 4))]
            self._stored.set(self._steps)
