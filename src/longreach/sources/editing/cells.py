"""What the editors of all formats share: the values to write, and the search for a header."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from longreach.sources.limits import FileError

#: A cell's new value. Only JSON takes a list.
Value: TypeAlias = str | list[str]
#: New values by the path of their column. A path that the table lacks becomes a new column.
Changes: TypeAlias = Mapping[str, Value]

#: A number that JSON and spreadsheets both keep digit for digit.
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,8})(?:\.[0-9]{0,5}[1-9])?")


def column_places(headers: Sequence[str], changes: Changes, width: int, file: str) -> dict[str, int]:
    """Give each changed column its place, counted from 0. New columns go beyond `width`, the widest row's cells."""
    places = {name: place for place, name in enumerate(headers) if name in changes}
    for place, name in enumerate((name for name in changes if name not in places), width):
        if "." in name:
            raise nested(file, name)
        places[name] = place
    return places


def nested(file: str, path: str) -> FileError:
    return FileError(file, f"{path!r} is part of a larger value, which would change shape; edit it in the file itself")
