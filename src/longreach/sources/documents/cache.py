"""Parsed text, kept under the hash of the file's content, so that moving a file or touching it costs nothing."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.core.files import replacing
from longreach.sources.corpora import cache_folder


class Cache:
    """JSON values by key. A cache that is damaged, full or read-only only makes things slower."""

    def __init__(self, name: str) -> None:
        self._folder = cache_folder(name)

    def get(self, key: str) -> Any:
        try:
            return json.loads(self._path(key).read_bytes())
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        with suppress(OSError, InputError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds the user's documents.
            with replacing(self._path(key)) as draft:
                draft.write_bytes(json.dumps(value, ensure_ascii=False).encode())

    def _path(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.json"
