"""An HTTP server on loopback that records what it is sent and answers as it is told."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Answer:
    body: Any = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    #: "before" hangs up without a word, "during" in the middle of the body.
    hang_up: str = ""


@dataclass
class Seen:
    method: str
    path: str
    query: str
    headers: dict
    content: bytes

    @property
    def body(self):
        return json.loads(self.content)


def events(*items):
    content = "".join(f"data: {json.dumps(item)}\n\n" for item in items).encode()
    return Answer(content, headers={"Content-Type": "text/event-stream"})


class Loopback(ThreadingHTTPServer):
    """A subclass gives `answer`."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []

    def answer(self, seen):
        raise NotImplementedError

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class EmptyHub(Loopback):
    def answer(self, seen):
        return Answer({"error": "Not found"}, 404)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        seen = Seen(self.command, path, query, headers, self.rfile.read(length))
        if len(seen.content) < length:
            self.close_connection = True
            return
        self.server.seen.append(seen)
        answer = self.server.answer(seen)
        self.close_connection = bool(answer.hang_up)
        if answer.hang_up == "before":
            return
        content = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(content)} | answer.headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if answer.hang_up else content)

    do_HEAD = do_POST = do_GET

    def handle(self):
        with suppress(ConnectionError):  # The client was cancelled or killed.
            super().handle()

    def log_message(self, *args):
        pass
