"""E-mail messages, and web pages that a browser saved in the same format (MHTML)."""

import email
import email.policy
from collections.abc import Iterator
from contextlib import suppress
from email.message import EmailMessage
from typing import cast

from longreach.sources import limits
from longreach.sources.decoding import decode
from longreach.sources.documents.formats.html import markup_text
from longreach.sources.limits import FileError

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


def mail_text(content: bytes, name: str) -> tuple[str, str | None]:
    """Return the main headers and the body, and a note that names the attachments, which are not read."""
    if b"\0" in content[:100] or content.startswith(b"\xef\xbb\xbf"):  # Saved again by an editor, as Unicode text.
        content = decode(content, name).encode()
    with limits.parsing(name, "an e-mail message"):
        message = email.message_from_bytes(content.lstrip(), policy=email.policy.default)
        if message.get_content_type() in _ENCRYPTED:
            raise FileError(name, "it is encrypted or sealed by a signature; save its text from a mail program")
        attachments: list[str] = []
        text = "\n\n".join(filter(None, map(str.strip, _message(message, name, attachments))))
    return text, f"its attachments are not read ({', '.join(attachments[:5])[:200]})" if attachments else None


def _message(message: EmailMessage, name: str, attachments: list[str]) -> Iterator[str]:
    raw = {key.title(): value for key, value in message.raw_items()}
    lines = []
    for header in filter(raw.get, _HEADERS):
        # A date is kept as written: parsing one that is not in the standard form loses it.
        value = raw[header] if header == "Date" else str(message[header])
        lines.append(f"{header}: {' '.join(value.split())}")
    yield "\n".join(lines)
    yield from _body(message, name, attachments)


def _body(part: EmailMessage, name: str, attachments: list[str]) -> Iterator[str]:
    kind = part.get_content_type()
    children = cast(list[EmailMessage], part.get_payload()) if part.is_multipart() else []
    if part.get_content_maintype() == "message":
        for child in children:
            yield from _message(child, name, attachments)
    elif kind == "multipart/alternative":
        # The last is the one that a mail program shows. The plain one may only say "View this in a browser".
        shown = ("\n\n".join(_body(child, name, attachments)) for child in reversed(children))
        yield next(filter(str.strip, shown), "")
    elif children:
        for child in children[:1] if kind in ("multipart/related", "multipart/signed") else children:
            yield from _body(child, name, attachments)
    elif kind in ("text/plain", "text/html") and not part.is_attachment():
        text = _decoded(part, name)
        yield markup_text(text, name) if kind == "text/html" else text
    elif part.get_content_maintype() == "multipart":  # Its parts were not found.
        raise FileError(name, "it is damaged: the boundary between its parts is missing")
    elif part.is_attachment() or (part.get_filename() and part.get_content_maintype() != "image"):
        attachments.append(part.get_filename() or kind)


def _decoded(part: EmailMessage, name: str) -> str:
    content = cast(bytes, part.get_payload(decode=True) or b"")
    charset = part.get_content_charset("ascii").removesuffix("-i")  # Hebrew in reading order is ISO-8859-8-I.
    with suppress(LookupError, ValueError):
        return content.decode("cp1252" if charset == "iso-8859-1" else charset)
    return decode(content, name)
