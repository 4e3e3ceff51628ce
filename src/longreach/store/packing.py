"""Encoding values as JSON or compressed JSON for the run's tables."""

import json
import zlib
from typing import Any

from longreach.store.database import damaged

_encode = json.JSONEncoder(separators=(",", ":")).encode


def to_json(value: Any) -> str | None:
    """Encode a value as compact JSON, or as None if it is empty, which keeps most rows short."""
    return _encode(value) if value else None


def pack(value: Any) -> bytes:
    plain = _encode(value).encode()
    # Clearing zlib's usual 256 KB of tables would take longer than packing a short text.
    packer = zlib.compressobj(wbits=10, memLevel=2) if len(plain) < 1024 else zlib.compressobj()
    return packer.compress(plain) + packer.flush()


def unpack(blob: bytes, folder: Any) -> Any:
    try:
        return json.loads(zlib.decompress(blob))
    except (zlib.error, ValueError) as error:
        raise damaged(folder, error) from None
