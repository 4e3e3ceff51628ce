"""Sends JSON to a service and reads its response, in one attempt."""

import io
import json
import os
import socket
import ssl
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic_core import PydanticSerializationError, to_json

from longreach.core.errors import require
from longreach.models.base import CallError
from longreach.models.http.endpoint import Endpoint
from longreach.models.http.faults import Rejected
from longreach.models.http.network import CONNECT_SECONDS, IDLE_SECONDS, proxy_for, trusted_authorities

Json = dict[str, Any]

# The errors of aiohttp and httpx that come before any byte of the request has left.
_BEFORE_SENDING = (
    "ClientConnector",
    "ConnectError",
    "ConnectTimeout",
    "ConnectionTimeout",
    "Proxy",
    "ClientProxy",
    "ClientHttpProxy",
)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes


class Unreachable(CallError):
    """No whole response came."""

    def __init__(self, endpoint: Endpoint, error: BaseException) -> None:
        chain = [error]
        while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
            chain.append(cause)
        never_sent = any(type(link).__name__.startswith(_BEFORE_SENDING) for link in chain)
        message = f"The connection to {endpoint.shown} failed: {endpoint.scrub(_cause(chain)).rstrip('.')}."
        #: What the user should look at if the fault does not pass.
        self.advice = "Check the address, and that the server is running."
        if any(isinstance(link, ssl.SSLCertVerificationError) for link in chain):
            self.advice = "To trust your company's certificate authority, set SSL_CERT_FILE to its PEM file."
        elif proxy_for(endpoint.url):
            self.advice = "The call goes through a proxy: check HTTPS_PROXY, ALL_PROXY and NO_PROXY, and the address."
        super().__init__("transient", message, billable=not never_sent)


def _cause(chain: list[BaseException]) -> str:
    """Word the innermost cause of a failed connection, without the resolved address that libraries add."""
    for link in reversed(chain):
        if isinstance(link, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({getattr(link, 'verify_message', 'no reason given')})"
        if isinstance(link, socket.gaierror):
            return "its host name was not found"
        if isinstance(link, OSError) and link.errno and not isinstance(link, ssl.SSLError):
            return os.strerror(link.errno)
    return next(filter(None, map(str, reversed(chain))), type(chain[0]).__name__)


def encode(body: Any) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:
        return json.dumps(body).encode()  # It can escape half of a surrogate pair.


def accepted(response: Response) -> Response:
    """Return a successful response, and raise `Rejected` for any other."""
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
        #: Headers of the most recent successful response.
        self.headers: Mapping[str, str] = {}

    @abstractmethod
    async def json(self, path: str, body: Json | None = None) -> Any:
        """POST the body, or GET where there is none. A stream of events comes back as a list of them.

        Raises `Rejected` for any status but success, and `CallError` where no whole reply came.
        """

    @abstractmethod
    async def close(self) -> None: ...

    def garbled(self) -> CallError:
        return CallError("transient", f"{self.endpoint.shown} sent a reply that is not whole JSON.", billable=True)


class HttpTransport(Transport):
    @abstractmethod
    async def exchange(self, path: str, content: bytes | None, content_type: str) -> Response:
        """POST the content, or GET where there is none. Raises `Unreachable`."""

    async def send(self, path: str, content: bytes | None = None, content_type: str = "application/json") -> Response:
        """Raises `Rejected` for any status but success."""
        return accepted(await self.exchange(path, content, content_type))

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
    """Sends with aiohttp, to servers that need no maker's client. It takes a third of httpx's CPU for a call."""

    def __init__(self, endpoint: Endpoint, base: str) -> None:
        import aiohttp

        super().__init__(endpoint)
        self._base = base
        tls = trusted_authorities() if endpoint.url.startswith("https:") else True
        pool: Json = {"limit": 0, "keepalive_timeout": IDLE_SECONDS, "ssl": tls}
        proxy = proxy_for(endpoint.url)  # aiohttp would look it up for every call, and send what is in `.netrc`.
        self._faults: tuple[type[Exception], ...] = (aiohttp.ClientError, OSError, EOFError)
        if proxy and proxy.startswith("socks"):
            socks = require("aiohttp_socks", "socks")
            connector, proxy = socks.ProxyConnector.from_url(proxy.replace("5h:", "5:", 1), rdns=True, **pool), None
            self._faults += (socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError)
        else:
            connector = aiohttp.TCPConnector(**pool)
        self._session = aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy,
        )

    async def authorize(self, method: str, url: str, content: bytes | None) -> Mapping[str, str]:
        """Return the headers that prove who is calling. The session's own headers would also go to a proxy."""
        return self.endpoint.authorization

    async def exchange(self, path: str, content: bytes | None, content_type: str) -> Response:
        from yarl import URL

        method = "GET" if content is None else "POST"
        # A signature covers the path as it is written, so aiohttp must not write its escapes anew.
        url = URL(self._base + path if path.startswith("/") else path, encoded="%" in path)
        url = url.with_query(self.endpoint.query)
        try:
            async with self._session.request(
                method,
                url,
                # A large body goes in pieces, so that other calls are served meanwhile.
                data=io.BytesIO(content) if content and len(content) > 2**20 else content,
                headers={**await self.authorize(method, str(url), content), "Content-Type": content_type},
                allow_redirects=False,
            ) as response:
                return Response(response.status, response.headers, await response.read())
        except self._faults as error:
            raise Unreachable(self.endpoint, error) from None

    async def close(self) -> None:
        await self._session.close()
