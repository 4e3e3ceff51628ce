"""The keys and values of all sequences, in one tensor a layer, so that sequences that start alike hold one copy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

#: A start is borrowed in multiples of this many tokens, and its rest is copied. Prompts that part within a few tokens
#: of each other then borrow the same slots, and are attended to together.
PAGE = 64


class Extent(NamedTuple):
    """Consecutive slots of the pool."""

    start: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size


@dataclass(eq=False)
class CachedSequence:
    """A prompt and its reply. The first tokens are in slots that other sequences wrote, and the rest in its own."""

    #: With room for the whole reply.
    tokens: NDArray[np.int64]
    #: How many of the tokens have their keys and values in the pool.
    known: int = 0
    borrowed: list[Extent] = field(default_factory=list)
    own: Extent = field(default_factory=lambda: Extent(0, 0))

    def extents(self, count: int) -> list[Extent]:
        """Return the slots of the first `count` tokens."""
        found = []
        for start, size in (*self.borrowed, self.own):
            if count > 0:
                found.append(Extent(start, min(size, count)))
            count -= size
        return found

    def slots(self, first: int, end: int) -> NDArray[np.int64]:
        """Return the slot of each token from `first` up to `end`."""
        parts = [np.zeros(0, np.int64)]
        for extent in self.extents(end):
            parts.append(np.arange(extent.start + max(first, 0), extent.end))
            first -= extent.size
        return np.concatenate(parts)


class Pool:
    """Slots are handed out in order, and those that nobody needs any more are won back by `repack`."""

    def __init__(self) -> None:
        self.capacity = self._used = 0
        self._layers: dict[int, Any] = {}

    @property
    def free(self) -> int:
        return self.capacity - self._used

    def layer(self, number: int, like: Any) -> Any:
        """Return a layer's tensor: (keys or values, slots, heads, width)."""
        if number not in self._layers:
            self._layers[number] = _empty(like, self.capacity)
        return self._layers[number]

    def place(self, sequence: CachedSequence, donor: CachedSequence | None, count: int) -> None:
        """Give a new sequence its slots, with the keys and values of the donor's first `count` tokens."""
        lent = count - count % PAGE
        sequence.borrowed = donor.extents(lent) if donor else []
        sequence.own, sequence.known = Extent(self._used, len(sequence.tokens) - lent), count
        self._used = sequence.own.end
        if donor and count > lent:
            # Extents begin at multiples of a page, so the rest lies within the last one.
            end, start = donor.extents(count)[-1].end, sequence.own.start
            for stored in self._layers.values():
                stored[:, start : start + count - lent] = stored[:, end - (count - lent) : end]

    def repack(self, sequences: Sequence[CachedSequence], capacity: int) -> None:
        """Move the slots of these sequences to the start of new tensors, one layer at a time, and drop all others."""
        kept = slots_of(sequences)
        starts = np.cumsum([0, *(extent.size for extent in kept)]).tolist()
        old_starts = [extent.start for extent in kept]

        def moved(extent: Extent) -> Extent:
            index = int(np.searchsorted(old_starts, extent.start, side="right")) - 1
            return Extent(starts[index] + extent.start - old_starts[index], extent.size)

        for number, old in self._layers.items():
            new = _empty(old, capacity)
            for extent, start in zip(kept, starts, strict=False):
                new[:, start : start + extent.size] = old[:, extent.start : extent.end]
            self._layers[number] = new
        for sequence in sequences:
            sequence.borrowed, sequence.own = [moved(extent) for extent in sequence.borrowed], moved(sequence.own)
        self.capacity, self._used = capacity, starts[-1]


def slots_of(sequences: Iterable[CachedSequence]) -> list[Extent]:
    """Return, in order and without overlap, the slots that these sequences use."""
    merged: list[Extent] = []
    for extent in sorted({extent for sequence in sequences for extent in (*sequence.borrowed, sequence.own)}):
        if merged and extent.start <= merged[-1].end:
            merged[-1] = Extent(merged[-1].start, max(merged[-1].end, extent.end) - merged[-1].start)
        else:
            merged.append(extent)
    return merged


def size_of(sequences: Iterable[CachedSequence]) -> int:
    return sum(extent.size for extent in slots_of(sequences))


def shared_start(first: NDArray[np.int64], second: NDArray[np.int64]) -> int:
    """Count the tokens that two sequences share at their start."""
    count = min(len(first), len(second))
    differs = first[:count] != second[:count]
    return int(differs.argmax()) if differs.any() else count


def _empty(like: Any, capacity: int) -> Any:
    heads, width = like.shape[-2:]
    if like.device.type == "cuda":
        return like.new_empty(2, capacity, heads, width)
    # The other kernels read one head at a time.
    return torch.transpose(like.new_empty(2, heads, capacity, width), 1, 2)
