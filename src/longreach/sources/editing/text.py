"""A text file that is written back in its own encoding, with its own line ends."""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from longreach.sources.decoding import clean, decode
from longreach.sources.limits import FileError

#: What the readers count as the end of a line.
LINE_END = re.compile(r"\r\r\n|\r\n|[\r\n\v\f]")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Splice(NamedTuple):
    """New text for the characters from `start` to `end`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class EncodedText:
    name: str
    #: Every character of the file, a byte order mark included.
    text: str
    encoding: str

    @classmethod
    def of(cls, content: bytes, name: str) -> Self:
        """Find the encoding that gives the text that the readers see, and from that text the very same bytes."""
        seen = decode(content, name)
        for encoding in _encodings(content):
            with suppress(UnicodeError):
                text = content.decode(encoding, "surrogatepass")
                if clean(text) == seen and text.encode(encoding, "surrogatepass") == content:
                    return cls(name, text, encoding)
        raise FileError(name, "its encoding cannot be written back exactly; save it as UTF-8")

    @cached_property
    def line_starts(self) -> list[int]:
        return [int(self.text.startswith("\ufeff")), *(end.end() for end in LINE_END.finditer(self.text))]

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        pieces, at = [], 0
        for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
            pieces += [self.text[at:start], text]
            at = end
        try:
            return "".join([*pieces, self.text[at:]]).encode(self.encoding, "surrogatepass")
        except UnicodeEncodeError as error:
            lacking = error.object[error.start]
            raise FileError(self.name, f"its encoding ({self.encoding}) has no {lacking!r}; save it as UTF-8") from None


def _encodings(content: bytes) -> Iterable[str]:
    yield next((encoding for mark, encoding in _MARKS.items() if content.startswith(mark)), "utf-8")
    import chardet

    found = chardet.detect_all(content, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    yield from (match["encoding"] for match in found if match["encoding"])
