"""The batch services of OpenAI and Anthropic: many requests at once, at half price, answered within a day."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, ClassVar
from urllib.parse import quote

from longreach.core.calls import Reply, Request
from longreach.core.http_client import Upload
from longreach.models.base import CallError, Model
from longreach.models.http.faults import Rejected
from longreach.models.http.optional_parts import PARTS, Parts
from longreach.models.http.remote import Remote
from longreach.models.http.transport import Json, encode

# How far this machine's clock may be ahead of the service's.
_CLOCK_SLACK = 3600.0
_CANCELLED = "It was cancelled at the service. To go on is to send its unanswered calls again."


class Refused(CallError):
    """The service turned a request down, so it made no batch."""


class Gone(Refused):
    """The service has no batch or file with the id that was asked for."""


@dataclass(frozen=True)
class Result:
    """One request's outcome in a batch that has ended."""

    status: int
    body: Any
    parts: Parts


@dataclass(frozen=True)
class Ended:
    #: By key. Requests that expired or were cancelled are missing, and were not charged.
    results: dict[str, Result] = field(default_factory=dict)
    #: Why the batch as a whole was not run to its end, where that is so.
    problem: str = ""
    #: Whether that was for want of room in the account's queue.
    queue_full: bool = False


class Batches(ABC):
    """Each method makes one attempt, and raises `CallError`."""

    max_requests: ClassVar[int]
    #: Of the lines together, with one byte between each two.
    max_bytes: ClassVar[int]

    def __init__(self, model: Remote) -> None:
        self.model = model

    def line(self, key: str, request: Request) -> bytes:
        """Write a request as a line of a batch. The key is at most 56 letters, digits and underscores."""
        request = request.with_system_apart()
        parts = self.model.parts(request)
        body = {name: value for name, value in self.model.body(request, parts).items() if not name.startswith("stream")}
        # The id records what was sent, since another process may be the one to read the result.
        sent = sum(1 << PARTS[name].bit for name in parts)
        return encode(self._entry(f"{key}-{sent:x}", body))

    def reply(self, result: Result, request: Request) -> Reply:
        """Raises `CallError` where the request should be sent again."""
        rejected = Rejected(result.status, result.body) if result.status != 200 else None
        if rejected is None:
            try:
                return self.model.reply(result.body, request, result.parts)
            except Rejected as error:
                rejected = error
        if self.model.adapt(rejected, result.parts):
            raise CallError("transient", self.model.endpoint.scrub(rejected.message))
        # Neither service bills a request of a batch that ended in an error.
        try:
            return replace(self.model.failure(rejected), billable=False)
        except CallError as error:
            error.billable = False
            raise

    @abstractmethod
    async def submit(self, tag: str, lines: Sequence[bytes]) -> str:
        """Start a batch and return its id. After any error but `Refused`, the batch may still exist: see `find`."""

    @abstractmethod
    async def find(self, tag: str, size: int, since: float) -> list[str]:
        """List the ids of batches that could be the one submitted with this tag and size, at about this Unix time."""

    @abstractmethod
    async def poll(self, batch: str) -> Ended | None:
        """Fetch the results of a batch, or return None while it is running."""

    @abstractmethod
    def _entry(self, custom_id: str, body: Json) -> Json: ...

    async def _content(self, path: str, body: bytes | Upload | None = None) -> bytes:
        try:
            return (await self.model.transport.send(path, body)).content
        except Rejected as error:
            rejected = error
        try:
            failure = CallError("fatal", f"The batch service refused: {self.model.failure(rejected).reason}")
        except CallError as error:
            failure = error
        if rejected.status >= 500 or rejected.status == 408:
            raise failure
        raise (Gone if rejected.status == 404 else Refused)(failure.kind, str(failure), failure.retry_after)

    async def _json(self, path: str, field: str, body: bytes | Upload | None = None) -> Json:
        return self._parse(await self._content(path, body), field)

    async def _records(self, path: str) -> list[Json]:
        lines = (await self._content(path)).splitlines()
        return [self._parse(line, "custom_id") for line in lines if line.strip()]

    def _parse(self, content: bytes, field: str) -> Json:
        """Parse a JSON object that must have this field."""
        with suppress(ValueError):
            if isinstance(record := json.loads(content), dict) and field in record:
                return record
        raise self.model.transport.garbled()

    async def _recent(self, path: str, cursor: str, since: float) -> list[Json]:
        """List the account's batches back to a time. Both services list the newest first."""
        batches: list[Json] = []
        while True:
            page = await self._json(
                f"{path}?limit=100" + (f"&{cursor}={quote(batches[-1]['id'])}" if batches else ""), "data"
            )
            recent = [batch for batch in page["data"] if _time(batch["created_at"]) >= since - _CLOCK_SLACK]
            batches += recent
            if not (recent and page.get("has_more")) or len(recent) < len(page["data"]):
                return batches


