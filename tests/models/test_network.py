"""Proxies and certificates. The host `model.invalid` exists only behind the proxy, which is on loopback."""

import asyncio
import select
import socket
import socketserver
import sys
import threading
from contextlib import suppress

import pytest
from models.certificates import authority_file, with_tls
from models.clouds import isolate
from models.loopback import Answer
from models.services import QUESTION, Anthropic, Chat, Google

from longreach.core.errors import InputError
from longreach.core.http_client import HttpClient
from longreach.models.base import CallError

CLIENTS = pytest.mark.parametrize("kind", [Chat, Anthropic, Google])
HIDDEN = "https://model.invalid"


class Proxy(socketserver.ThreadingTCPServer):
    """Takes SOCKS 5 and HTTP's CONNECT, notes the host that is asked for, and joins the caller to one server."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Tunnel)
        self.target, self.asked, self.address = target, [], f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Tunnel(socketserver.BaseRequestHandler):
    def handle(self):
        caller, opening = self.request, self.request.recv(4096)
        if opening[0] == 5:
            caller.sendall(b"\5\0")
            opening = caller.recv(4096)
        self.server.asked.append(opening)
        caller.sendall(b"\5\0\0\1" + bytes(6) if opening[0] == 5 else b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(self.server.target) as server, suppress(OSError):
            while data := (ready := select.select([caller, server], [], [])[0][0]).recv(65536):
                (server if ready is caller else caller).sendall(data)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)
    monkeypatch.setattr("longreach.models.http.remote._LOOKUP_RETRIES", 0)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("THE_KEY", "a-made-up-key")


@CLIENTS
@pytest.mark.parametrize(("variable", "scheme"), [("HTTPS_PROXY", "http"), ("ALL_PROXY", "socks5")])
def test_calls_go_through_the_proxy_which_sees_no_key(monkeypatch, kind, variable, scheme):
    if scheme == "socks5":
        pytest.importorskip("aiohttp_socks")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority_file()))
    with with_tls(kind()) as service, Proxy(service.server_address) as proxy:
        monkeypatch.setenv(variable, f"{scheme}://{proxy.address}")
        assert service.ask(base_url=HIDDEN, api_key_env="THE_KEY").text == "4821"
    assert proxy.asked
    assert all(b"model.invalid" in opening and b"made-up" not in opening for opening in proxy.asked), proxy.asked


@CLIENTS
@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_a_proxy_that_is_down_is_named_and_costs_nothing(monkeypatch, kind, scheme):
    if scheme != "http":
        pytest.importorskip("aiohttp_socks")
    with kind() as service:
        with Proxy(None) as proxy:
            monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:hunter22@{proxy.address}")
        with pytest.raises(InputError, match=r"refused.*through a proxy") as caught:
            service.ask(base_url=HIDDEN)
        assert "hunter22" not in str(caught.value)

        async def call(model):
            try:
                await model.complete(QUESTION)
            except CallError as error:
                return error.billable
            finally:
                await model.close()

        assert asyncio.run(call(service.model(base_url=HIDDEN))) is False


@CLIENTS
def test_socks_without_its_extra_gives_the_install_command(monkeypatch, kind):
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:9")
    monkeypatch.setitem(sys.modules, "aiohttp_socks", None)
    with kind() as service, pytest.raises(InputError, match=r"pip install .*\[socks\]"):
        service.ask(base_url=HIDDEN)


@CLIENTS
def test_a_companys_authority_is_trusted_only_once_it_is_named(monkeypatch, kind):
    with with_tls(kind()) as service:
        with pytest.raises(InputError, match=r"certificate is not trusted.*SSL_CERT_FILE"):
            service.ask()
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authority_file()))
        assert service.ask().text == "4821"


def test_a_bundle_that_cannot_be_read_is_named(monkeypatch, tmp_path):
    (tmp_path / "notes.pem").write_text("Not a certificate.")
    with with_tls(Chat()) as service:
        for name, cause in (("notes.pem", "no PEM certificate"), ("missing.pem", "No such file")):
            monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / name))
            with pytest.raises(InputError, match=f"CURL_CA_BUNDLE.*{cause}"):
                service.ask()


def test_connections_send_probes_while_a_model_is_silent(monkeypatch):
    connected, connect = [], socket.socket.connect

    def noting(own, address):
        connected.append(own.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        return connect(own, address)

    monkeypatch.setattr(socket.socket, "connect", noting)
    with Anthropic() as service:
        service.ask()
    assert connected
    assert all(connected)


def test_a_download_may_follow_a_redirect():
    async def download(url):
        client = HttpClient(url)
        try:
            return await client.request(url, {}, follow_redirects=True)
        finally:
            await client.close()

    with Chat() as service:
        service.special = {"/moved": [Answer(b"", 302, {"Location": "/v1/models"})]}
        assert asyncio.run(download(f"{service.url}/moved")).status == 200
