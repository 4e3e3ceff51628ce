"""Sends JSON through Google's client, which has a method for each route and no general one."""

import json
import re
import ssl
from typing import Any

from longreach.models.http.endpoint import Endpoint
from longreach.models.http.faults import Rejected
from longreach.models.http.network import client_options
from longreach.models.http.sdk_transport import Authorize
from longreach.models.http.transport import Json, Transport, Unreachable


class GenaiTransport(Transport):
    def __init__(self, endpoint: Endpoint, version: str, account: Json, authorize: Authorize | None = None) -> None:
        """`version` is used unless the address names one. `account` holds the client's key, or its cloud project."""
        import httpx2
        from google import genai

        super().__init__(endpoint)
        self._authorize = authorize
        base = endpoint.url
        if found := re.fullmatch(r"(.*)/(v1\w*)", base):
            base, version = found.groups()
        # With its own aiohttp client it would send a request again, unasked, after a dropped connection.
        self._http = httpx2.AsyncClient(params=endpoint.query, **client_options(endpoint))
        # The client prepares connections that are never used. Each would load every certificate, and every proxy.
        idle = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        options: Any = {
            "client_args": {"verify": idle, "trust_env": False},
            "async_client_args": {"verify": idle, "ssl": idle},
            "base_url": base,
            "api_version": version,
            "httpx_async_client": self._http,
            "headers": {"Authorization": endpoint.basic} if endpoint.basic else {},
        }
        self._client = genai.Client(**account, http_options=options)

    async def json(self, path: str, body: Json | None = None) -> Any:
        import httpx2
        from google.genai import errors

        if self._authorize:
            await self._authorize()
        try:
            return await self._call(path, body)
        except errors.APIError as error:
            raise Rejected(error.code, error.details, getattr(error.response, "headers", None)) from None
        except (httpx2.HTTPError, OSError) as error:
            raise Unreachable(self.endpoint, error) from None
        except (ValueError, TypeError, AttributeError):
            raise self.garbled() from None

    async def _call(self, path: str, body: Json | None) -> Any:
        models = self._client.aio.models
        if body is None:
            return (await models.get(model=path)).model_dump()
        model, _, method = path.rpartition(":")
        if method == "countTokens":
            return (await models.count_tokens(model=model, contents=body["contents"])).model_dump()
        config: Any = {
            "should_return_http_response": True,
            "automatic_function_calling": {"disable": True},
            "http_options": {"extra_body": {key: value for key, value in body.items() if key != "contents"}},
        }
        response = (
            await models.generate_content(model=model, contents=body["contents"], config=config)
        ).sdk_http_response
        return json.loads((response and response.body) or "")

    async def close(self) -> None:
        await self._http.aclose()
        self._client.close()
