"""Turn bytes into text that any tokenizer, database or terminal takes."""

import re
from pathlib import Path

from longreach.sources.limits import FileError, read_bytes

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ufeff]")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def read_text(path: Path | str) -> str:
    """Read a text file, with `\\n` for line ends, and no control characters or lone surrogates."""
    return decode(read_bytes(Path(path)), path)


def decode(content: bytes, name: object) -> str:
    """Decode a file's content in the encoding that chardet finds."""
    import chardet

    plain = re.sub(_COLOUR.pattern.encode(), b"", content)  # chardet takes a log that is full of colours for binary.
    found = chardet.detect(
        plain, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(content) + 1, prefer_superset=True
    )
    if not found["encoding"]:
        raise FileError(name, "it is not a text file, or its encoding is unknown; save it as UTF-8")
    return clean(content.decode(found["encoding"], "replace"))


def clean(text: str) -> str:
    """Make every line end `\\n`, replace lone surrogates, and drop control characters and terminal colour codes."""
    if not text.isascii() and _SURROGATE.search(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\v", "\n")
    return _CONTROL.sub("", _COLOUR.sub("", text).replace("\f", "\n"))
