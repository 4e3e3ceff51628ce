"""Reading a decision from a cell of a question set's review column, as people write it."""

import re

_WORD = r"(?P<word>accept(?:ed)?|approved?|reject(?:ed)?)"
_BREAK = r"(?:\s*[;:,.!–—\n]|\s+-+|-+\s)\s*"
_FORMS = [
    re.compile(form, re.IGNORECASE | re.DOTALL)
    for form in (
        rf"{_WORD}(?:{_BREAK}(?P<note>.*))?",
        rf"{_WORD}\s*\((?P<note>[^()]*)\)",
        # Other words after it make a remark, as in "Accepted answer is out of date".
        rf"{_WORD}\s+(?P<note>(?:[(\[\d]|(?:as|because|by|due|for|on|since|with)\s).*)",
        r"(?P<word>rejected)[\s_-]+(?P<note>[\w-]+)",
        r"(?P<note>[^?]*[^?\s])(?:\s*[;:,.–—]|\s-+>?)\s*(?P<word>accepted|approved|rejected)\.?",
    )
]
#: These decide only where they are the whole cell, unlike "Remove the second answer".
_ALONE = {
    **dict.fromkeys(["ok", "keep", "✓", "✔", "✅"], "accepted"),
    **dict.fromkeys(["drop", "dropped", "discard", "discarded", "exclude", "excluded", "✗", "✘", "❌"], "rejected"),
    **dict.fromkeys(["delete", "deleted", "remove", "removed"], "rejected"),
}


def split_review(cell: str) -> tuple[str, str]:
    """Split a cell into its decision, "accepted" or "rejected", and the user's own note. Either may be empty."""
    if decision := _ALONE.get(cell.lower().rstrip(".!\N{VARIATION SELECTOR-16}")):
        return decision, ""
    for form in _FORMS:
        if match := form.fullmatch(cell):
            return "rejected" if match["word"].lower().startswith("reject") else "accepted", match["note"] or ""
    return "", cell
