"""Takes off what tools wrap around a file's text: line numbers, the marks of a diff, colours and JSON's escapes."""

import re
from bisect import bisect_right
from functools import cache

_DIFF = re.compile(r"(?:\A|\n|\\n)(?:@@ |\*\*\* (?:Add|Update) File: |-{6}BEGIN)")
# As `cat -n`, an agent's reader and `grep -n` write them. A line of pgpass looks much like one of grep.
_NUMBER = r" *\d+→| +\d+(?:\t|\\+t)|[\w./-]{1,200}\.\w{1,10}(?::(?!5432)\d+:|-\d+-)"


class Unwrapped:
    """A text as its file had it, with the way back to the offsets of the wrapped text."""

    def __init__(self, wrapped: str, *, code: bool) -> None:
        """A program's source has no margins, only escapes."""
        margin = "(?!)" if code else _margin(wrapped)
        pieces: list[str] = []
        #: From each of these offsets on, an offset in the wrapped text is greater by its shift.
        self._offsets, self._shifts = [0], [0]
        done = size = 0
        if opening := _compiled(margin)[0].match(wrapped):
            done = self._shifts[0] = opening.end()
        for found in _compiled(margin)[1].finditer(wrapped, done):
            pieces += [wrapped[done : found.start()], _meaning(found)]
            size, done = size + len(pieces[-2]) + len(pieces[-1]), found.end()
            self._offsets.append(size)
            self._shifts.append(done - size)
        self.text = "".join([*pieces, wrapped[done:]]) if done else wrapped

    def wrapped_offset(self, offset: int) -> int:
        return offset + self._shifts[bisect_right(self._offsets, offset) - 1]


def _margin(text: str) -> str:
    """Return the pattern of what may stand before a line. Some marks count only in a text that shows their meaning."""
    number = rf"{_NUMBER}|\d+\t" if re.match(r"\d+\t", text) else _NUMBER
    if ("@@ " in text or " File: " in text or "------BEGIN" in text) and _DIFF.search(text):
        return rf"{number}|[-+ ]"
    return rf"{number}|\+(?=[ \t])"


@cache
def _compiled(margin: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    breaks = rf"(?P<line>(?:\r\n?|\\(?:\\{{0,7}}r\\)?\\{{0,7}}n)(?:{margin})?|\n(?:{margin}))"
    others = r"(?P<tab>\\{1,8}t)|\\{1,8}u(?P<letter>[0-9a-fA-F]{4})|\x1b\[[0-9;]{0,40}[A-Za-z]"
    return re.compile(margin), re.compile(rf"(?=[\r\n\\\x1b])(?:{breaks}|{others})")


def _meaning(found: re.Match[str]) -> str:
    if found["letter"]:
        return chr(int(found["letter"], 16))
    return {"line": "\n", "tab": "\t"}.get(found.lastgroup or "", "")
