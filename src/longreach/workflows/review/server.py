"""The review page's server: on loopback, for whoever holds its token."""

import json
import re
import secrets
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qs

from longreach.core.errors import InputError, LongreachError
from longreach.core.protocols import Progress, no_progress
from longreach.report.html.review import review_page
from longreach.sources.paths import existing_path
from longreach.store.database import is_run
from longreach.store.run import Store
from longreach.workflows.review.address import Address
from longreach.workflows.review.items import Items, Stale
from longreach.workflows.review.questions import Questions
from longreach.workflows.review.verdicts import Verdicts

_MAX_BODY = 1_000_000


def open_items(target: str, docs: str | None, columns: str | None = None, progress: Progress = no_progress) -> Items:
    """A folder is a run, and a file is a question set."""
    path = existing_path(target)
    if path.is_dir():
        if docs or columns:
            raise InputError(f"{target} is a run, which holds its own evidence; leave out --docs and --columns.")
        return Verdicts(path)
    if not (docs := docs or _written_from(path)):
        raise InputError("To show each question beside its source, give the documents with --docs.")
    return Questions(path, docs, columns, progress)


def _written_from(path: Path) -> str | None:
    for folder in (path.with_name(f"{path.name}.calls"), path.parent):
        if is_run(folder):
            with Store.read(folder) as store:
                docs: str | None = store.manifest.question_documents.get()
            return docs
    return None


def open_server(items: Items, target: Path, port: int = 0) -> "ReviewServer":
    """Listen at the target's last address if its port is free, so that tabs from before a restart go on working."""
    last, server = Address.last_for(target), None
    if last.port and port in (0, last.port):
        with suppress(InputError):
            server = ReviewServer(items, last)
    server = server or ReviewServer(items, Address(port))
    Address(server.server_port, server.token).keep_for(target)
    return server


class ReviewServer(ThreadingHTTPServer):
    # On Windows this option would let two servers share a port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, items: Items, address: Address) -> None:
        self.items, self.token, port = items, address.token, address.port
        #: One request at a time reads or changes the items.
        self.turn = threading.Lock()
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot listen on port {port} ({error}); choose another --port, or give none.") from None

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own looks the host's name up, which can take seconds.
        self.server_port = self.server_address[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):  # A tab that was closed.
            super().handle_error(request, client_address)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/?token={self.token}"


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def do_GET(self) -> None:
        self._serve()

    def do_POST(self) -> None:
        self._serve()

    def log_message(self, format: str, *args: Any) -> None:
        """The page's address holds the token."""

    def _serve(self) -> None:
        path, _, query = self.path.partition("?")
        # Another site's page can reach loopback by pointing its own name at it, but cannot then change Host.
        hosts = [f"{name}:{self.server.server_port}" for name in ("127.0.0.1", "localhost")]
        origin = self.headers.get("Origin")
        if self.headers.get("Host") not in hosts or (origin and origin.removeprefix("http://") not in hosts):
            return self._json(403, {"error": "This page is served only to 127.0.0.1 and localhost."})
        is_page = (self.command, path) == ("GET", "/")
        token = parse_qs(query).get("token", [""])[0] if is_page else self.headers.get("X-Token", "")
        if not secrets.compare_digest(token.encode(errors="replace"), self.server.token.encode()):
            return self._json(403, {"error": "Wrong token. Open the address that `longreach review` printed."})
        if is_page:
            page, policy = review_page()
            return self._send(200, "text/html", page, policy)
        if not (match := re.fullmatch(r"/items(?:/([-0-9a-f]{1,40}))?", path)):
            return self._json(404, {"error": "There is no such page."})
        try:
            return self._json(200, self._answer(match[1]))
        except Stale as error:
            return self._json(409, {"error": str(error)})
        except (LongreachError, OSError) as error:
            return self._json(400, {"error": str(error)})

    def _answer(self, name: str | None) -> dict[str, Any]:
        decision, items = self._body() if self.command == "POST" else None, self.server.items
        with self.server.turn:
            if not name:
                return items.overview()._asdict()
            return items.item(name) if decision is None else items.decide(name, decision)

    def _body(self) -> dict[str, Any]:
        size = self.headers.get("Content-Length", "")
        if not re.fullmatch(r"[0-9]{1,9}", size) or int(size) > _MAX_BODY:
            raise InputError(f"A decision is at most {_MAX_BODY:,} bytes.")
        try:
            body = json.loads(self.rfile.read(int(size)))
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise InputError("A decision is a JSON object.")
        return body

    def _json(self, status: int, value: dict[str, Any]) -> None:
        self._send(status, "application/json", json.dumps(value), "default-src 'none'")

    def _send(self, status: int, kind: str, text: str, policy: str) -> None:
        content = text.encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(content)),
            "Content-Security-Policy": policy,
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cache-Control": "no-store",
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
