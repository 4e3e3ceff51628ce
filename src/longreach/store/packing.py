"""Encoding values as JSON or compressed JSON for the run's tables."""

import json
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from longreach.store.database import damaged

_encode = json.JSONEncoder(separators=(",", ":")).encode

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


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


def to_fields(kind: type[T], value: T) -> Any:
    """Turn records into plain values that JSON can hold."""
    return _adapter(kind).dump_python(value, mode="json")


def from_fields(kind: type[T], fields: Any) -> T:
    value: T = _adapter(kind).validate_python(fields)
    return value
