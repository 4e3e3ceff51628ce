"""Where in the filler the evidence goes."""

import difflib
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from longreach.core.errors import InputError
from longreach.core.seeds import Draw

_GROUPS = "ABCDEFGHIJKLM"
_DEPTH = re.compile(r"depth:([0-9]{1,3}(?:\.[0-9]{1,3})?)%")
_WAYS = "A layout is scatter, depth:25% or a pattern such as ANB."


@dataclass(frozen=True)
class Layout:
    """A rule for placing the evidence in the filler: scattered, at one depth, or in a pattern such as ANB."""

    #: The one spelling under which results are stored.
    name: str
    kind: Literal["scatter", "depth", "pattern"]
    #: For each group of pieces, the share of the filler that stands before it. Empty for `scatter`.
    shares: tuple[float, ...] = ()

    def depths(self, pieces: int, draw: Draw) -> list[float]:
        """Return, for each piece of evidence, the share of the filler that stands before it."""
        if self.kind == "scatter":
            rng = draw.rng("scatter")
            return sorted(rng.random() for _ in range(pieces))
        groups = len(self.shares)
        if self.kind == "pattern" and pieces < groups:
            raise InputError(
                f"The layout {self.name} needs {groups} pieces of evidence and this task has {pieces}; "
                "use scatter or depth:X%."
            )
        return [self.shares[piece * groups // pieces] for piece in range(pieces)]


@lru_cache(maxsize=256)
def parse_layout(text: str) -> Layout:
    text = text.strip()
    if text.lower() == "scatter":
        return Layout("scatter", "scatter")
    if depth := _DEPTH.fullmatch(text.lower()):
        if float(depth[1]) > 100:
            raise InputError(f"Bad layout {text!r}: a depth is from 0% to 100%.")
        return Layout(f"depth:{float(depth[1]):g}%", "depth", (float(depth[1]) / 100,))
    if re.fullmatch(r"[A-N]{1,200}", text.upper()) and text.isascii():
        return _pattern(text.upper())
    number = re.search(r"[0-9]{1,3}", text)
    near = [f"depth:{min(int(number[0]), 100)}%"] if number else difflib.get_close_matches(text.lower(), ["scatter"])
    hint = f"; did you mean {near[0]!r}?" if near else "."
    raise InputError(f"Unknown layout {text!r}{hint} {_WAYS}")


def _pattern(text: str) -> Layout:
    groups = text.replace("N", "")
    if not groups or not _GROUPS.startswith(groups):
        raise InputError(f"Bad layout {text!r}: a pattern has the letters A, B, C… once each and in order, as in NANB.")
    if "N" not in text:
        raise InputError(f"Bad layout {text!r}: it has no N for the filler. The evidence alone is length 0.")
    return Layout(text, "pattern", tuple(text[: text.index(g)].count("N") / text.count("N") for g in groups))
