"""A page's characters, gathered into runs that share a baseline."""

import ctypes
import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

from longreach.sources.documents.formats.pdf.direction import RIGHT_TO_LEFT, visual_order
from longreach.sources.documents.formats.pdf.double_f import NO_SPACE, with_double_f
from longreach.sources.documents.formats.pdf.drawings import Glyphs, Rules

#: Stands for a character whose font does not say which letter it is.
UNKNOWN = "\ufffd"

# PDFium puts one of these in place of a hyphen at the end of a line, and of some characters that it does not know.
_HYPHEN_MARK = re.compile("[\x02\ufffe]")
_SPACES = [0x0A, 0x0D, 0x20, *range(0x2000, 0x200C), 0x202F, 0x3000, 0xFEFF]
_CURRENCY_SIGNS, _FIGURE_ENDS = list(map(ord, "$€£¥")), list(map(ord, "0123456789)%—*"))
# The dots that lead the eye from a label to its figure.
_LEADER = re.compile(r"\.(?: ?\.){5,}(?!\d)|…{3,}")
_NO_LETTER = re.compile("[\0-\x09\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff]")
# Fonts are asked about one character in this many, and about the others only if that one has no known letter.
_SAMPLED = 16


@dataclass(slots=True)
class TextRun:
    """Text on one baseline. Lengths are in points, on the page turned so that most of its text is upright."""

    text: str
    left: float
    right: float
    #: The baseline's height above the foot of the page.
    baseline: float
    #: The font size.
    size: float
    #: The run's place in the order in which the file draws its text.
    order: float
    #: Whether white space comes before the run.
    spaced: bool = False
    #: False for text at an angle to the rest, such as a watermark.
    upright: bool = True
    #: The stretches between the run's wide spaces, if it has any. In a table they may be cells that stand close.
    stretches: tuple["TextRun", ...] = ()
    #: Whether a vertical rule parts the run from the text on its left.
    walled: bool = False


