"""Proxies and certificate authorities, read from the usual variables in the same way for every client."""

import os
import ssl
from typing import Any
from urllib.parse import urlsplit

from longreach.core.errors import InputError, require
from longreach.models.http.endpoint import Endpoint, is_loopback

CONNECT_SECONDS = 30.0
#: Under the 5 seconds after which common servers close an idle connection.
IDLE_SECONDS = 4.0

_AUTHORITY_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE")


def proxy_for(url: str) -> str | None:
    """Find the proxy for an address. Calls to this machine never go through a proxy."""
    if is_loopback(url):
        return None
    from urllib.request import getproxies, proxy_bypass

    parts, proxies = urlsplit(url), getproxies()
    kind = parts.scheme if proxies.get(parts.scheme) else "all"
    if not proxies.get(kind) or proxy_bypass(parts.netloc):
        return None
    scheme, _, address = proxies[kind].rpartition("://")
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())
    if scheme not in ("http", "https", "socks5", "socks5h"):
        raise InputError(f"{kind.upper()}_PROXY must start with http://, https://, socks5:// or socks5h://.")
    return f"{scheme}://{address}"


def trusted_authorities() -> ssl.SSLContext:
    """Trust the authorities in every variable that is set, or the system's own where none is."""
    given = {name: path for name in _AUTHORITY_VARIABLES if (path := os.environ.get(name))}
    if not given:
        import httpx2

        return httpx2.create_ssl_context()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for name, path in given.items():
        try:
            context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))  # noqa: PTH112
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            if name != "SSL_CERT_DIR":  # It may list several folders, which OpenSSL reads by itself below.
                raise InputError(f"Cannot read the certificates in {name} ({path}): {cause}.") from None
    if "SSL_CERT_FILE" not in given:  # A bundle that was set for one other tool may hold only a company's authority.
        context.load_default_certs()
    return context


def client_options(endpoint: Endpoint) -> dict[str, Any]:
    """Make the settings of an httpx client.

    The engine owns time limits and concurrency, and a redirect would take the prompt elsewhere.
    """
    import httpx2

    proxy = proxy_for(endpoint.url)
    if proxy and proxy.startswith("socks"):
        require("socksio", "socks")
    return {
        "timeout": httpx2.Timeout(None, connect=CONNECT_SECONDS),
        "limits": httpx2.Limits(max_connections=10_000, max_keepalive_connections=1000, keepalive_expiry=IDLE_SECONDS),
        "follow_redirects": False,
        "trust_env": False,
        "proxy": proxy,
        # Loading the authorities' certificates is slow, and plain HTTP has no use for them.
        "verify": endpoint.url.startswith("https:") and trusted_authorities(),
    }
