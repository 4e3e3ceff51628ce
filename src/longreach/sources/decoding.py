"""Turn bytes into text that any tokenizer, database or terminal takes."""

import re
from contextlib import suppress
from pathlib import Path

from longreach.sources.limits import FileError, read_bytes

_SAMPLE = 65_536
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ufeff]")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def read_text(path: Path | str) -> str:
    """Read a text file, with `\\n` for line ends, and no control characters or lone surrogates."""
    return decode(read_bytes(Path(path)), path)


def decode(content: bytes, name: object) -> str:
    """Decode a file's content as UTF-8 if it is that, and otherwise in the encoding that charset_normalizer finds."""
    # charset_normalizer takes some valid UTF-8, such as "x² ½", for another encoding. UTF-16 shows by its many NULs.
    with suppress(UnicodeDecodeError):
        sample = content[:_SAMPLE].rstrip(b"\0")
        if sample.count(0) <= 1 + len(sample) // 20:
            return clean(content.decode("utf-8", "surrogatepass"))
    from charset_normalizer import from_bytes

    match = from_bytes(content).best()
    if match is None:
        raise FileError(name, "it is not a text file, or its encoding is unknown; save it as UTF-8")
    return clean(str(match))


def clean(text: str) -> str:
    """Make every line end `\\n`, replace lone surrogates, and drop control characters and terminal colour codes."""
    if not text.isascii() and _SURROGATE.search(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\v", "\n")
    return _CONTROL.sub("", _COLOUR.sub("", text).replace("\f", "\n"))
