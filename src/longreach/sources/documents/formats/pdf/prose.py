"""Write a page's rows as text, with each paragraph on one line."""

import re
import statistics
from collections import Counter
from itertools import pairwise

from longreach.sources.documents.formats.pdf.characters import TextRun
from longreach.sources.documents.formats.pdf.fragments import MARKER
from longreach.sources.documents.formats.pdf.rows import LINE_END_HYPHEN, PageRow, run_on
from longreach.sources.documents.formats.pdf.tables import as_line_if_justified, block_text, blocks

_SENTENCE_ENDS = (".", "?", "!", "。", "”", "؟")
_BROKEN_WORD = re.compile(rf"\b(\w*){LINE_END_HYPHEN}(?=(\w*))")
# In characters: a shorter line is not taken for a full one, unless what follows is plainly the rest of its sentence.
_FULL_LINE = 45
# And a shorter line than this is an entry of a list or a form, whatever follows.
_SHORTEST_LINE = 20


def page_text(rows: list[PageRow]) -> str:
    found = list(map(as_line_if_justified, blocks(rows)))
    lines = [block[0].first if len(block[0].cells) == 1 else None for block in found]
    steps = [(a.baseline - b.baseline) / a.size for a, b in pairwise(lines) if a and b and len(a.text) > _FULL_LINE]
    steps = [step for step in steps if 0.8 < step < 2.6]
    leading = statistics.median_low(steps) if len(steps) > 3 else 1.4
    pieces = []
    for number, (block, line, following) in enumerate(zip(found, lines, [*lines[1:], None], strict=False)):
        if line and following:
            near = [other for other in lines[max(number - 3, 0) : number + 4] if other and other.left < line.right]
            pieces.append(_ended(line, following, max((other.right for other in near), default=line.right), leading))
        else:
            pieces.append((line.text if line else block_text(block)) + "\n\n")
    return "".join(pieces).strip()


def _ended(line: TextRun, following: TextRun, margin: float, leading: float) -> str:
    """Return a line with what parts it from the next: a space in a paragraph, or else one or two line ends."""
    text, word = line.text, following.text.partition(" ")[0]
    step = (line.baseline - following.baseline) / line.size
    finished, item = text.endswith(_SENTENCE_ENDS), MARKER.fullmatch(word) and word != following.text
    if not item and line.upright and following.upright and abs(line.size - following.size) < 0.15 * line.size:
        broken = text.endswith(("-", "‐", "\xad")) and text[-2:-1].isalnum()
        next_column = step < 0 and following.left > line.left
        if (
            (0.5 < step < 2.6 or next_column)
            and not finished
            and word[:1].islower()
            and (len(text) > _SHORTEST_LINE or broken)
        ):
            return run_on(text)
        wide = not text[-1:].isascii() and run_on(text) == text  # A script without spaces.
        word_width = (following.right - following.left) * (1 if wide else len(word) + 1) / len(following.text)
        full = line.right + word_width > margin - line.size and len(text) > _FULL_LINE / (3 if wide else 1)
        if (
            0.5 < step < 1.2 * leading
            and (full or broken)
            and not (finished and following.left > line.left + line.size)
        ):
            return run_on(text)
    return text + ("\n" if 0 <= step < 1.2 * leading and not finished else "\n\n")


def mend_hyphens(pages: list[str]) -> list[str]:
    """Keep or drop each hyphen that ended a line, going by how the document spells that word elsewhere."""
    text = "\n".join(pages).lower()
    if not (breaks := _BROKEN_WORD.findall(text) if LINE_END_HYPHEN in text else []):
        return pages
    whole = re.sub(rf"\b\w*{LINE_END_HYPHEN}\w*", " ", text)
    words, compounds = set(re.findall(r"\w+", whole)), set(re.findall(r"\b(\w+)-(?=(\w+))", whole))

    def spelling(start: str, end: str) -> str | None:
        return "-" if (start, end) in compounds else "" if start + end in words else None

    # Browsers and most word processors break a line only at a hyphen that is there already.
    habit = Counter(spelling(*halves) for halves in breaks)

    def mended(match: re.Match[str]) -> str:
        start, end = match[1].lower(), match[2].lower()
        if (joint := spelling(start, end)) is None:
            syllables = match[1][-1:].islower() and match[2][:1].islower()
            two_words = start in words and end in words and min(len(start), len(end)) > 2
            joint = "" if syllables and not two_words and habit[""] >= habit["-"] / 2 else "-"
        return match[1] + joint

    return [_BROKEN_WORD.sub(mended, page) if LINE_END_HYPHEN in page else page for page in pages]
