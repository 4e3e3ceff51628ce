"""Proxies and certificate authorities, read from the usual variables."""

import ipaddress
import os
import ssl
import sys
from urllib.parse import urlsplit

from longreach.core.errors import InputError

_AUTHORITY_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE")


def is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def proxy_for(url: str) -> str | None:
    """Find the proxy for an address. Calls to this machine never go through a proxy."""
    parts = urlsplit(url)
    if is_this_machine(parts.hostname or ""):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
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
        return _system_authorities()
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


def _system_authorities() -> ssl.SSLContext:
    # On Linux, truststore loads the authorities anew for each connection, so it serves only where OpenSSL finds none.
    if sys.platform == "linux" and ssl.get_default_verify_paths().cafile:
        return ssl.create_default_context()
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
