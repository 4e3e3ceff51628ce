"""The searches that a run holds, and how each ended."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from longreach.core.results import Condition
from longreach.store.packing import from_fields, to_fields
from longreach.store.run import Store

#: good_enough: no precision was asked for, and the estimate will do. precision: the bounds are as close as was asked.
#: ends: the longest length holds, or the shortest fails. estimate: the estimate is narrow, and the budget cannot narrow
#: the bounds. problems: a data set is used up.
SearchEnding: TypeAlias = Literal[
    "good_enough", "precision", "ends", "estimate", "budget", "problems", "unscored", "withheld"
]


@dataclass(frozen=True)
class SearchRecord:
    #: The condition along which it searches; its length is 0.
    axes: Condition
    #: None while it goes on.
    ending: SearchEnding | None = None
    #: The longest length that it may try.
    longest: int | None = None
    #: The shortest length that it found too little text for, and so did not ask.
    text_limit: int | None = None


def read_searches(store: Store) -> list[SearchRecord]:
    return from_fields(list[SearchRecord], store.manifest.searches.get())


def save_searches(store: Store, searches: list[SearchRecord]) -> None:
    """Add these searches, each in place of any along the same condition."""
    by_axes = {search.axes: search for search in [*read_searches(store), *searches]}
    store.manifest.searches.set(to_fields(list[SearchRecord], list(by_axes.values())))
