"""The hosted job against a fine-tuning service on loopback."""

import email
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from openai.types import FileObject
from openai.types.fine_tuning import FineTuningJob
from openai.types.fine_tuning.supervised_method import SupervisedMethod

from longreach.core.errors import InputError, RunStopped
from longreach.models.spec import ModelSpec
from longreach.models.tuning import hosted
from longreach.models.tuning.base import Training
from longreach.workflows.tune.examples import Recipe, write_examples
from longreach.workflows.tune.training import Tuning

KEY = "sk-test-0123456789abcdef"
TUNED = "ft:small:acme:longreach:abc"


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        body, state = self.rfile.read(int(self.headers["Content-Length"])), self.server
        assert self.headers["Authorization"] == f"Bearer {KEY}"
        if self.path == "/v1/files":
            form = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body)
            parts = {p.get_param("name", header="content-disposition"): p.get_payload(decode=True) for p in form.walk()}
            assert parts["purpose"] == b"fine-tune"
            state.files.append(parts["file"])
            return self.send(200, self.file())
        if state.refusal:
            return self.send(403, {"error": {"message": state.refusal}})
        state.jobs.append(json.loads(body))
        if state.loses_reply:
            return self.send(502, {"error": {"message": "Bad gateway"}})
        return self.send(200, self.job("validating_files"))

    def do_GET(self):
        state = self.server
        if self.path.startswith("/v1/files/"):
            return self.send(200, self.file())
        if self.path == "/v1/fine_tuning/jobs":
            return self.send(200, {"data": [self.job("queued")] if state.jobs else [], "has_more": False})
        if self.path.endswith("/events"):
            return self.send(200, {"data": [{"data": None}, {"data": {"step": 7, "total_steps": 30}}]})
        status = state.statuses.pop(0) if len(state.statuses) > 1 else state.statuses[0]
        return self.send(503, {"error": {"message": "Down"}}) if status == "down" else self.send(200, self.job(status))

    # Replies are built with the SDK's own types, so they have the shape that it documents.
    def file(self):
        known = {"object": "file", "purpose": "fine-tune", "status": "processed", "filename": "a.jsonl"}
        return FileObject(id=f"file-{len(self.server.files)}", bytes=1, created_at=0, **known).model_dump()

    def job(self, status):
        return FineTuningJob(
            id=f"ftjob-{len(self.server.jobs)}",
            object="fine_tuning.job",
            created_at=0,
            organization_id="acme",
            result_files=[],
            hyperparameters={},
            status=status,
            fine_tuned_model=TUNED if status == "succeeded" else None,
            error={"code": "invalid_file", "message": f"Line 3 is bad for {KEY}"} if status == "failed" else None,
            **{key: self.server.jobs[-1][key] for key in ("model", "training_file", "seed")},
        ).model_dump()

    def send(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(hosted, "POLL_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.files, server.jobs, server.statuses = [], [], ["queued", "down", "running", "succeeded"]
        server.refusal, server.loses_reply = None, False
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    path = tmp_path_factory.mktemp("examples") / "train.jsonl"
    write_examples(Recipe(samples=10, lengths=["0"]), path)
    return path


@pytest.fixture
def train(service, examples, tmp_path):
    def train(progress=lambda *report: None, **training):
        spec = ModelSpec(model="openai/small", base_url=service.url)
        return Tuning(examples, spec, Training(**training)).train(tmp_path / "job", progress).model

    return train


def test_uploads_starts_and_follows_a_job_once(service, train, examples):
    seen = []
    assert train(lambda *report: seen.append(report), epochs=2) == f"openai/{TUNED}@{service.url}"
    assert ("Job ftjob-1: running", 7, 30) in seen
    assert train(epochs=2) == f"openai/{TUNED}@{service.url}"
    assert service.files == [examples.read_bytes()]
    [job] = service.jobs
    assert (job["model"], job["training_file"], job["method"]["type"]) == ("small", "file-1", "supervised")
    assert SupervisedMethod(**job["method"]["supervised"]).hyperparameters.n_epochs == 2


@pytest.mark.parametrize("keep_secrets", [False, True])
def test_secrets_in_the_examples_are_not_uploaded(service, examples, tmp_path, keep_secrets):
    messages = [
        {"role": "user", "content": "mysql -pBasilheron4821"},
        {"role": "assistant", "content": "Basilheron4821"},
    ]
    (tmp_path / "own.jsonl").write_text(examples.read_text() + json.dumps({"messages": messages}))
    spec = ModelSpec(model="openai/small", base_url=service.url)
    Tuning(tmp_path / "own.jsonl", spec, Training(), keep_secrets=keep_secrets).train(tmp_path / "job")
    assert service.files[0].count(b"Basilheron4821" if keep_secrets else b"[masked]") == 2


def test_an_interrupted_job_is_picked_up(service, train):
    def interrupt(label, done, total):
        if "queued" in label:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(interrupt)
    with pytest.raises(InputError, match="other epochs"):
        train(epochs=1)
    assert TUNED in train()
    assert (len(service.files), len(service.jobs)) == (1, 1)


def test_a_record_of_the_first_release_is_picked_up_and_loses_its_address(service, train, tmp_path):
    tuned, file = train(), tmp_path / "job" / "training.json"
    record = json.loads(file.read_text())
    record["job"]["url"] = service.url
    file.write_text(json.dumps(record))
    assert train() == tuned
    assert len(service.jobs) == 1
    assert service.url not in file.read_text()


def test_a_job_whose_reply_was_lost_is_not_paid_for_twice(service, train):
    service.loses_reply = True
    assert TUNED in train()
    assert len(service.jobs) == 1


def test_an_outage_stops_the_command_and_not_the_job(service, train):
    service.statuses = ["down"]
    with pytest.raises(RunStopped, match="repeat the command"):
        train()
    service.statuses = ["succeeded"]
    assert TUNED in train()
    assert len(service.jobs) == 1


def test_a_failed_job_gives_its_reason_and_can_be_tried_again(service, train, tmp_path):
    service.statuses = ["running", "failed", "succeeded"]
    with pytest.raises(RunStopped, match="ftjob-1 ended as failed: Line 3 is bad") as raised:
        train()
    assert KEY not in str(raised.value) + (tmp_path / "job" / "training.json").read_text()
    assert TUNED in train()
    assert [job["training_file"] for job in service.jobs] == ["file-1", "file-2"]


def test_an_account_that_may_not_train_is_told_so(service, train):
    service.refusal = "Your organization cannot create training jobs"
    with pytest.raises(InputError, match="cannot create training jobs"):
        train()


def test_the_cost_is_estimated_and_held_to_the_budget_without_the_service(examples):
    def tuning(name, price=None, **training):
        return Tuning(examples, ModelSpec(model=f"openai/{name}"), Training(**training), price)

    listed = tuning("gpt-4.1-mini-2025-04-14")
    assert listed.estimate.tokens == 3 * tuning("gpt-4.1", epochs=1).estimate.tokens > 3 * examples.stat().st_size / 5
    assert listed.estimate.cost == pytest.approx(listed.estimate.tokens * 5e-6)
    assert "self-serve" in listed.notes[0]
    listed.check_budget("1usd")
    with pytest.raises(InputError, match="over the budget"):
        tuning("other", price=1000).check_budget("1usd")
    with pytest.raises(InputError, match="give --price"):
        tuning("other").check_budget("1usd")


def test_what_a_service_cannot_do_is_refused(examples):
    with pytest.raises(InputError, match="cannot be tuned"):
        Tuning(examples, ModelSpec(model="anthropic/claude"), Training())
    with pytest.raises(InputError, match="are for hf/ models"):
        Tuning(examples, ModelSpec(model="openai/small"), Training(rank=8))
