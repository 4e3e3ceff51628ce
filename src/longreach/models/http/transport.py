"""Sends a request to a service with its credentials, and reads the response, in one attempt."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from longreach.core.http_client import HttpClient, NoResponse, Response, Upload
from longreach.models.base import CallError
from longreach.models.cloud.sign_in import SignIn
from longreach.models.http.endpoint import Endpoint
from longreach.models.http.faults import Rejected

Json = dict[str, Any]


class Unreachable(CallError):
    """No whole response came from a service."""

    def __init__(self, endpoint: Endpoint, error: NoResponse) -> None:
        message = f"The connection to {endpoint.shown} failed: {endpoint.quote(str(error))}."
        super().__init__("transient", message, billable=not error.never_sent)
        self.advice = error.advice


def encode(body: Any) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:
        return json.dumps(body).encode()  # It can escape half of a surrogate pair.


class Transport:
    """Each method raises `Rejected` for any status but success, and `CallError` where no whole response came."""

    def __init__(
        self, endpoint: Endpoint, base: str, headers: Mapping[str, str], sign_in: SignIn | None = None
    ) -> None:
        """Paths that start with a slash are added to `base`. Of two headers with one name, the later one is sent."""
        self.endpoint = endpoint
        #: Headers of the most recent successful response.
        self.response_headers: Mapping[str, str] = {}
        self._base = base
        self._headers = {"Accept": "application/json"} | {name.title(): value for name, value in headers.items()}
        self._sign_in = sign_in
        self._client = HttpClient(endpoint.url)

    async def json(self, path: str, body: Json | None = None) -> Any:
        """POST the body, or GET where there is none. A stream of events comes back as a list of them."""
        content = None if body is None else encode(body)
        del body  # A long prompt is held once, not twice, while its reply is awaited.
        response = await self.send(path, content)
        self.response_headers = response.headers
        try:
            if response.headers.get("content-type", "").startswith("text/event-stream"):
                lines = (line[5:].strip() for line in response.content.splitlines() if line.startswith(b"data:"))
                return [json.loads(line) for line in lines if line and line != b"[DONE]"]
            return json.loads(response.content)
        except ValueError:
            raise self.garbled() from None

    async def send(self, path: str, body: bytes | Upload | None = None) -> Response:
        """POST encoded JSON or a file, or GET where there is neither."""
        url, headers = self._url(path), dict(self._headers)
        content = body if isinstance(body, bytes) else None
        if content is not None:
            headers["Content-Type"] = "application/json"
        if self._sign_in:
            headers |= await self._sign_in.headers_for(url, content)
        try:
            response = await self._client.request(url, headers, body)
        except NoResponse as error:
            raise Unreachable(self.endpoint, error) from None
        if response.status >= 300:
            raise Rejected(response.status, _error_body(response.content), response.headers)
        return response

    def garbled(self) -> CallError:
        return CallError("transient", f"{self.endpoint.shown} sent a reply that is not whole JSON.", billable=True)

    async def close(self) -> None:
        await self._client.close()

    def _url(self, path: str) -> str:
        from yarl import URL

        # A path that has escapes is kept as it is written.
        url = URL(self._base + path if path.startswith("/") else path, encoded="%" in path)
        return str(url.extend_query(self.endpoint.query))


def _error_body(content: bytes) -> Any:
    text = content.decode(errors="replace")
    try:
        return json.loads(text)
    except ValueError:
        return text
