"""Leave out page numbers and running heads, but never a line that tells one page from another."""

import re
from collections import Counter, defaultdict

from longreach.sources.documents.formats.pdf.rows import PageRow

_PAGE_NUMBER = re.compile(r"(?:page |p\. ?|[-–] ?)?(\d{1,4})(?: ?[-–]| ?(?:of|/) ?\d{1,4})?", re.I)
# The fewest pages on which a pattern must hold.
_FEWEST = 3


def without_running_heads(pages: list[list[PageRow]]) -> list[list[PageRow]]:
    """Drop a top or bottom line that counts the pages, and keep only once a line that every page has in one place."""
    edges = [
        (number, row)
        for number, rows in enumerate(pages)
        if len(rows) > 1
        for row in (max(rows, key=lambda row: row.top), min(rows, key=lambda row: row.bottom))
    ]
    # A page number rises in step with the pages, and starts near 1, as the number of an invoice or a year does not.
    counting = [
        (row, int(match[1]) - number)
        for number, row in edges
        if (match := _PAGE_NUMBER.fullmatch(row.text)) and int(match[1]) <= len(pages) + 1
    ]
    offsets = Counter(offset for _, offset in counting)
    dropped = {id(row) for row, offset in counting if offsets[offset] >= _FEWEST}
    places: dict[int, list[PageRow]] = defaultdict(list)
    for _, row in edges:
        places[round(row.top)].append(row)
    for rows in places.values():
        same = len({row.text for row in rows}) == 1 and not re.search(r"[\d:|]", rows[0].text)
        if same and len(rows) >= max(_FEWEST, len(pages) / 2) and len(rows[0].cells) == 1:
            dropped.update(map(id, rows[1:]))
    return [[row for row in rows if id(row) not in dropped] for rows in pages]
