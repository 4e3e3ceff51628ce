"""The HTTP client through which all of longreach's own requests go."""

import io
import os
import socket
import ssl
from collections.abc import Mapping
from typing import Any, NamedTuple

from longreach.core.errors import require
from longreach.core.network import proxy_for, trusted_authorities

_CONNECT_SECONDS = 30.0
# Under the 5 seconds after which common servers close an idle connection.
_IDLE_SECONDS = 4.0
_KEEPALIVE_SECONDS = 60
_LONGEST_HEADER = 2**16
# How the names begin of those errors of aiohttp and aiohttp-socks that come before any byte of the request has left.
_BEFORE_SENDING = ("ClientConnector", "ConnectionTimeout", "Proxy", "ClientProxy", "ClientHttpProxy")


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes


class Upload(NamedTuple):
    """A multipart form with one file."""

    fields: Mapping[str, str]
    file_name: str
    content: bytes


class NoResponse(Exception):
    """No whole response came. The message is the cause, which may quote the address."""

    def __init__(self, error: BaseException, *, proxied: bool) -> None:
        chain = [error]
        while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
            chain.append(cause)
        super().__init__(_cause(chain))
        self.never_sent = any(type(link).__name__.startswith(_BEFORE_SENDING) for link in chain)
        #: What the user should look at if the fault does not pass.
        self.advice = "Check the address, and that the server is running."
        if any(isinstance(link, ssl.SSLCertVerificationError) for link in chain):
            self.advice = "To trust your company's certificate authority, set SSL_CERT_FILE to its PEM file."
        elif proxied:
            self.advice = "The call goes through a proxy: check HTTPS_PROXY, ALL_PROXY and NO_PROXY, and the address."


class HttpClient:
    """Keeps connections to the host of `url`. Time limits, concurrency and retries are the caller's."""

    def __init__(self, url: str, *, longest_silence: float | None = None) -> None:
        import aiohttp

        # Loading the authorities' certificates is slow, and plain HTTP has no use for them.
        tls = trusted_authorities() if url.startswith("https:") else True
        pool: dict[str, Any] = {"limit": 0, "keepalive_timeout": _IDLE_SECONDS, "ssl": tls}
        proxy = proxy_for(url)  # aiohttp would look it up for every call, and send what is in `.netrc`.
        self._proxied = bool(proxy)
        self._faults: tuple[type[Exception], ...] = (aiohttp.ClientError, OSError, EOFError)
        if proxy and proxy.startswith("socks"):
            socks = require("aiohttp_socks", "socks")
            connector, proxy = socks.ProxyConnector.from_url(proxy.replace("5h:", "5:", 1), rdns=True, **pool), None
            self._faults += (socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError)
        else:
            connector = aiohttp.TCPConnector(socket_factory=_socket_with_keepalive, **pool)
        self._session = aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS, sock_read=longest_silence),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy,
            max_field_size=_LONGEST_HEADER,
        )

    async def request(
        self,
        url: str,
        headers: Mapping[str, str],
        body: bytes | Upload | None = None,
        *,
        follow_redirects: bool = False,
    ) -> Response:
        """POST the body, or GET where there is none. The URL is sent as it is written. Raises `NoResponse`.

        A request with a key or a prompt must not follow redirects, which could lead it to another host.
        """
        from yarl import URL

        try:
            async with self._session.request(
                "GET" if body is None else "POST",
                URL(url, encoded=True),
                data=_payload(body),
                headers=headers,  # The session's own headers would also go to a proxy.
                allow_redirects=follow_redirects,
            ) as response:
                return Response(response.status, response.headers, await response.read())
        except self._faults as error:
            failure = NoResponse(error, proxied=self._proxied)
        raise failure  # Outside the handler, so that it does not chain to an error that may hold the key.

    async def close(self) -> None:
        await self._session.close()


def _payload(body: bytes | Upload | None) -> Any:
    if isinstance(body, Upload):
        from aiohttp import FormData

        form = FormData(body.fields)
        form.add_field("file", io.BytesIO(body.content), filename=body.file_name)
        return form
    # A large body goes in pieces, so that other calls are served meanwhile.
    return io.BytesIO(body) if body and len(body) > 2**20 else body


def _socket_with_keepalive(address: tuple[Any, ...]) -> socket.socket:
    """Make a socket that sends probes, since routers drop a connection that is silent while a model works."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # The second is macOS's name for the first.
        if hasattr(socket, name):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEPALIVE_SECONDS)
    return made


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
