"""The numbers of clauses and list items. A file stores only the rules by which a word processor counts them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from longreach.sources.documents.formats.notation import list_number

#: The most levels that a list has in any of the formats.
LEVELS = 10


class ListLevel(NamedTuple):
    #: The label, with `%1` for the number of the outermost level, `%2` for the next, and so on.
    pattern: str = "-"
    #: As `list_number` takes it.
    style: str = "1"
    start: int = 1
    #: The count starts again after an item of one of the first so many levels.
    restarted_by: int = LEVELS
    #: Whether the label has digits for all levels, as in "Section 2.1" under "Article II".
    all_digits: bool = False


class ListCounter:
    def __init__(self) -> None:
        self._numbers: dict[Hashable, dict[int, int]] = defaultdict(dict)

    def label(self, name: Hashable, levels: Mapping[int, ListLevel], depth: int, number: int | None = None) -> str:
        """Count the next item of the list `name`, unless it states its own `number`, and return its label."""
        numbers, own = self._numbers[name], levels.get(depth, ListLevel())
        numbers[depth] = numbers.get(depth, own.start - 1) + 1 if number is None else number
        for deeper in [at for at in numbers if at > depth and depth < levels.get(at, own).restarted_by]:
            del numbers[deeper]

        def written(place: re.Match[str]) -> str:
            level = levels.get(at := int(place[1]) - 1, ListLevel())
            return list_number(numbers.get(at, level.start), "1" if own.all_digits else level.style)

        return re.sub(r"%(10|\d)", written, own.pattern).strip()
