"""Corpora and hub data sets, fetched from a server on loopback."""

import hashlib
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants

from longreach.core.errors import InputError
from longreach.core.text import render
from longreach.fillers.loading import load_filler
from longreach.sources import corpora, pretraining


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        content = self.server.files.get(unquote(urlsplit(self.path).path))
        status = 404 if content is None else 200
        if content and (wanted := self.headers.get("Range")):
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            status, content = 206, content[first : last + 1]
        self.send_response(status)
        self.send_header("Content-Length", str(len(content or b"")))
        if content is None:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        self.server.sent += len(content or b"")
        self.wfile.write(content or b"")

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGREACH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("LONGREACH_DATA", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.sent, server.url = {}, 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def pinned(server, monkeypatch):
    hashes = {
        "book.txt": "sha256:" + hashlib.sha256(b"hello\n").hexdigest(),
        "blob.txt": "git-sha1:ce013625030ba8dba906f756967f9e9ca394464a",
    }
    table = {name: corpora.PinnedFile(f"{server.url}/{name}", "none", digest) for name, digest in hashes.items()}
    monkeypatch.setattr(corpora, "corpora", lambda: table)
    server.files = {"/book.txt": b"hello\n", "/blob.txt": b"hello\n"}
    return server


@pytest.mark.parametrize("name", ["book.txt", "blob.txt"])
def test_a_corpus_is_downloaded_once_and_again_if_damaged(pinned, name):
    path = corpora.corpus_path(name)
    assert (corpora.corpus_path(name).read_bytes(), pinned.sent) == (b"hello\n", 6)
    path.write_bytes(b"hel")
    assert corpora.corpus_path(name).read_bytes() == b"hello\n"


def test_the_data_folder_comes_first_and_is_checked(pinned, tmp_path):
    (tmp_path / "book.txt").write_bytes(b"hello\n")
    assert (corpora.corpus_path("book.txt"), pinned.sent) == (tmp_path / "book.txt", 0)
    (tmp_path / "book.txt").write_bytes(b"another edition")
    with pytest.raises(InputError, match="not the pinned edition"):
        corpora.corpus_path("book.txt")


def test_a_failed_download_says_the_way_out_and_keeps_nothing(pinned, tmp_path):
    pinned.files = {"/book.txt": b"a captive portal"}
    with pytest.raises(InputError, match="does not match its pinned hash"):
        corpora.corpus_path("book.txt")
    with pytest.raises(InputError, match=r"\(HTTP 404\).*LONGREACH_DATA"):
        corpora.corpus_path("blob.txt")
    pinned.shutdown()
    pinned.server_close()
    with pytest.raises(InputError, match=r"\(no connection\).*LONGREACH_DATA"):
        corpora.corpus_path("book.txt")
    assert not list((tmp_path / "cache" / "corpora").iterdir())


@pytest.fixture
def hub(server, monkeypatch):
    from huggingface_hub import HfFileSystem

    # The address of a file is made from a template of its own, which is fixed at import.
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
    assert template.startswith(server.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    HfFileSystem.clear_instance_cache()
    yield server
    HfFileSystem.clear_instance_cache()


def test_a_hub_data_set_is_sampled_and_not_downloaded(hub, monkeypatch):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    monkeypatch.setattr(pretraining, "SAMPLE", 20_000)
    pages = [f"Page {number:04} " + "word " * 1998 + "." for number in range(2_000)]
    parquet.write_table(arrow.table({"text": pages}), shard := io.BytesIO(), row_group_size=100, compression="none")
    entry = {"type": "file", "path": "data/0.parquet", "size": shard.tell(), "oid": "0"}
    api = "/api/datasets/me/web"
    answers = {
        api: {"id": "me/web"},
        f"{api}/tree/main": [{"type": "directory", "path": "data", "oid": "0"}],
        f"{api}/tree/main/data": [entry],
        f"{api}/paths-info/main": [entry],
    }
    hub.files = {path: json.dumps(answer).encode() for path, answer in answers.items()}
    hub.files["/datasets/me/web/resolve/main/data/0.parquet"] = shard.getvalue()
    first = load_filler("hf://datasets/me/web")
    assert render(first.spans(0)).strip().split("\n\n") == pages[:2]
    assert hub.sent < 0.75 * shard.tell()  # The client reads 5 MB ahead.
    hub.files = {}
    assert load_filler("hf://datasets/me/web").fingerprint() == first.fingerprint()
    with pytest.raises(InputError, match="it is not there"):
        load_filler("hf://datasets/me/other")
