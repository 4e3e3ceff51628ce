"""The batch services of OpenAI and Anthropic, in front of a stand-in reader."""

import json
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.parser import BytesParser

from models.loopback import Answer
from models.services import Anthropic, Chat, Said
from tokenizers import Tokenizer

from standin import Reader, tokenizer_file


@dataclass
class Batch:
    id: str
    #: Bodies by their `custom_id`.
    requests: dict
    size: int
    metadata: dict | None = None
    created: float = field(default_factory=time.time)
    polls: int = 0
    #: "cancelled", or the code of an error that fails the whole batch.
    fate: str = ""
    #: Answers by `custom_id`, in an order of their own. One that is missing has expired.
    answers: dict = field(default_factory=dict)
    #: A batch is listed from the start, but cannot end while its requests are still being answered and billed.
    answering: bool = True


class Batching:
    """`fault(body)` may give an `Answer` or "expire". `taken(batch)` may give an `Answer` to its submission."""

    def __init__(self, reader=None):
        super().__init__()
        self.reader = reader or Reader(max_length=700)
        self.encoder = Tokenizer.from_file(tokenizer_file())
        self.batches = {}
        self.running = False
        self.fault = self.taken = lambda item: None
        self.default = lambda seen: self.read(seen.body)

    @property
    def flags(self):
        return ["--model", f"{self.provider}/m@{self.url}", "--tokenizer", tokenizer_file()]

    @property
    def batched(self):
        return [body for batch in self.batches.values() for body in batch.requests.values()]

    def others(self):
        return {}

    def read(self, body):
        contents = [message["content"] for message in body["messages"]]
        prompt = "".join(c if isinstance(c, str) else "".join(block["text"] for block in c) for c in contents)
        tokens = len(self.encoder.encode(prompt)) + 7
        return Said(self.reader.reply(prompt, tokens), prompt_tokens=tokens, cached=0)

    def take(self, requests, size, metadata=None):
        assert all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in requests)
        batch = Batch(f"batch_{len(self.batches)}", requests, size, metadata)
        self.batches[batch.id] = batch
        for name, body in reversed(requests.items()):
            if (answer := self.fault(body)) != "expire":
                batch.answers[name] = answer or Answer(self.say(self.read(body)))
        batch.answering = False
        return self.taken(batch) or Answer(self.describe(batch))

    def look(self, name):
        if name not in self.batches:
            return self.error(404, "No such batch.")
        batch = self.batches[name]
        if not (self.running or batch.answering):
            batch.polls += 1
        return Answer(self.describe(batch))

    def page(self, query):
        """One batch a page, the newest first."""
        names = list(self.batches)[::-1]
        after = re.search(r"after(?:_id)?=(\w+)", query)
        names = names[names.index(after[1]) + 1 :] if after else names
        return Answer({"data": [self.describe(self.batches[name]) for name in names[:1]], "has_more": len(names) > 1})


def lines(records):
    return Answer("".join(f"{json.dumps(record)}\n" for record in records).encode())


class OpenAIBatching(Batching, Chat):
    submissions = "/v1/batches"

    def __init__(self, reader=None):
        super().__init__(reader)
        self.files = []

    def answer(self, seen):
        match None if self.special.get(seen.path) else (seen.method, *seen.path.split("/")[2:]):
            case ("POST", "files"):
                form = BytesParser().parsebytes(
                    b"Content-Type: %b\r\n\r\n%b" % (seen.headers["content-type"].encode(), seen.content)
                )
                parts = {
                    p.get_param("name", header="content-disposition"): p.get_payload(decode=True)
                    for p in form.get_payload()
                }
                assert parts["purpose"] == b"batch"
                self.files.append(parts["file"])
                return Answer({"id": str(len(self.files) - 1)})
            case ("POST", "batches"):
                file = self.files[int(seen.body["input_file_id"])]
                records = [json.loads(line) for line in file.splitlines()]
                assert {(r["method"], r["url"]) for r in records} == {("POST", seen.body["endpoint"])}
                return self.take({r["custom_id"]: r["body"] for r in records}, len(file), seen.body["metadata"])
            case ("GET", "batches"):
                return self.page(seen.query)
            case ("GET", "batches", name):
                return self.look(name)
            case ("GET", "files", file, "content"):
                name, _, kind = file.partition("-")
                return lines(r for r in self.records(self.batches[name]) if (kind == "out") == self.succeeded(r))
        return super().answer(seen)

    def succeeded(self, record):
        return (record["response"] or {}).get("status_code") == 200

    def records(self, batch):
        for name, answer in batch.answers.items():
            yield {"custom_id": name, "response": {"status_code": answer.status, "body": answer.body}, "error": None}
        for name in batch.requests.keys() - batch.answers.keys():
            yield {"custom_id": name, "response": None, "error": {"code": "batch_expired", "message": "Expired."}}

    def describe(self, batch):
        state = {"id": batch.id, "created_at": int(batch.created), "metadata": batch.metadata}
        if not batch.polls:
            return state | {"status": "in_progress"}
        if batch.fate not in ("", "cancelled"):
            return state | {"status": "failed", "errors": {"data": [{"code": batch.fate, "message": "Not run."}]}}
        status = batch.fate or ("completed" if len(batch.answers) == len(batch.requests) else "expired")
        return state | {"status": status, "output_file_id": f"{batch.id}-out", "error_file_id": f"{batch.id}-errors"}


class AnthropicBatching(Batching, Anthropic):
    submissions = "/v1/messages/batches"

    def answer(self, seen):
        match None if self.special.get(seen.path) else (seen.method, *seen.path.split("/")[3:]):
            case ("POST", "batches"):
                return self.take({r["custom_id"]: r["params"] for r in seen.body["requests"]}, len(seen.content))
            case ("GET", "batches"):
                return self.page(seen.query)
            case ("GET", "batches", name):
                return self.look(name)
            case ("GET", "batches", name, "results"):
                return lines(self.records(self.batches[name]))
        return super().answer(seen)

    def records(self, batch):
        for name, answer in batch.answers.items():
            kind, field = ("succeeded", "message") if answer.status == 200 else ("errored", "error")
            yield {"custom_id": name, "result": {"type": kind, field: answer.body}}
        for name in batch.requests.keys() - batch.answers.keys():
            yield {"custom_id": name, "result": {"type": "expired"}}

    def describe(self, batch):
        created = datetime.fromtimestamp(batch.created, UTC).isoformat()
        return {
            "id": batch.id,
            "created_at": created,
            "cancel_initiated_at": created if batch.fate == "cancelled" else None,
            "processing_status": "ended" if batch.polls else "in_progress",
            "request_counts": {"processing": len(batch.requests), "succeeded": 0},
        }
