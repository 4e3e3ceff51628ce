"""Choose a function's decoys so that matching the words of its description is right no more often than a guess."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from longreach.core.seeds import seeded
from longreach.tasks.repository.planting import words_of

# A decoy is at most this many times as long, or as short, as its target.
_SIZE_RATIO = 3


class Rivals(NamedTuple):
    """The numbers of some functions of about the target's size, the best fit for its description first."""

    #: For each way of matching words, some functions that fit at least as well as the target.
    better: list[list[int]]
    #: The functions that come after the target in every way, and those that fit best of all.
    worse: list[int]
    best: list[int]

    def decoys(self, rng: random.Random, count: int) -> list[int]:
        """In one draw of `count + 1` the target fits best. In the others a decoy beats it in each way."""
        chosen: list[int] = []
        if rng.randrange(count + 1) == 0:
            chosen = self.worse
        else:
            for better in rng.sample(self.better, len(self.better)):
                chosen += [] if set(chosen) & set(better) else [rng.choice(better)]
        return list(dict.fromkeys(chosen + rng.sample(self.best, len(self.best))))[:count]


class RivalFinder:
    def __init__(self, names: Sequence[str], codes: Sequence[str]) -> None:
        self._names, self._codes = _WordIndex(names), _WordIndex(codes)
        self._sizes = np.log([len(code) for code in codes])
        # Of two functions that fit equally well, the one that is earlier here comes first.
        self._order = np.array(seeded("ties").sample(range(len(codes)), len(codes)))

    def rivals(self, target: int, description: str, count: int) -> Rivals | None:
        """Return None if some way of matching words puts the target first among all functions of its size."""
        alike = self._order[abs(self._sizes[self._order] - self._sizes[target]) <= math.log(_SIZE_RATIO)]
        ways = self._names.cosines(description), self._codes.cosines(description), self._codes.shared(description)
        ranks = np.array([(-scores[alike]).argsort(kind="stable").argsort() for scores in ways])
        by_fit = ranks.sum(axis=0).argsort(kind="stable")
        alike, ranks = alike[by_fit], ranks[:, by_fit]
        own = ranks[:, alike == target]
        if len(alike) <= count or not own.all():
            return None
        better = [alike[ahead][:count].tolist() for ahead in ranks < own]
        worse, best = alike[(ranks > own).all(axis=0)][:count], alike[alike != target][: 3 * count]
        return Rivals(better, worse.tolist(), best.tolist())


class _WordIndex:
    """The words, and the parts of identifiers, that each of some texts has."""

    def __init__(self, texts: Sequence[str]) -> None:
        stems = list(map(_stems, texts))
        self._rarity = {stem: math.log(1 + len(texts) / n) for stem, n in Counter(chain(*stems)).items()}
        self._norms = np.array([math.hypot(*map(self._rarity.__getitem__, own)) or 1 for own in stems])
        self._holders: dict[str, list[int]] = defaultdict(list)
        for number, own in enumerate(stems):
            for stem in own:
                self._holders[stem].append(number)

    def cosines(self, query: str) -> NDArray[np.float64]:
        """Rate each text by TF-IDF. The rounding keeps the order from hanging on a machine's last digits."""
        cosines: NDArray[np.float64] = self.shared(query, power=2) / self._norms
        return cosines.round(6)

    def shared(self, query: str, power: int = 0) -> NDArray[np.float64]:
        scores = np.zeros(len(self._norms))
        for stem in filter(self._rarity.get, _stems(query)):
            scores[self._holders[stem]] += self._rarity[stem] ** power
        return scores


def _stems(text: str) -> list[str]:
    return sorted({re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word) for word in words_of(text) if len(word) > 2})
