"""Join a page's runs into fragments: a fragment is a line of a paragraph, or a line of one cell of a table."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from itertools import groupby, pairwise

from longreach.sources.documents.formats.notation import close_superscripts, superscript
from longreach.sources.documents.formats.pdf.characters import UNKNOWN, TextRun
from longreach.sources.documents.formats.pdf.direction import RIGHT_TO_LEFT, reading_order

#: A cell that holds one amount, or a dash in place of one.
FIGURE = re.compile(r"[-−–(+]?[$€£¥]? ?[-−(]?(?:\.?\d[\d,.]*|[—–-]+|N/?[AM]) ?[%x]?\)? ?%?(?: ?\^\S+)?")
#: A bullet, or the number of an item or a note.
MARKER = re.compile(r"[•●○◦▪■□☐☑☒‣·*†–o-]|\^?\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-zA-Z]|[ivx]{1,5})[.)]|\^\S{1,4}|\[[ x]\]")

_NOTED_FIGURE = re.compile(rf"{FIGURE.pattern}(?: ?\(\w\))*|\*+")
_CURRENCY = re.compile(r"(?:US)?[$€£¥]\(?")
_ENDS_FIGURE = re.compile(r"\)|%|\) ?%|% ?\)")
_PRESENTATION_FORM = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")
# The widest gaps within a fragment, in ems: between runs that the file draws in turn, between others, and between two
# figures. The gutter between two columns of prose can be as narrow as the first.
_GAP_IN_TURN, _GAP_OUT_OF_TURN, _GAP_OF_FIGURES = 1.0, 0.45, 0.45
# Fragments are looked up by their baselines, in bands of this many points.
_BAND = 8


def join_runs(runs: list[TextRun]) -> list[TextRun]:
    """Return the fragments in the order in which the file draws them."""
    lines = [[run] for run in runs if not run.upright]
    bands: dict[int, list[list[TextRun]]] = defaultdict(list)
    for run in sorted((run for run in _vertical_lines_joined(runs) if run.upright), key=lambda run: run.left):
        band = int(run.baseline // _BAND)
        # The last few are enough: a band's earlier fragments end further to the left.
        near = [line for key in (band, band - 1, band + 1) for line in bands[key][-4:]]
        if any(_overprints(line[-1], run) for line in near):
            continue
        if fitting := [line for line in near if _continues(line, run)]:
            min(fitting, key=lambda line: abs(line[-1].baseline - run.baseline)).append(run)
        else:
            lines.append([run])
            bands[band].append(lines[-1])
    return _signs_attached(sorted(map(_fragment, lines), key=lambda fragment: fragment.order))


def on_one_line(one: TextRun, other: TextRun) -> bool:
    return abs(one.baseline - other.baseline) < 0.55 * max(one.size, other.size) and one.upright and other.upright


def _vertical_lines_joined(runs: list[TextRun]) -> list[TextRun]:
    """Chinese and Japanese may be written downwards, which gives a run for each character."""
    joined = runs[:1]
    for above, run in pairwise(runs):
        wide = len(run.text) == len(above.text) == 1 and unicodedata.east_asian_width(run.text) in "WF"
        if wide and abs(run.left - above.left) < run.size and 0.4 < (above.baseline - run.baseline) / run.size < 1.6:
            top = joined.pop()
            joined.append(TextRun(top.text + run.text, top.left, top.right, top.baseline, top.size, top.order))
        else:
            joined.append(run)
    return joined


def _overprints(last: TextRun, run: TextRun) -> bool:
    """Text that is drawn twice, to look bold or to cast a shadow, is read once."""
    shift = max(abs(last.left - run.left), abs(last.baseline - run.baseline))
    return last.text == run.text and shift < 0.15 * run.size


def _continues(line: list[TextRun], run: TextRun) -> bool:
    last = line[-1]
    size = max(last.size, run.size)
    gap = (run.left - last.right) / size
    if run.walled or not -0.5 < gap < _GAP_IN_TURN or size > 2.2 * min(last.size, run.size):
        return False
    if not (on_one_line(last, run) or on_one_line(line[0], run)):
        return False
    another = _CURRENCY.fullmatch(run.text) or (
        (gap > _GAP_OF_FIGURES or run.text[0] in "$€£¥") and FIGURE.fullmatch(run.text)
    )
    if another and len(line) < 20 and _NOTED_FIGURE.fullmatch("".join(earlier.text for earlier in line)):
        return False
    return gap < _GAP_OUT_OF_TURN or abs(run.order - last.order) <= 1


def _fragment(line: list[TextRun]) -> TextRun:
    main = max(line, key=lambda run: (round(run.size), len(run.text)))

    def raised(run: TextRun) -> bool:
        rise = (run.baseline - main.baseline) / main.size
        return rise > (0.15 if run.size < 0.9 * main.size else 0.3) and len(run.text) <= 12

    words, right_to_left = [line[0].text], any(RIGHT_TO_LEFT.search(run.text) for run in line)
    for last, run in pairwise(line):
        gap = (run.left - last.right) / main.size
        lowered = main.baseline - run.baseline > 0.1 * main.size > main.baseline - last.baseline
        spaced = run.spaced and abs(run.order - last.order) <= 1
        # PDFium's spaces are out of place where it has reordered a line.
        if gap > (0.06 if right_to_left else -0.1 if spaced else 0.17):
            words.append(" " + run.text)
        elif lowered and last.text[-1].isdigit() and run.text[0].isdigit():
            words.append("_" + run.text)
        else:
            words.append(run.text)
    text = words[0]
    if right_to_left:
        text = reading_order(
            "".join(f" {word} " if raised(run) else word for run, word in zip(line, words, strict=True))
        )
    elif len(line) > 1:
        groups = groupby(zip(map(raised, line), words, strict=True), key=lambda pair: pair[0])
        texts = ((is_raised, "".join(word for _, word in group)) for is_raised, group in groups)
        text = close_superscripts("".join(superscript(part) if is_raised else part for is_raised, part in texts))
    if not text.isascii():
        text = _PRESENTATION_FORM.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        text = re.sub(f"^{UNKNOWN}(?= |$)", "•", re.sub(f"{UNKNOWN}+", UNKNOWN, text))  # Bullets are in symbol fonts.
    if len(text) < 24 and FIGURE.fullmatch(text):
        text = text.replace(" ", "")
    order = max(line, key=lambda run: len(run.text)).order
    right = max(run.right for run in line)
    cuts = [at for at in range(1, len(line)) if line[at].left - line[at - 1].right > _GAP_OF_FIGURES * main.size]
    stretches = tuple(_fragment(line[start:end]) for start, end in pairwise([0, *cuts, len(line)])) if cuts else ()
    return TextRun(text.strip(), line[0].left, right, main.baseline, main.size, order, False, main.upright, stretches)


def _signs_attached(fragments: list[TextRun]) -> list[TextRun]:
    joined: list[TextRun] = []
    for fragment in fragments:
        if joined and (whole := _attached(joined[-1], fragment)):
            joined[-1] = whole
        else:
            joined.append(fragment)
    return joined


def _attached(last: TextRun, fragment: TextRun) -> TextRun | None:
    """Join what is set apart from its text: a figure's currency sign or closing bracket, a note's mark, a drop cap."""
    gap, rise = fragment.left - last.right, fragment.baseline - last.baseline
    if gap < -last.size / 2:
        return None
    near = gap < 2 * min(last.size, fragment.size)
    if near and len(last.text) == 1 and last.text.isupper() and last.size > 2 * fragment.size and 0 <= rise < last.size:
        return replace(fragment, text=last.text + fragment.text, left=last.left, stretches=())
    if not on_one_line(last, fragment):
        return None
    if _CURRENCY.fullmatch(last.text) and FIGURE.fullmatch(fragment.text):
        return replace(fragment, text=last.text + fragment.text, left=last.left, stretches=())
    if near and _ENDS_FIGURE.fullmatch(fragment.text) and FIGURE.fullmatch(last.text):
        return replace(last, text=last.text + fragment.text.replace(" ", ""), right=fragment.right, stretches=())
    if (
        gap < 2.5 * last.size
        and len(fragment.text) <= 7
        and fragment.size < 0.8 * last.size
        and rise > 0.15 * last.size
    ):
        return replace(last, text=close_superscripts(last.text + superscript(fragment.text)), stretches=())
    return None
