"""Find copies. MinHash with one permutation (Li, Owen and Zhang 2012) and banding finds the texts that are similar,
and a comparison of their words decides whether they say the same."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from longreach.sources.documents.phrases import Phrases

#: Texts may be copies only where they share this much of their runs of 16 bytes (Jaccard), case and spacing aside.
SIMILARITY = 0.7

_BINS, _BAND = 128, 4
_EMPTY = np.iinfo(np.uint32).max
_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xFF51AFD7ED558CCD)
_IGNORED = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_TYPOGRAPHY = re.compile("[\xa0\xad\u2000-\u206f\u3000]")
_CHUNK = 1_000_000
# Boilerplate can put thousands of unlike texts in one bucket. Copies share many buckets, so little is lost.
_COMPARED = 8
# The words of a text are compared with those of this many others at most: the most similar.
_READ = 2


def signature(text: str) -> NDArray[np.uint32]:
    """Return the least hash in each bin. A file's signature is about the minimum of its sections' signatures."""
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


def group_copies(texts: Sequence[Sequence[str]], signatures: NDArray[np.uint32]) -> Groups:
    """Group each text, given as its sections, with the earlier text that it repeats.

    A text is compared only with texts that repeat no other, so a chain of small changes does not join unlike texts.
    """
    groups = Groups(len(texts))
    phrases = lru_cache(2 * _READ)(lambda number: Phrases("\n".join(texts[number])))
    exact: dict[tuple[str, ...], int] = {}
    # With thousands of similar texts the buckets forget the early ones, which equal signatures still find.
    equal: dict[int, int] = {}
    buckets: list[dict[int, tuple[int, ...]]] = [{} for _ in range(_BINS // _BAND)]
    for number, own in enumerate(signatures):
        if (first := exact.setdefault(tuple(texts[number]), number)) != number:
            groups.join((first, number))
            continue
        bands = own.reshape(-1, _BAND).astype(np.uint64)
        used = np.flatnonzero((bands != _EMPTY).any(axis=1))
        keys = list(zip(used.tolist(), (bands[used] @ np.array(_MULTIPLIERS, np.uint64)).tolist(), strict=True))
        met = {other for band, key in keys for other in buckets[band].get(key, ())}
        met |= {equal.setdefault(hash(own.tobytes()), number)}
        for other in _most_similar(own, signatures, sorted(met - {number})):
            if phrases(number).same_as(phrases(other)):
                groups.join((other, number))
                break
        else:
            for band, key in keys:
                buckets[band][key] = (*buckets[band].get(key, ())[1 - _COMPARED :], number)
    return groups


def _most_similar(own: NDArray[np.uint32], signatures: NDArray[np.uint32], others: list[int]) -> list[int]:
    if not others:
        return []
    theirs = signatures[others]
    similarity = 1 - (theirs != own).sum(axis=1) / (np.minimum(theirs, own) != _EMPTY).sum(axis=1)
    return [others[at] for at in np.argsort(-similarity, kind="stable")[:_READ] if similarity[at] >= SIMILARITY]