class OpenAIBatches(Batches):
    max_requests = 50_000
    max_bytes = 199_000_000

    def _entry(self, custom_id: str, body: Json) -> Json:
        return {"custom_id": custom_id, "method": "POST", "url": f"/v1{self.model.path}", "body": body}

    async def submit(self, tag: str, lines: Sequence[bytes]) -> str:
        upload = Upload({"purpose": "batch"}, f"longreach-{tag}.jsonl", b"\n".join([*lines, b""]))
        file = await self._json("/files", "id", upload)
        order = {
            "input_file_id": file["id"],
            "endpoint": f"/v1{self.model.path}",
            "completion_window": "24h",
            "metadata": {"longreach": tag},
        }
        return str((await self._json("/batches", "id", encode(order)))["id"])

    async def find(self, tag: str, size: int, since: float) -> list[str]:
        batches = await self._recent("/batches", "after", since)
        return [batch["id"] for batch in batches if (batch.get("metadata") or {}).get("longreach") == tag]

    async def poll(self, batch: str) -> Ended | None:
        state = await self._json(f"/batches/{quote(batch)}", "status")
        if state["status"] not in ("completed", "expired", "cancelled", "failed"):
            return None
        results: dict[str, Result] = {}
        for file in filter(None, (state.get("error_file_id"), state.get("output_file_id"))):
            for record in await self._records(f"/files/{quote(file)}/content"):
                response = record.get("response") or {}
                if response.get("status_code"):
                    results |= _result(record["custom_id"], response["status_code"], response.get("body"))
                elif (record.get("error") or {}).get("code") not in ("batch_expired", "batch_cancelled"):
                    results |= _result(record["custom_id"], 200, {"error": record.get("error")})
        if state["status"] != "failed":
            return Ended(results, _CANCELLED if state["status"] == "cancelled" else "")
        error = Rejected(400, (state.get("errors") or {}).get("data"))
        problem = self.model.endpoint.scrub(error.message) or "It failed, and no reason was given."
        return Ended(results, problem, queue_full="token_limit_exceeded" in error.words)


class AnthropicBatches(Batches):
    max_requests = 100_000
    max_bytes = 255_000_000
    _PATH = "/v1/messages/batches"

    def _entry(self, custom_id: str, body: Json) -> Json:
        return {"custom_id": custom_id, "params": body}

    async def submit(self, tag: str, lines: Sequence[bytes]) -> str:
        return str((await self._json(self._PATH, "id", b'{"requests":[%b]}' % b",".join(lines)))["id"])

    async def find(self, tag: str, size: int, since: float) -> list[str]:
        # A batch carries no label here. The keys in its results show whether it is ours.
        batches = await self._recent(self._PATH, "after_id", since)
        return [batch["id"] for batch in batches if sum(batch["request_counts"].values()) == size]

    async def poll(self, batch: str) -> Ended | None:
        path = f"{self._PATH}/{quote(batch)}"
        state = await self._json(path, "processing_status")
        if state["processing_status"] != "ended":
            return None
        results: dict[str, Result] = {}
        # Not its `results_url`, which could lead the key to another host.
        for record in await self._records(f"{path}/results"):
            result = record["result"]
            if result["type"] in ("succeeded", "errored"):
                results |= _result(record["custom_id"], 200, result.get("message") or {"error": result.get("error")})
        return Ended(results, _CANCELLED if state.get("cancel_initiated_at") else "")


BATCH_PROVIDERS: dict[str, type[Batches]] = {
    "openai": OpenAIBatches,
    "openai-responses": OpenAIBatches,
    "anthropic": AnthropicBatches,
}


def batches_for(model: Model) -> Batches:
    assert isinstance(model, Remote)
    return BATCH_PROVIDERS[model.spec.provider](model)


def _result(custom_id: str, status: int, body: Any) -> dict[str, Result]:
    """Key a result by its call. An id that `line` did not write gives nothing."""
    key, _, sent = custom_id.rpartition("-")
    try:
        mask = int(sent, 16)
    except ValueError:
        return {}
    return {key: Result(status, body, frozenset(name for name, part in PARTS.items() if mask >> part.bit & 1))}


def _time(value: float | str) -> float:
    return datetime.fromisoformat(value).timestamp() if isinstance(value, str) else value
