"""JSON to a service and back, in one attempt.

The makers' clients are used at their lowest public level. Their typed methods walk every request
and build models of every reply, which costs more than all the rest of a trial.
"""

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pydantic_core import PydanticSerializationError, to_json

from longreach.models.base import CallError
from longreach.models.http.endpoint import Endpoint, is_loopback
from longreach.models.http.faults import Rejected

Json = dict[str, Any]

CONNECT_SECONDS = 30.0
# Under the 5 seconds after which common servers close an idle connection.
_IDLE_SECONDS = 4.0


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes


class Unreachable(CallError):
    """No whole response came."""

    def __init__(self, endpoint: Endpoint, error: BaseException) -> None:
        kinds = {type(error).__name__}
        while error.__cause__ is not None and str(error.__cause__):
            error = error.__cause__
            kinds.add(type(error).__name__)
        never_sent = any(kind.startswith(("ClientConnector", "ConnectError", "ConnectionTimeout")) for kind in kinds)
        cause = endpoint.scrub(str(error) or type(error).__name__).rstrip(".")
        super().__init__("transient", f"The connection to {endpoint.url} failed: {cause}.", billable=not never_sent)


def encode(body: Any) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:
        return json.dumps(body).encode()  # It can escape half of a surrogate pair.


def _accepted(response: Response) -> Response:
    if response.status < 300:
        return response
    text = response.content.decode(errors="replace")
    try:
        body = json.loads(text)
    except ValueError:
        body = text
    raise Rejected(response.status, body, response.headers)


class Transport(ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        #: Those of the latest success.
        self.headers: Mapping[str, str] = {}

    @abstractmethod
    async def json(self, path: str, body: Json | None = None) -> Any:
        """POST the body, or GET where there is none. A stream of events comes back as a list of them.

        Raises `Rejected` for any status but success, and `CallError` where no whole reply came.
        """

    @abstractmethod
    async def close(self) -> None: ...

    def garbled(self) -> CallError:
        return CallError("transient", f"{self.endpoint.url} sent a reply that is not whole JSON.", billable=True)


class HttpTransport(Transport):
    @abstractmethod
    async def exchange(self, path: str, content: bytes | None, content_type: str) -> Response:
        """POST the content, or GET where there is none. Raises `Unreachable`."""

    async def send(self, path: str, content: bytes | None = None, content_type: str = "application/json") -> Response:
        """Raises `Rejected` for any status but success."""
        return _accepted(await self.exchange(path, content, content_type))

    async def json(self, path: str, body: Json | None = None) -> Any:
        response = await self.send(path, None if body is None else encode(body))
        self.headers = response.headers
        try:
            if response.headers.get("content-type", "").startswith("text/event-stream"):
                lines = (line[5:].strip() for line in response.content.splitlines() if line.startswith(b"data:"))
                return [json.loads(line) for line in lines if line and line != b"[DONE]"]
            return json.loads(response.content)
        except ValueError:
            raise self.garbled() from None


class PlainTransport(HttpTransport):
    """Without any maker's client, whose import and whose work on each call would be a third of a run's CPU."""

    def __init__(self, endpoint: Endpoint, base: str) -> None:
        import aiohttp

        super().__init__(endpoint)
        self._base = base
        tls: Any = True
        if endpoint.url.startswith("https:"):
            import httpx2

            tls = httpx2.create_ssl_context()  # The authorities that the makers' clients trust.
        login = endpoint.basic or (endpoint.key and f"Bearer {endpoint.key}")
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=tls),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy_for(endpoint.url),
        )
        # Not among the session's headers, which would also go to a proxy.
        self._headers = {"Authorization": login} if login else {}

    async def exchange(self, path: str, content: bytes | None, content_type: str) -> Response:
        import aiohttp

        try:
            async with self._session.request(
                "GET" if content is None else "POST",
                self._base + path if path.startswith("/") else path,
                params=self.endpoint.query,
                # A large body goes in pieces, so that other calls are served meanwhile.
                data=io.BytesIO(content) if content and len(content) > 2**20 else content,
                headers={**self._headers, "Content-Type": content_type},
                allow_redirects=False,
            ) as response:
                return Response(response.status, response.headers, await response.read())
        except (aiohttp.ClientError, OSError) as error:
            raise Unreachable(self.endpoint, error) from None

    async def close(self) -> None:
        await self._session.close()


def proxy_for(url: str) -> str | None:
    """Looked up once: aiohttp's own way does it for every call, and also sends what it finds in `.netrc`."""
    if is_loopback(url):
        return None
    from urllib.request import getproxies, proxy_bypass

    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


class ClientTransport(HttpTransport):
    """Through OpenAI's or Anthropic's client, which share their form."""

    def __init__(self, endpoint: Endpoint, sdk: Any, client: Any, headers: Mapping[str, Any]) -> None:
        super().__init__(endpoint)
        self._sdk = sdk
        self._client = client
        self._headers = {**headers, **({"Authorization": endpoint.basic} if endpoint.basic else {})}

    async def exchange(self, path: str, content: bytes | None, content_type: str) -> Response:
        if content is None:
            return await self._request(self._client.get, path, content_type)
        return await self._request(self._client.post, path, content_type, content=content)

    async def upload(self, path: str, fields: Mapping[str, str], name: str, content: bytes) -> Response:
        """POST a form with one file. Raises `Rejected` for any status but success."""
        form = {"body": dict(fields), "files": [("file", (name, content))]}
        return _accepted(await self._request(self._client.post, path, "multipart/form-data", **form))

    async def _request(self, method: Any, path: str, content_type: str, **payload: Any) -> Response:
        import aiohttp
        import httpx2

        options = {"headers": {**self._headers, "Content-Type": content_type}, "params": self.endpoint.query}
        try:
            response = await method(path, cast_to=httpx2.Response, options=options, **payload)
        except self._sdk.APIStatusError as error:
            response = error.response
        except (self._sdk.APIConnectionError, aiohttp.ClientError, httpx2.HTTPError, OSError) as error:
            raise Unreachable(self.endpoint, error) from None
        return Response(response.status_code, response.headers, response.content)

    async def close(self) -> None:
        await self._client.close()


def transport_options(endpoint: Endpoint) -> dict[str, Any]:
    """The engine owns time limits and concurrency, and a redirect would take the prompt elsewhere."""
    import httpx2

    return {
        "timeout": httpx2.Timeout(None, connect=CONNECT_SECONDS),
        "limits": httpx2.Limits(max_connections=10_000, max_keepalive_connections=1000, keepalive_expiry=_IDLE_SECONDS),
        "follow_redirects": False,
        "trust_env": not is_loopback(endpoint.url),
        # Loading the authorities' certificates is slow, and plain HTTP has no use for them.
        "verify": endpoint.url.startswith("https:"),
    }
