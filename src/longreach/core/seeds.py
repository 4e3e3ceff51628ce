"""Randomness that depends on the seed and the problem's number alone, on every machine."""

import hashlib
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

Split: TypeAlias = Literal["test", "train"]

# With fewer possible problems than this, no third is set aside for training: too few would be left to test.
SMALLEST_SPLIT = 100
# With more possible problems than this, draws never collide in practice, so earlier ones are not remembered.
_VAST = 2**64


def stable_hash(*parts: object) -> int:
    """Return a 64-bit hash of strings and numbers that, unlike `hash`, is the same in every process."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest())


def seeded(*parts: object) -> random.Random:
    return random.Random(stable_hash(*parts))


@dataclass(frozen=True)
class Draw:
    """The source of randomness for one problem."""

    seed: int
    index: int
    split: Split = "test"

    def rng(self, *labels: object) -> random.Random:
        """Return a random generator seeded by this problem and the labels; other labels give an independent one."""
        return seeded(self.seed, self.index, self.split, *labels)

    def distinct(self, size: int) -> int:
        """Return a random number below `size` that no other problem gets until all have been used.

        A fixed third of the numbers is kept for training, whatever the seed, so a task that makes
        its problem from this number is never tested on a training problem.
        """
        if size > _VAST:
            return next(_draws(self.rng("distinct", size), size, self.split))
        drawn, source = _sequence(self.seed, size, self.split)
        while len(drawn) <= self.index:
            drawn.append(next(source))
        return drawn[self.index]


def _belongs(value: int, size: int, split: Split) -> bool:
    return size < SMALLEST_SPLIT or (stable_hash(hex(size), hex(value)) % 3 == 0) == (split == "train")


def _draws(rng: random.Random, size: int, split: Split) -> Iterator[int]:
    while size <= 20_000:
        values = [value for value in range(size) if _belongs(value, size, split)]
        rng.shuffle(values)
        yield from values
    seen: set[int] = set()
    while True:
        if len(seen) > size // 4:
            seen.clear()
        value = rng.randrange(size)
        if value not in seen and _belongs(value, size, split):
            seen.add(value)
            yield value


@lru_cache(maxsize=64)
def _sequence(seed: int, size: int, split: Split) -> tuple[list[int], Iterator[int]]:
    return [], _draws(seeded(seed, size, split), size, split)
