import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from longreach.core.errors import InputError, RunStopped
from longreach.models.embedders import load_embedder
from longreach.models.embedders.base import DEFAULT
from longreach.models.embedders.hub import HubEmbedder
from longreach.models.prices import embedding_cost
from longreach.models.spec import ModelSpec

SENTENCE = "This is an example sentence"


def test_the_default_gives_the_vectors_of_sentence_transformers():
    vectors = load_embedder().embed(
        [SENTENCE, "A longer text in the same batch must not change it. " * 5, "", "\ud800"]
    )
    assert vectors[0, :4] == pytest.approx([0.06766, 0.06350, 0.04871, 0.07930], abs=1e-4)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)


def test_the_end_of_a_long_text_is_read():
    start, ending = "Rain fell in the valley. " * 100, "The violinist tuned her violin. " * 40
    with_ending, without, violin = load_embedder().embed([start + ending, start, "violin"])
    assert with_ending @ violin > without @ violin + 0.1


def test_text_that_the_model_cannot_read_is_still_told_apart():
    bangkok, chiang_mai, in_bangkok = load_embedder().embed(["กรุงเทพ", "เชียงใหม่", "ในกรุงเทพ"])
    assert bangkok @ chiang_mai < 0.3 < bangkok @ in_bangkok


def test_a_document_is_embedded_once_across_commands(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGREACH_CACHE", str(tmp_path))
    document = "The river rose. " * 100
    first = HubEmbedder(DEFAULT).embed([document, SENTENCE])
    [kept] = tmp_path.rglob("*.json")
    kept.write_text(json.dumps((-first[0]).tolist()), encoding="utf-8")
    assert HubEmbedder(DEFAULT).embed([document])[0] == pytest.approx(-first[0])
    kept.write_bytes(b"damaged")
    assert HubEmbedder(DEFAULT).embed([document])[0] == pytest.approx(first[0], abs=1e-5)


@pytest.fixture
def folder(tmp_path):
    for name in ("onnx/model.onnx", "tokenizer.json"):
        (tmp_path / Path(name).name).symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", name))
    (tmp_path / "1_Pooling").mkdir()
    return tmp_path


@pytest.mark.parametrize(("mode", "same"), [("mean_tokens", True), ("cls_token", False)])
def test_a_folder_is_pooled_as_it_says(folder, mode, same):
    (folder / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{mode}": True}), encoding="utf-8")
    similarity = load_embedder(str(folder)).embed([SENTENCE])[0] @ load_embedder().embed([SENTENCE])[0]
    assert (similarity > 0.999) == same


def test_a_pooling_that_would_be_got_wrong_is_refused(folder):
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_max_tokens": true}', encoding="utf-8")
    with pytest.raises(InputError, match="pooling"):
        load_embedder(str(folder))


@pytest.mark.parametrize("spec", ["minilm", "anthropic/any", "opnai/name@URL"])
def test_a_bad_name_is_refused(spec):
    with pytest.raises(InputError, match="Bad embedder"):
        load_embedder(spec)


class Endpoint(BaseHTTPRequestHandler):
    """Embeds a text as its counts of a, b and c, and takes no text of more than 200 characters."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, body))
        rows = [[text.count(letter) for letter in "abc"] for text in body["input"]]
        status, reply = 200, {"data": [{"index": n, "embedding": row} for n, row in enumerate(rows)][::-1]}
        if body["model"] == "locked":
            status, reply = 401, {"error": {"message": f"Bad key: {self.headers['Authorization']}"}}
        elif body["model"] == "counting":
            reply["usage"] = {"prompt_tokens": len(" ".join(body["input"]).split())}
        elif body["model"] == "forgetful":
            reply["data"].pop()
        elif max(map(len, body["input"])) > 200:
            status, reply = 400, {"error": {"message": "The input is too long."}}
        elif self.path == "/api/embed":
            reply = {"embeddings": rows}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("provider", "path"),
    [("openai", "/v1/embeddings"), ("ollama", "/api/embed"), ("google", "/v1beta/openai/embeddings")],
)
def test_an_endpoint_gets_all_of_each_text_once(server, provider, path):
    embedder = load_embedder(f"{provider}/letters@{server.url}")
    texts = ["aa", "b", "aa", "a " * 600 + "c " * 600]
    expected = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 0], [0.707, 0, 0.707]])
    assert embedder.embed(texts) == pytest.approx(expected, abs=0.06)
    calls = len(server.seen)
    embedder.embed(texts)
    assert len(server.seen) == calls
    assert {seen_path for seen_path, _ in server.seen} == {path}
    assert provider != "ollama" or all(body["truncate"] is False for _, body in server.seen)


def test_a_refused_key_stops_the_run_and_is_not_repeated(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-for-this-test")
    with pytest.raises(RunStopped, match=r"401.*OPENAI_API_KEY") as stopped:
        load_embedder(f"openai/locked@{server.url}").embed(["a"])
    assert "made-up" not in str(stopped.value)


def test_a_missing_row_is_noticed(server):
    with pytest.raises(RunStopped, match="one embedding for each text"):
        load_embedder(f"openai/forgetful@{server.url}").embed(["a", "b"])


def test_an_endpoints_usage_is_counted_and_stays_under_its_quote(server):
    embedder = load_embedder(f"openai/counting@{server.url}")
    quoted = embedder.quote(["aaa bbb", "cc"])
    embedder.embed(["aaa bbb", "cc"])
    assert embedder.spent.tokens == 3 <= quoted.tokens
    assert embedder.quote(["cc"]).tokens == 0
    assert embedding_cost(ModelSpec(model="openai/text-embedding-3-small"), 1_000_000) == pytest.approx(0.02)
