"""Sends JSON through OpenAI's or Anthropic's client, which share their form.

The clients are used at their lowest public level. Their typed methods walk every request and build
models of every reply, which costs more than all the rest of a trial.
"""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from longreach.models.http.endpoint import Endpoint
from longreach.models.http.transport import HttpTransport, Response, Unreachable, accepted

#: Signs in where that is due, and returns any headers that the request needs for it.
Authorize = Callable[[], Awaitable[Mapping[str, str]]]


class ClientTransport(HttpTransport):
    def __init__(
        self, endpoint: Endpoint, sdk: Any, client: Any, headers: Mapping[str, Any], authorize: Authorize | None = None
    ) -> None:
        super().__init__(endpoint)
        self._sdk = sdk
        self._authorize = authorize
        self._client = client
        self._headers = {**headers, **({"Authorization": endpoint.basic} if endpoint.basic else {})}

    async def exchange(self, path: str, content: bytes | None, content_type: str) -> Response:
        if content is None:
            return await self._request(self._client.get, path, content_type)
        return await self._request(self._client.post, path, content_type, content=content)

    async def upload(self, path: str, fields: Mapping[str, str], name: str, content: bytes) -> Response:
        """POST a form with one file. Raises `Rejected` for any status but success."""
        form = {"body": dict(fields), "files": [("file", (name, content))]}
        return accepted(await self._request(self._client.post, path, "multipart/form-data", **form))

    async def _request(self, method: Any, path: str, content_type: str, **payload: Any) -> Response:
        import httpx2

        headers = {
            **self._headers,
            **(await self._authorize() if self._authorize else {}),
            "Content-Type": content_type,
        }
        options = {"headers": headers, "params": self.endpoint.query}
        try:
            response = await method(path, cast_to=httpx2.Response, options=options, **payload)
        except self._sdk.APIStatusError as error:
            response = error.response
        except (self._sdk.APIConnectionError, httpx2.HTTPError, OSError) as error:
            raise Unreachable(self.endpoint, error) from None
        return Response(response.status_code, response.headers, response.content)

    async def close(self) -> None:
        await self._client.close()


class RoutingTransport(ClientTransport):
    """Sends through a client that moves the model's name from the body into the route, as a cloud's client does."""

    async def exchange(self, path: str, content: bytes | None, content_type: str) -> Response:
        assert content is not None
        return await self._request(self._client.post, path, content_type, body=json.loads(content))
