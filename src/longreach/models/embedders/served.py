"""An embeddings endpoint: OpenAI's, Google's, Ollama's, or any server that speaks OpenAI's protocol."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from longreach.core.calls import Vectors
from longreach.core.errors import InputError, RunStopped
from longreach.models.embedders.base import CachingEmbedder, combine
from longreach.models.http.endpoint import locate
from longreach.models.providers.google import Google
from longreach.models.providers.llamacpp import LlamaCpp
from longreach.models.providers.ollama import Ollama
from longreach.models.providers.openai import OpenAIChat
from longreach.models.providers.vllm import VLLM

SERVICES = {kind.provider: kind.service for kind in (Google, LlamaCpp, Ollama, OpenAIChat, VLLM)}
# A token has at least one byte, so a part this long fits the maker's own models. Another server's
# limit is unknown, and it may cut without a word: 500 bytes fit any window of 512 tokens.
_OFFICIAL_BYTES = {"openai": 8000, "google": 2000}
_OTHER_BYTES = 500
_BATCH = 32
_TOO_LONG = re.compile(r"too (?:long|large)|context (?:length|size|window)|maximum|exceed|less than \d+ tokens", re.I)


class ServedEmbedder(CachingEmbedder):
    """A long text is sent in parts, and the vectors are averaged."""

    def __init__(self, provider: str, name: str, url: str | None) -> None:
        import openai

        super().__init__()
        self._name = name
        self._native = provider == "ollama"  # Only its own route can be told not to cut.
        self._endpoint = endpoint = locate(SERVICES[provider], url, None)
        if endpoint.official and not endpoint.key:
            raise InputError(f"The embedder {provider}/{name} needs a key. {endpoint.key_advice}")
        self._bytes = _OFFICIAL_BYTES[provider] if endpoint.official else 2000 if self._native else _OTHER_BYTES
        self.identity = f"{provider}/{name}:{self._bytes}" if endpoint.official else None
        base = endpoint.url.removesuffix("/embeddings")
        if self._native:
            base = base.removesuffix("/v1")
        elif not urlsplit(base).path:
            base += "/v1beta/openai" if provider == "google" else "/v1"
        authorization = f"Bearer {endpoint.key}" if endpoint.key else endpoint.basic
        self._headers: dict[str, Any] = {"Authorization": authorization or openai.omit}
        if not (endpoint.official and provider == "openai"):
            self._headers |= {"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit}
        self._client = openai.OpenAI(
            api_key="unused",  # The headers decide, so that the client reads no key by itself.
            base_url=base,
            default_query=endpoint.query,
            max_retries=4,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def compute(self, texts: Sequence[str]) -> list[Vectors]:
        parts = [list(_parts(text, self._bytes)) for text in texts]
        flat = list(dict.fromkeys(part for pieces in parts for part in pieces))
        vectors: dict[str, Vectors] = {}
        for start in range(0, len(flat), _BATCH):
            batch = flat[start : start + _BATCH]
            vectors.update(zip(batch, self._fitting(batch), strict=True))
        return [combine([vectors[part] for part in pieces], [len(part) for part in pieces]) for pieces in parts]

    def _fitting(self, texts: list[str]) -> list[Vectors]:
        """What the server finds too long is halved until it fits."""
        import openai

        host = self._endpoint.host
        try:
            return self._post(texts)
        except openai.APIStatusError as error:
            said = f"The embedder at {host} answered {error.status_code}: {self._endpoint.scrub(str(error.body))}."
            too_long = error.status_code in (400, 413, 422, 500) and _TOO_LONG.search(str(error.body))
            if too_long and len(texts) > 1:
                return self._fitting(texts[: len(texts) // 2]) + self._fitting(texts[len(texts) // 2 :])
            if too_long and len(texts[0]) > 32:
                halves = list(_parts(texts[0], len(texts[0].encode()) // 2 + 4))
                return [combine(self._fitting(halves), [len(half) for half in halves])]
            advice = self._endpoint.key_advice if error.status_code in (401, 403) else "Check --embedder."
            raise RunStopped(f"{said} {advice}") from None
        except openai.APIConnectionError:
            raise RunStopped(f"The embedder at {self._endpoint.url} cannot be reached. Check --embedder.") from None

    def _post(self, texts: list[str]) -> list[Vectors]:
        body: dict[str, Any] = {"model": self._name, "input": texts}
        body |= {"truncate": False} if self._native else {"encoding_format": "float"}
        path = "/api/embed" if self._native else "/embeddings"
        try:
            data: Any = self._client.post(path, cast_to=object, body=body, options={"headers": self._headers})
            if self._native:
                rows = data["embeddings"]
            else:
                rows = [row["embedding"] for row in sorted(data["data"], key=lambda row: row.get("index") or 0)]
            vectors = np.asarray(rows, dtype=np.float32)
        except (KeyError, TypeError, ValueError, AttributeError):
            vectors = np.zeros(0, dtype=np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all() or not vectors.any():
            raise RunStopped(f"{self._endpoint.url} did not return one embedding for each text. Check --embedder.")
        return list(vectors)


def _parts(text: str, limit: int) -> Iterator[str]:
    """Stretches of at most `limit` bytes, ending at a space where one is near."""
    start = 0
    while start < len(text):
        part = text[start : start + limit].encode()[:limit].decode(errors="ignore")
        if start + len(part) < len(text) and (space := part.rfind(" ", len(part) // 2)) > 0:
            part = part[: space + 1]
        start += len(part)
        if part.strip():
            yield part
