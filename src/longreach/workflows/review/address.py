"""The review page's address for a file or a run. It is kept, so that an open tab finds a restarted server."""

import json
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from longreach.core.seeds import stable_hash
from longreach.sources.corpora import cache_folder


@dataclass(frozen=True)
class Address:
    #: 0 stands for any free port.
    port: int = 0
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))

    @classmethod
    def last_for(cls, target: Path) -> Self:
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads(_file(target).read_bytes()))
        return cls()

    def keep_for(self, target: Path) -> None:
        """Save the address where only this user can read it. Without a cache, a restart just gets a new one."""
        with suppress(OSError):
            _file(target).parent.mkdir(parents=True, exist_ok=True)
            _file(target).touch(mode=0o600)
            _file(target).write_text(json.dumps(asdict(self)), encoding="utf-8")


def _file(target: Path) -> Path:
    return cache_folder("review") / f"{stable_hash(str(target.resolve())):x}.json"
