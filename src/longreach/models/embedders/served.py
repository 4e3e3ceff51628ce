"""An embeddings endpoint: OpenAI's, Google's, Ollama's, or any server that speaks OpenAI's protocol."""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn
from urllib.parse import urlsplit

import numpy as np

from longreach.core.calls import Vectors
from longreach.core.errors import InputError, RunStopped
from longreach.models.base import CallError
from longreach.models.embedders.base import CachingEmbedder, Spend, combine
from longreach.models.http.endpoint import is_loopback, locate
from longreach.models.http.faults import Rejected, outcome
from longreach.models.http.reply_fields import whole
from longreach.models.http.transport import Transport, encode
from longreach.models.prices import embedding_cost
from longreach.models.providers.google import Google
from longreach.models.providers.llamacpp import LlamaCpp
from longreach.models.providers.ollama import Ollama
from longreach.models.providers.openai import OpenAIChat, account_headers
from longreach.models.providers.vllm import VLLM
from longreach.models.retrying import time_limit
from longreach.models.spec import ModelSpec

SERVICES = {kind.provider: kind.service for kind in (Google, LlamaCpp, Ollama, OpenAIChat, VLLM)}
# A token has at least one byte, so a part this long fits the maker's own models. Another server's
# limit is unknown, and it may cut without a word: 500 bytes fit any window of 512 tokens.
_OFFICIAL_BYTES = {"openai": 8000, "google": 2000}
_OTHER_BYTES = 500
_BATCH = 32
_TIME_LIMIT = 600
_TOO_LONG = re.compile(r"too (?:long|large)|context (?:length|size|window)|maximum|exceed|less than \d+ tokens", re.I)


