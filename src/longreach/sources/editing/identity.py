"""Ids that stay with the rows of a question set while the rows are edited, sorted, added and removed."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from longreach.core.errors import InputError
from longreach.core.files import replacing
from longreach.core.seeds import stable_hash
from longreach.sources.corpora import cache_folder


class Fingerprint(NamedTuple):
    """Hashes of a row's cells. An empty cell has 0."""

    question: int
    answer: int
    document: int
    quote: int
    #: The tags and the user's own columns.
    others: int
    review: int


#: What makes an old and a new row the same row, surest first. Equal rows are paired in their order.
_SAME: tuple[Callable[[Fingerprint], Hashable], ...] = (
    lambda row: row,
    lambda row: row._replace(review=0),
    lambda row: (row.question, row.answer, row.document),
    lambda row: (row.question, row.document),
)
#: What shows a row under another wording, where it fits just one old and one new row.
_REWORDED: tuple[Callable[[Fingerprint], Hashable], ...] = (
    lambda row: (row.answer, row.document, row.quote, row.others),
    lambda row: row.quote and (row.document, row.quote, row.others),
    lambda row: row.question,
)


class RowIds:
    """The ids of a file's rows. They are kept in the cache, so that they also hold after a restart."""

    def __init__(self, path: Path) -> None:
        self._file = cache_folder("review") / f"{stable_hash(str(path.resolve())):x}-rows.json"
        self._known: dict[str, Fingerprint] = {}
        with suppress(OSError, ValueError, TypeError):
            self._known = {name: Fingerprint(*row) for name, row in json.loads(self._file.read_bytes())}

    def follow(self, rows: Sequence[Fingerprint], edited: str | None = None) -> list[str]:
        """Return the ids of the rows that the file has now. `edited` is the id of one just changed in place."""
        names = _matched(self._known, rows, edited)
        taken = set(self._known)
        for place in (place for place in range(len(rows)) if place not in names):
            content = stable_hash(*rows[place]._replace(review=0))
            names[place] = next(name for number in count(1) if (name := f"{content:x}-{number}") not in taken)
            taken.add(names[place])
        self._known = {names[place]: row for place, row in enumerate(rows)}
        with suppress(OSError, InputError), replacing(self._file) as draft:
            draft.write_text(json.dumps(list(self._known.items())), encoding="utf-8")
        return list(self._known)


def _matched(known: dict[str, Fingerprint], new: Sequence[Fingerprint], edited: str | None) -> dict[int, str]:
    """Give the new rows, by their places, the ids of the old rows that they continue."""
    names, old = list(known), list(known.values())
    pairs: dict[int, int] = {}
    # Rows that stand unchanged at either end settle which of two equal rows was changed.
    for ends in (
        zip(range(len(new)), range(len(old)), strict=False),
        zip(reversed(range(len(new))), reversed(range(len(old))), strict=False),
    ):
        used = set(pairs.values())
        for now, before in ends:
            if now in pairs or before in used or (new[now] != old[before] and names[before] != edited):
                break
            pairs[now] = before
    for key in (*_SAME, *_REWORDED):
        candidates = _grouped(old, pairs.values(), key)
        for value, places in _grouped(new, pairs, key).items():
            if key in _SAME or (value and len(places) == len(candidates[value]) == 1):
                pairs.update(zip(places, candidates[value], strict=False))
    return {now: names[before] for now, before in pairs.items()}


def _grouped(
    rows: Sequence[Fingerprint], paired: Iterable[int], key: Callable[[Fingerprint], Hashable]
) -> defaultdict[Hashable, list[int]]:
    """Group the places of the rows that are not paired yet."""
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for place in sorted(set(range(len(rows))).difference(paired)):
        groups[key(rows[place])].append(place)
    return groups
