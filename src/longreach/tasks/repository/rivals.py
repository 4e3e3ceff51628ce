"""Choose a function's decoys so that matching the words of its description is right no more often than a guess."""

import math
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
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
        # Of two functions that fit equally well, the one that is earlier here comes first.
        self._order = np.array(seeded("ties").sample(range(len(codes)), len(codes)), int)
        self._sizes = np.log([len(code) for code in codes])
        self._sizes_in_order = self._sizes[self._order]

    def rivals(self, target: int, description: str, count: int) -> Rivals | None:
        """Return None if some way of matching words puts the target first among all functions of its size."""
        alike = self._order[abs(self._sizes_in_order - self._sizes[target]) <= math.log(_SIZE_RATIO)]
        stems, is_target = _stems(description), alike == target
        ways = self._names.cosines(stems), self._codes.cosines(stems), self._codes.shared(stems)
        scores = [way[alike] for way in ways]
        if len(alike) <= count or any(is_target[way.argmax()] for way in scores):
            return None
        ranks = np.empty((len(scores), len(alike)), np.int64)
        for rank, way in zip(ranks, scores, strict=True):
            rank[_stable_order(-way)] = np.arange(len(alike))
        by_fit, own = _stable_order(ranks.sum(axis=0)), ranks[:, is_target]

        def best(among: NDArray[np.bool_], most: int) -> list[int]:
            return list(map(int, alike[by_fit[among[by_fit]][:most]]))

        better = [best(ahead, count) for ahead in ranks < own]
        return Rivals(better, best(np.all(ranks > own, axis=0), count), best(~is_target, 3 * count))


def _stable_order(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the indices that sort the keys, with ties in order. It is several times as fast as a stable `argsort`."""
    bits = len(keys).bit_length()
    return np.sort((keys << bits) | np.arange(len(keys))) & ((1 << bits) - 1)


class _WordIndex:
    """The words, and the parts of identifiers, that each of some texts has."""

    def __init__(self, texts: Sequence[str]) -> None:
        stems, holders = list(map(_stems, texts)), defaultdict[str, list[int]](list)
        for number, own in enumerate(stems):
            for stem in own:
                holders[stem].append(number)
        self._holders = {stem: np.array(numbers) for stem, numbers in holders.items()}
        self._rarity = {stem: math.log(1 + len(texts) / len(numbers)) for stem, numbers in holders.items()}
        self._norms = np.array([math.hypot(*map(self._rarity.__getitem__, own)) or 1 for own in stems])

    def cosines(self, stems: Sequence[str]) -> NDArray[np.int64]:
        """Rate each text by TF-IDF, in millionths. That keeps the order from hanging on a machine's last digits."""
        return np.asarray(np.rint(self._sums(stems, power=2) / self._norms * 1e6), np.int64)

    def shared(self, stems: Sequence[str]) -> NDArray[np.int64]:
        """Count how many of these stems each text has."""
        return self._sums(stems, power=0).astype(np.int64)

    def _sums(self, stems: Sequence[str], power: int) -> NDArray[np.float64]:
        scores = np.zeros(len(self._norms))
        for stem in filter(self._rarity.get, stems):
            np.add.at(scores, self._holders[stem], self._rarity[stem] ** power)
        return scores


def _stems(text: str) -> list[str]:
    return sorted({_stem(word) for word in set(words_of(text)) if len(word) > 2})


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word)