class ServedEmbedder(CachingEmbedder):
    """Embeds through an endpoint. A long text is sent in parts, whose vectors are averaged."""

    def __init__(self, provider: str, name: str, url: str | None) -> None:
        super().__init__()
        self._native = provider == "ollama"  # Only its own route can be told not to cut.
        self._endpoint = endpoint = locate(SERVICES[provider], url, None)
        self._spec = ModelSpec(model=f"{provider}/{name}", base_url=url and endpoint.url)
        self._self_hosted = not SERVICES[provider].domain or is_loopback(endpoint.url)
        #: Vectors of parts, kept until their texts are whole, so that another attempt does not pay for them again.
        self._paid: dict[str, Vectors] = {}
        if endpoint.official and not endpoint.key:
            raise InputError(f"The embedder {provider}/{name} needs a key. {endpoint.key_advice}")
        self._bytes = _OFFICIAL_BYTES[provider] if endpoint.official else 2000 if self._native else _OTHER_BYTES
        self.identity = f"{provider}/{name}:{self._bytes}" if endpoint.official else None
        base = endpoint.url.removesuffix("/embeddings")
        if self._native:
            base = base.removesuffix("/v1")
        elif not urlsplit(base).path:
            base += "/v1beta/openai" if provider == "google" else "/v1"
        self._base = base
        self._headers = endpoint.authorization
        if provider == "openai":
            self._headers = account_headers(endpoint) | self._headers

    def quote(self, texts: Sequence[str]) -> Spend:
        return self._priced(_most_tokens(self._unpaid(self.unknown(texts))))

    def compute(self, texts: Sequence[str]) -> list[Vectors]:
        """Make one attempt. Raises `CallError` for a fault that may pass, and `RunStopped` for any other."""
        asyncio.run(self._embed_in_batches(self._unpaid(texts)))
        vectors, self._paid = self._paid, {}
        parts = (list(_parts(text, self._bytes)) for text in texts)
        return [combine([vectors[part] for part in pieces], [len(part) for part in pieces]) for pieces in parts]

    def _unpaid(self, texts: Sequence[str]) -> list[str]:
        parts = (part for text in texts for part in _parts(text, self._bytes))
        return [part for part in dict.fromkeys(parts) if part not in self._paid]

    async def _embed_in_batches(self, texts: list[str]) -> None:
        transport = Transport(self._endpoint, self._base, self._headers)
        try:
            for start in range(0, len(texts), _BATCH):
                await self._embed_parts(transport, texts[start : start + _BATCH])
        finally:
            await transport.close()

    async def _embed_parts(self, transport: Transport, texts: list[str]) -> None:
        """Embed some parts, halving what the server finds too long until it fits."""
        try:
            self._paid.update(zip(texts, await self._post(transport, texts), strict=True))
            return
        except Rejected as error:
            rejected = error
        too_long = rejected.status in (400, 413, 422, 500) and _TOO_LONG.search(rejected.words)
        if too_long and len(texts) > 1:
            await self._embed_parts(transport, texts[: len(texts) // 2])
            await self._embed_parts(transport, texts[len(texts) // 2 :])
        elif too_long and len(texts[0]) > 32:
            halves = list(_parts(texts[0], len(texts[0].encode()) // 2 + 4))
            await self._embed_parts(transport, halves)
            self._paid[texts[0]] = combine([self._paid[half] for half in halves], [len(half) for half in halves])
        else:
            self._fail(rejected, texts)

    def _fail(self, rejected: Rejected, texts: list[str]) -> NoReturn:
        self._bill(_most_tokens(texts) if rejected.billable else 0)
        try:
            reason = f"{outcome(rejected, self._endpoint).reason} Check --embedder."
        except CallError as error:
            if error.kind != "fatal":
                raise
            reason = str(error)
        raise RunStopped(f"The embedder failed. {reason}")

    async def _post(self, transport: Transport, texts: list[str]) -> list[Vectors]:
        body: dict[str, Any] = {"model": self._spec.name, "input": texts}
        body |= {"truncate": False} if self._native else {"encoding_format": "float"}
        path = "/api/embed" if self._native else "/embeddings"
        try:
            async with time_limit(_TIME_LIMIT):
                response = await transport.send(path, encode(body))
        except CallError as error:
            self._bill(_most_tokens(texts) if error.billable else 0)
            raise
        vectors, tokens = self._read(response.content)
        self._bill(tokens or _most_tokens(texts))
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all() or not vectors.any():
            raise RunStopped(f"{self._endpoint.shown} did not return one embedding for each text. Check --embedder.")
        return list(vectors)

    def _read(self, content: bytes) -> tuple[Vectors, int | None]:
        """Read a response's vectors and its count of tokens. A response of the wrong shape has neither."""
        try:
            data = json.loads(content)
            if self._native:
                rows, tokens = data["embeddings"], data.get("prompt_eval_count")
            else:
                rows = [row["embedding"] for row in sorted(data["data"], key=lambda row: row.get("index") or 0)]
                usage = data.get("usage") or {}
                tokens = usage.get("prompt_tokens") or usage.get("total_tokens")
            return np.asarray(rows, dtype=np.float32), whole(tokens)
        except (KeyError, TypeError, ValueError, AttributeError):
            return np.zeros(0, dtype=np.float32), None

    def _priced(self, tokens: int) -> Spend:
        cost = embedding_cost(self._spec, tokens)
        return Spend(tokens, 0.0 if cost is None and self._self_hosted else cost)

    def _bill(self, tokens: int) -> None:
        self.spent = self._priced(self.spent.tokens + tokens)


def _most_tokens(texts: Sequence[str]) -> int:
    """Bound the tokens of some texts: one for each byte, and a mark at each end."""
    return sum(len(text.encode()) + 2 for text in texts)


def _parts(text: str, limit: int) -> Iterator[str]:
    """Cut a text into parts of at most `limit` bytes, each ending at a space where one is near."""
    start = 0
    while start < len(text):
        part = text[start : start + limit].encode()[:limit].decode(errors="ignore")
        if start + len(part) < len(text) and (space := part.rfind(" ", len(part) // 2)) > 0:
            part = part[: space + 1]
        start += len(part)
        if part.strip():
            yield part
