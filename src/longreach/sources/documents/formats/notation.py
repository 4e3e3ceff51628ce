"""How plain text shows what a document shows by its layout. Every format is written the same way."""

import re
from collections.abc import Iterable, Sequence

# These mean the same on the line as above it.
_NEVER_RAISED = re.compile(r"st|nd|rd|th|er|re|ème|e|TM|SM|[®™©°ºª*∗†‡§'’”\"′,.•·⁰¹²³⁴-⁹]+")
_END_OF_SUPERSCRIPT = "\x01"


def superscript(text: str) -> str:
    """Write raised text after a caret, so that 10⁶ is not read as 106. Pass the whole line to `close_superscripts`."""
    raised = text.strip()
    if not raised or _NEVER_RAISED.fullmatch(raised):
        return text
    marked = f"^({raised})" if " " in raised and not raised.startswith("(") else f"^{raised}"
    return text.replace(raised, marked + _END_OF_SUPERSCRIPT, 1)


def close_superscripts(text: str) -> str:
    """Put a space between each superscript and a letter or digit that directly follows it."""
    if _END_OF_SUPERSCRIPT not in text:
        return text
    return re.sub(rf"{_END_OF_SUPERSCRIPT}(?=\w)", " ", text).replace(_END_OF_SUPERSCRIPT, "")


def table_text(rows: Iterable[Sequence[str]]) -> str:
    """Write one line a row, with `|` between cells. A blank cell keeps its place, and a blank column is dropped."""
    filled = [cells for row in rows if any(cells := [" ".join(cell.split()) for cell in row])]
    columns = sorted({column for row in filled for column, cell in enumerate(row) if cell})
    lines = []
    for row in filled:
        cells = [row[column].replace("|", "\\|") if column < len(row) else "" for column in columns]
        lines.append(" | ".join(cells) if any(cells[1:]) else cells[0])
    if any(line.startswith(" |") for line in lines):
        # In Markdown a first bar marks no blank cell, so these rows are framed as Markdown frames them.
        lines = [f"| {line} |" for line in lines]
    return "\n".join(" ".join(line.split()) for line in lines)


def list_number(number: int, style: str) -> str:
    """Write an item's number in the style of HTML's `type` attribute: `1`, `a`, `A`, `i` or `I`."""
    label = ""
    if style in ("a", "A"):
        while number > 0:
            number, letter = divmod(number - 1, 26)
            label = chr(ord("a") + letter) + label
    elif style in ("i", "I") and 0 < number < 4_000:
        for (one, five, ten), digit in zip(
            map(tuple, ("m  ", "cdm", "xlc", "ivx")), map(int, f"{number:04}"), strict=True
        ):
            label += {4: one + five, 9: one + ten}.get(digit, five * (digit // 5) + one * (digit % 5))
    return (label.upper() if style.isupper() else label) or str(number)
