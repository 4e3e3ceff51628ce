"""Prompts as segments, with each block of filler kept once."""

import json
from dataclasses import replace
from functools import lru_cache

from longreach.core.calls import Request
from longreach.core.text import Source, Span
from longreach.core.turns import Tool
from longreach.store.database import Database
from longreach.store.packing import pack, unpack


class Requests:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._source = lru_cache(maxsize=512)(self._load_source)

    def find(self, request: Request) -> int | None:
        if known := self._db.ids.get(request.digest):
            return known
        row = self._db.row("SELECT id FROM requests WHERE digest = ?", bytes.fromhex(request.digest))
        return row[0] if row else None

    def save(self, request: Request) -> int:
        """To be called within a transaction."""
        if known := self.find(request):
            return known
        prompt = [s if isinstance(s, str) else (self._save_source(s.source), s.start, s.end) for s in request.prompt]
        fields = [prompt, request.max_tokens, request.system, request.temperature, request.prefill, request.schema]
        if request.is_conversation:  # An agent's system prompt and tools are long, and the same in every request.
            preamble = json.dumps([request.system, request.tools, request.tools_as_text])
            fields[2:3], fields[6:] = [""], [self._save_source(Source(preamble, (0, len(preamble))))]
        body = pack(fields)
        number = self._db.execute("INSERT INTO requests VALUES (NULL, ?, ?)", bytes.fromhex(request.digest), body)
        return self._db.remember(request.digest, number)

    def load(self, number: int) -> Request:
        prompt, *rest = unpack(self._db.row("SELECT body FROM requests WHERE id = ?", number)[0], self._db.folder)
        segments = tuple(s if isinstance(s, str) else Span(self._source(s[0]), s[1], s[2]) for s in prompt)
        request = Request(segments, *rest[:5])
        if not rest[5:]:
            return request
        system, tools, as_text = json.loads(self._source(rest[5]).text)
        return replace(request, system=system, tools=tuple(Tool(*tool) for tool in tools), tools_as_text=as_text)

    def _save_source(self, source: Source) -> int:
        if known := self._db.ids.get(key := ("source", source.digest)):
            return known
        if row := self._db.row("SELECT id FROM sources WHERE digest = ?", source.digest):
            return self._db.remember(key, row[0])
        return self._db.execute("INSERT INTO sources VALUES (NULL, ?, ?)", source.digest, pack(source.text))

    def _load_source(self, number: int) -> Source:
        text = unpack(self._db.row("SELECT text FROM sources WHERE id = ?", number)[0], self._db.folder)
        return Source(text, (0, len(text)))
