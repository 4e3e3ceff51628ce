"""Which problems of a grid share a context.

Problems are taken in groups. With K layouts a group has K contexts, and the layouts rotate: in
context j, the group's problem p stands under layout (p + j) mod K. So every problem meets every
layout, and every context has evidence at all of them.
"""

from functools import lru_cache
from statistics import mean

from longreach.core.problem import Problem
from longreach.core.results import Condition
from longreach.store.shared_contexts import SharedContext
from longreach.study.setup import Setup

# Sizes are judged in characters, so that every model gets the same groups.
_CHARACTERS_PER_TOKEN = 4
#: The share of a context that the evidence under one layout may take, which is how far depths blur; and all of it.
SHARE_OF_A_LAYOUT, _SHARE_OF_ALL = 0.1, 0.5


class Rotation:
    def __init__(self, setup: Setup) -> None:
        form = setup.task.shared_form()
        assert form
        self._setup, self._form = setup, form
        self._layouts = setup.shared_layouts
        sample = [setup.problem(number) for number in range(min(setup.task.size() or 32, 32))]
        self._evidence = mean(sum(map(len, problem.evidence)) for problem in sample) / _CHARACTERS_PER_TOKEN
        self._turns = lru_cache(maxsize=64)(self._find_turns)

    def shared_context(self, condition: Condition, number: int) -> SharedContext:
        size = self._size(condition.length)
        turns = self._turns(number - number % size, size)
        turns = turns if number in turns else {number: 0}
        rotation = (self._layouts.index(condition.layout or "") - turns[number]) % len(self._layouts)
        return SharedContext(tuple(turns), condition.length, turns=tuple(turns.values()), rotation=rotation)

    def _size(self, length: int) -> int:
        """Problems to a context. It divides the largest size, so the groups of all lengths end together."""
        # More would leave too few contexts for an interval.
        most = min(max(4 * len(self._layouts), 8), 48)
        room = length * min(SHARE_OF_A_LAYOUT * len(self._layouts), _SHARE_OF_ALL) / max(self._evidence, 1)
        return max(size for size in range(1, most + 1) if most % size == 0 and (size <= room or size == 1))

    def _find_turns(self, first: int, size: int) -> dict[int, int]:
        """Problems with the same evidence take one turn. One whose evidence overlaps another's is left out."""
        by_evidence: dict[tuple[str, ...], int] = {}
        taken: list[Problem] = []
        turns = {}
        for number in range(first, min(first + size, self._setup.task.size() or first + size)):
            problem = self._setup.problem(number)
            if problem.evidence in by_evidence or all(self._form.stand_apart(problem, other) for other in taken):
                turns[number] = by_evidence.setdefault(problem.evidence, first + len(by_evidence))
                taken.append(problem)
        return turns