class PageText:
    def __init__(self, page: Any) -> None:
        self._page = page.get_textpage()
        self._count = max(self._page.count_chars(), 0)
        self._box = page.get_bbox()
        self._matrix = pdfium.FS_MATRIX()
        #: One character for each of PDFium's indices.
        self.characters = with_double_f(page, self._page, self._characters())
        self._has_right_to_left = bool(RIGHT_TO_LEFT.search(self.characters))
        sample = [at for at in range(0, self._count, self._count // 20 + 1) if not self.characters[at].isspace()]
        turns = Counter(round(self._angle(at) / (math.pi / 2)) % 4 for at in sample)
        #: Quarter turns, anticlockwise, at which most of the text stands.
        self.turns = max(turns, key=turns.__getitem__, default=0)

    def turned(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Convert a point, or arrays of points, from the file's coordinates to those of a `TextRun`."""
        return ((x, y), (y, -x), (-x, -y), (-y, x))[self.turns]

    def runs(self, rules: Rules) -> list[TextRun]:
        """Cut the text where the baseline changes or a gap opens. Leave out what is off the page or struck out."""
        codes = np.frombuffer(self.characters.encode("utf-32-le", "surrogatepass"), np.uint32)
        if not len(at := np.flatnonzero(~np.isin(codes, _SPACES))):
            return []
        left, right, height, baseline = glyphs = self._glyphs(at, codes)
        self._join_touching(at, codes, glyphs)
        struck, walled = rules.struck_out(glyphs), rules.walled(glyphs)
        starts = np.flatnonzero(np.concatenate([[True], self._cuts(at, codes[at], glyphs) | np.diff(struck)]) | walled)
        measures = zip(
            pairwise([*starts.tolist(), len(at)]),
            np.minimum.reduceat(left, starts).tolist(),
            np.maximum.reduceat(right, starts).tolist(),
            np.maximum.reduceat(height, starts).tolist(),
            baseline[starts].tolist(),
            strict=True,
        )
        (x0, x1), (y0, y1) = map(sorted, zip(self.turned(*self._box[:2]), self.turned(*self._box[2:]), strict=True))
        runs: list[TextRun] = []
        spaced = False
        for (start, end), low, high, tallest, level in measures:
            first = int(at[start])
            before = self.characters[at[start - 1] + 1 : first] if start else ""
            spaced = " " in before or (spaced and bool(struck[start - 1]))
            if struck[start] and runs and abs(runs[-1].baseline - level) < 1 and low - runs[-1].left >= 0:
                runs[-1].right = high if low - runs[-1].right < tallest else runs[-1].right  # Its line goes on.
            if struck[start] or high < x0 or low > x1 or level < y0 - tallest or level > y1:
                continue
            text = self.characters[first : at[end - 1] + 1]
            if self._has_right_to_left and RIGHT_TO_LEFT.search(text):
                text = visual_order(text, ((left[start:end] + right[start:end]) / 2).tolist())
            upright = abs(math.remainder(self._angle(first) - self.turns * math.pi / 2, math.tau)) < 0.1
            if not upright and runs and not runs[-1].upright:
                runs[-1].text += f" {text}" if before else text
                continue
            size = pdfium.FPDFText_GetFontSize(self._page.raw, first) * math.hypot(self._matrix.c, self._matrix.d)
            size = max(size if 0.4 * tallest < size < 12 * tallest else tallest, 1)  # Bitmap fonts state any size.
            words = " ".join(text.replace(NO_SPACE, "").split())
            runs.append(TextRun(words, low, high, level, size, len(runs), spaced, upright, walled=bool(walled[start])))
        return [run for run in runs if run.text]

    def _join_touching(self, at: NDArray[np.intp], codes: NDArray[np.uint32], glyphs: Glyphs) -> None:
        """Take out the line ends between letters that touch, where PDFium mistook the direction of the text."""
        touching = abs(glyphs.left[1:] - glyphs.right[:-1]) < 0.1 * glyphs.height[1:]
        ends = at[:-1][touching & (np.diff(at) == 3) & (abs(np.diff(glyphs.baseline)) <= 0.5)] + 1
        if len(ends := ends[codes[ends] == 0x0D]):
            mended = codes.copy()
            mended[ends] = mended[ends + 1] = ord(NO_SPACE)
            self.characters = mended.tobytes().decode("utf-32-le", "surrogatepass")

    def _cuts(self, at: NDArray[np.intp], codes: NDArray[np.uint32], glyphs: Glyphs) -> NDArray[np.bool_]:
        """For each character but the first, tell whether it starts a run."""
        height = np.maximum(glyphs.height[1:], glyphs.height[:-1])
        gap, shift = glyphs.left[1:] - glyphs.right[:-1], abs(np.diff(glyphs.baseline))
        cuts: NDArray[np.bool_] = (shift > 0.5) | (gap > 0.35 * height) | (np.diff(glyphs.left) < -0.5 * height)
        # A column's currency sign can stand right after the figure of the column before.
        cuts |= np.isin(codes[1:], _CURRENCY_SIGNS) & np.isin(codes[:-1], _FIGURE_ENDS)
        # PDFium misses a narrow space that is drawn as a shift. It shows as a gap among letters that touch.
        alphabetic = ((codes | 0x20) - 0x61 < 26) | ((codes >= 0xC0) & (codes < 0x590))
        tight = np.pad(gap < 0.05 * height, 1, constant_values=True)
        cuts |= (gap > 0.13 * height) & (np.diff(at) == 1) & alphabetic[1:] & alphabetic[:-1] & tight[:-2] & tight[2:]
        if self._has_right_to_left:
            # PDFium's order is not to be trusted here, so each word and each sign is placed by where it stands.
            letter = np.array([bool(RIGHT_TO_LEFT.match(chr(code))) for code in codes.tolist()])
            in_word = letter[1:] & letter[:-1] & (abs(gap) < 2 * height) & (shift < height)
            return np.asarray(
                (np.diff(at) > 1) | (~in_word & (cuts | (gap < -0.2 * height) | letter[1:] | letter[:-1]))
            )
        return cuts

    def _characters(self) -> str:
        text: str = self._page.get_text_range(errors="replace") if self._count else ""
        if len(text) != self._count:
            codes = map(partial(pdfium.FPDFText_GetUnicode, self._page.raw), range(self._count))
            text = "".join(chr(code) if 0 <= code <= 0x10FFFF else UNKNOWN for code in codes)
        unmapped = partial(pdfium.FPDFText_HasUnicodeMapError, self._page.raw)
        if any(map(unmapped, range(0, self._count, _SAMPLED))):
            flags = list(map(unmapped, range(self._count)))
            # For such a character PDFium gives its number in the font, which old files chose to match ASCII.
            if not _reads_as_words("".join(c for c, flag in zip(text, flags, strict=True) if flag)):
                text = "".join(UNKNOWN if flag else c for c, flag in zip(text, flags, strict=True))
        hyphen = partial(pdfium.FPDFText_IsHyphen, self._page.raw)
        text = _HYPHEN_MARK.sub(lambda mark: "-" if hyphen(mark.start()) else UNKNOWN, text)
        text = _LEADER.sub(lambda dots: " " * len(dots[0]), text)
        return _NO_LETTER.sub(UNKNOWN, text.replace("\xa0", " ").replace("\t", " "))

    def _glyphs(self, at: NDArray[np.intp], codes: NDArray[np.uint32]) -> Glyphs:
        """Locate the characters with these indices."""
        page, box, x0, y0 = self._page.raw, pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        places: list[float] = []
        for index in at.tolist():
            pdfium.FPDFText_GetLooseCharBox(page, index, box)
            pdfium.FPDFText_GetCharOrigin(page, index, x0, y0)
            places += box.left, box.right, x0.value, box.top, box.bottom, y0.value
        coordinates = np.nan_to_num(places, posinf=0, neginf=0).reshape(-1, 6).T
        (*x, start), (*y, baseline) = self.turned(coordinates[:3], coordinates[3:])
        left, right, height = np.minimum(*x), np.maximum(*x), abs(y[0] - y[1])
        # A slanted f overhangs on both sides by about as much, which would hide a space after it.
        overhang = np.where(codes[at] == ord("f"), np.clip(start - left, 0, 0.15 * height), 0)
        return Glyphs(left + overhang, right - overhang, height, baseline)

    def _angle(self, index: int) -> float:
        pdfium.FPDFText_GetMatrix(self._page.raw, index, self._matrix)
        return math.atan2(self._matrix.b, self._matrix.a)


def _reads_as_words(text: str) -> bool:
    """Tell whether text has the shares of small letters and of vowels that prose in the Latin alphabet has."""
    small = re.findall("[a-z]", text)
    return len(small) > 0.6 * len("".join(text.split())) and 0.3 < sum(c in "aeiou" for c in small) / len(small) < 0.55
