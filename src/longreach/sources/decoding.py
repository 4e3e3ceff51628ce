"""Bytes as text, in the encodings that people really have."""

import codecs
import re
from contextlib import suppress
from pathlib import Path

from longreach.sources.limits import FileError, read_bytes

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Offered all that Python knows, the detector picks code pages that nobody uses. Ties go to the first.
_LEGACY = (
    "cp1252", "cp1250", "cp1251", "mac_roman", "cp850", "cp1253", "cp1254", "cp1255", "cp1256", "koi8_r", "cp874",
    "cp932", "euc_jp", "gb18030", "big5", "cp949",
)  # fmt: skip
_SAMPLE = 65_536
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ufeff]")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_STRAY_BYTE = re.compile(r"[\udc80-\udcff]")
# What another code page looks like when it is read as Windows-1252: runs of accents, or signs inside words.
_NOT_WESTERN = re.compile(r"[À-ÿ]{4}|[^\0-\x7f\xa0…—]{5}|[a-z][ƒ†‡ˆ‰ŠŒŽŸ˜¡-¨ª-¬¯-³¶¸-ÖØ-Þ][a-z]|\ufffd")


def read_text(path: Path | str) -> str:
    """A text file's content, with `\\n` for line ends, and no control characters or lone surrogates."""
    return decode(read_bytes(Path(path)), path)


def decode(content: bytes, name: object, declared: str | None = None) -> str:
    """`declared` is the encoding that the file says it has. It is believed only where the file is not Unicode."""
    if wide := _wide_encoding(content):
        text = content.decode(wide, "replace")
    else:
        text = _decode_narrow(content.removeprefix(codecs.BOM_UTF8), declared)
    sample = text[:_SAMPLE].rstrip("\0")
    if len(_CONTROL.findall(_COLOUR.sub("", sample))) > 4 + len(sample) // 20:
        raise FileError(name, "it is not a text file")
    return clean(text)


def clean(text: str) -> str:
    """Text that any tokenizer, database or terminal takes."""
    if not text.isascii() and _SURROGATE.search(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\v", "\n")
    return _CONTROL.sub("", _COLOUR.sub("", text).replace("\f", "\n"))


def _wide_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero half of its spaces and Latin letters.
    sample = content[:_SAMPLE].rstrip(b"\0")
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > max(len(sample) // 16, 8 * min(even, odd), 1):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _decode_narrow(content: bytes, declared: str | None) -> str:
    with suppress(UnicodeDecodeError):
        return content.decode("utf-8", "surrogatepass")
    if declared:
        with suppress(LookupError, UnicodeError):
            # As in browsers, a page that says Latin-1 means Windows-1252.
            encoding = codecs.lookup(declared).name
            if not encoding.startswith("utf"):
                return content.decode("cp1252" if encoding in ("iso8859-1", "ascii") else encoding)
    mixed = content.decode("utf-8", "surrogateescape")
    stray = len(content) - len(mixed.encode("utf-8", "ignore"))
    if len(mixed) - len(mixed.encode("ascii", "ignore")) - stray >= stray:
        # UTF-8 into which a few characters were pasted from Windows.
        return _STRAY_BYTE.sub(lambda m: bytes([ord(m[0]) - 0xDC00]).decode("cp1252", "replace"), mixed)
    return content.decode(_legacy_encoding(content), "replace")


def _legacy_encoding(content: bytes) -> str:
    lines = (line for line in content.splitlines() if not line.isascii())
    sample = b"\n".join(line for line, _ in zip(lines, range(500), strict=False))
    western = sample[:_SAMPLE].decode("cp1252", "replace")
    if 50 * len(_NOT_WESTERN.findall(western)) <= len(western) - len(western.encode("ascii", "ignore")):
        return "cp1252"
    from charset_normalizer import from_bytes

    matches = list(from_bytes(sample, cp_isolation=list(_LEGACY)))
    return matches[0].encoding if matches else "cp1252"
