"""Which problems a search asks next, where they are drawn from a user's question set again and again."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np

from longreach.analysis.cells import Cell

#: So many baselines are asked a second time, to learn whether the model gives the same prompt the same score.
_REPEATS_TO_CHECK = 12


def next_problems(asked: Sequence[int], first: int, size: int, set_size: int | None) -> list[int]:
    """Choose `size` problem numbers from `first` on, for a length that has had the problems `asked`.

    The length gets every question once before it gets any twice. With consecutive numbers, two lengths that take
    turns could each meet only half of the questions, for ever.
    """
    if not set_size:
        return list(range(first, first + size))
    draws = Counter(number % set_size for number in asked)
    chosen: list[int] = []
    numbers = count(first)
    while len(chosen) < size:
        fewest = min(draws.values()) if len(draws) == set_size else 0
        chosen.append(next(number for number in numbers if draws[number % set_size] == fewest))
        draws[chosen[-1] % set_size] += 1
    return chosen


def baseline_wanted(baseline: Cell | None) -> Callable[[int], bool]:
    """Make a test of whether a new problem needs a baseline trial of its own.

    A repeated question has the same baseline prompt, but many models sample whatever their temperature. One lucky
    baseline would then set the question's bar too high for good, so it is reused only once repeats have all agreed.
    """
    if baseline is None or not (size := baseline.set_size):
        return lambda number: True
    scored = ~np.isnan(baseline.scores)
    questions = baseline.questions[scored].tolist()
    known, outcomes = set(questions), set(zip(questions, baseline.scores[scored].tolist(), strict=True))
    steady = len(outcomes) == len(known) and len(questions) - len(known) >= _REPEATS_TO_CHECK
    return lambda number: not steady or number % size not in known
