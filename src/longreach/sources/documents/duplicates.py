"""Exact and near copies, by MinHash with one permutation (Li, Owen and Zhang 2012) and banding."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

#: Texts are copies where they share this much of their runs of 16 bytes (Jaccard), case and spacing aside.
SIMILARITY = 0.7

_BINS, _BAND = 128, 4
_EMPTY = np.iinfo(np.uint32).max
_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xFF51AFD7ED558CCD)
_IGNORED = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_TYPOGRAPHY = re.compile("[\xa0\xad\u2000-\u206f\u3000]")
_CHUNK = 1_000_000
# Boilerplate can put thousands of unlike texts in one bucket. Copies share many buckets, so little is lost.
_COMPARED = 8


def signature(text: str) -> NDArray[np.uint32]:
    """The least hash in each bin. That of a whole is the minimum of those of its parts, but for the seams."""
    plain = text.lower() if text.isascii() else _TYPOGRAPHY.sub("", text.casefold())
    content = (plain.encode().translate(None, _IGNORED) or text.encode()).ljust(16)
    least = np.full(_BINS, _EMPTY, np.uint32)
    for start in range(0, len(content) - 15, _CHUNK):
        hashes = np.frombuffer(content[start : start + _CHUNK + 15], np.uint8).astype(np.uint64)
        for step, multiplier in enumerate(_MULTIPLIERS):  # Runs of 2, 4, 8 and 16.
            hashes = hashes[: -(1 << step)] * np.uint64(multiplier) + hashes[1 << step :]
        hashes = (hashes ^ (hashes >> np.uint64(31))) * np.uint64(_MULTIPLIERS[0])
        np.minimum.at(least, (hashes >> np.uint64(57)).astype(np.intp), (hashes >> np.uint64(24)).astype(np.uint32))
    return least


class Groups:
    """Numbers from 0, joined into groups that are named by their lowest member."""

    def __init__(self, size: int) -> None:
        self._parent = list(range(size))

    def of(self, member: int) -> int:
        while (parent := self._parent[member]) != member:
            self._parent[member] = member = self._parent[parent]
        return member

    def join(self, members: Iterable[int]) -> None:
        roots = {self.of(member) for member in members}
        lowest = min(roots)
        for root in roots:
            self._parent[root] = lowest


def group_copies(signatures: NDArray[np.uint32]) -> Groups:
    groups = Groups(len(signatures))
    for first in range(0, _BINS, _BAND):
        bands = signatures[:, first : first + _BAND]
        buckets: dict[bytes, list[int]] = defaultdict(list)
        for number in np.flatnonzero((bands != _EMPTY).any(axis=1)).tolist():
            bucket = buckets[bands[number].tobytes()]
            for other in bucket[-_COMPARED:]:
                if groups.of(other) == groups.of(number) or _alike(signatures[other], signatures[number]):
                    groups.join((other, number))
                    break
            else:
                bucket.append(number)
    return groups


def _alike(one: NDArray[np.uint32], other: NDArray[np.uint32]) -> bool:
    used = np.count_nonzero(np.minimum(one, other) != _EMPTY)
    return bool(used - np.count_nonzero(one != other) >= SIMILARITY * used)
