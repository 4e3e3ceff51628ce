"""What local and hosted training share: the examples, the settings, and the folder that remembers a job."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import Field

from longreach.core.errors import InputError
from longreach.core.files import replacing
from longreach.core.validation import Strict
from longreach.models.tuning.migrations import migrate

RECORD = "training.json"


class Training(Strict):
    """Settings for training. The trainer or the provider chooses any that is None."""

    epochs: int = Field(3, ge=1, le=1000)
    batch_size: int | None = Field(None, ge=1)
    learning_rate: float | None = Field(None, gt=0)
    rank: int | None = Field(None, ge=1, le=1024)
    seed: int = Field(0, ge=0, lt=2**31)


@dataclass(frozen=True)
class Example:
    """One training conversation, with its line number in the file."""

    line: int
    messages: list[dict[str, str]]


def parse_examples(text: str, name: str) -> list[Example]:
    """Parse chat-format JSONL, in which each line has `messages` that end with the answer to learn."""
    examples = []
    # Not splitlines: JSON may hold U+2028 and its like unescaped.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                examples.append(Example(number, _messages(json.loads(line))))
            except (json.JSONDecodeError, RecursionError):
                raise InputError(f"{name}, line {number}: not JSON; write one example to a line.") from None
            except ValueError as error:
                raise InputError(f"{name}, line {number}: {error}.") from None
    if not examples:
        raise InputError(f"{name} holds no examples; make some with `longreach tune data`.")
    return examples


def _messages(record: Any) -> list[dict[str, str]]:
    messages = record.get("messages") if isinstance(record, dict) else None
    if not isinstance(messages, list):
        raise ValueError('an example is {"messages": [{"role": ..., "content": ...}, ...]}')
    for message in messages:
        if not isinstance(message, dict) or set(message) != {"role", "content"}:
            raise ValueError("a message has the keys 'role' and 'content', and no others")
        if not isinstance(message["content"], str):
            raise ValueError("a message's content must be a string")
    roles = [message["role"] for message in messages]
    turns = roles[1:] if roles[:1] == ["system"] else roles
    if not turns or turns != ["user", "assistant"] * (len(turns) // 2):
        raise ValueError("after an optional 'system', the roles must take turns from 'user' to a last 'assistant'")
    if not messages[-1]["content"].strip():
        raise ValueError("the answer is empty")
    return messages


def as_jsonl(examples: list[Example]) -> bytes:
    return "".join(json.dumps({"messages": example.messages}) + "\n" for example in examples).encode()


class TrainingRecord:
    """The file `training.json`, which records a folder's training job and its progress."""

    def __init__(self, path: Path, values: dict[str, Any]) -> None:
        self._path = path
        self.values = values

    def update(self, **values: Any) -> None:
        self.values.update(values)
        with replacing(self._path) as draft:
            draft.write_text(json.dumps(self.values, indent=1) + "\n", encoding="utf-8")


@contextmanager
def job_folder(folder: Path, examples: list[Example], settings: Mapping[str, Any]) -> Iterator[TrainingRecord]:
    """Lock a training folder and yield its record. A job that differs from the one begun there is refused."""
    identity = {**settings, "examples": hashlib.sha256(as_jsonl(examples)).hexdigest()[:16]}
    path, lock = folder / RECORD, FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not path.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise InputError(f"{folder} already holds other files; give --out a new folder.")
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another process is training in {folder}; wait for it, or give another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot use {folder} for training: {error.strerror}.") from error
    try:
        record = TrainingRecord(path, _load(path) if path.exists() else {"format": 1, "job": identity})
        for key, value in identity.items():
            if (stored := record.values["job"].get(key)) != value:
                raise InputError(
                    f"{folder} holds a training job with other {key.replace('_', ' ')} ({stored}, not {value}); "
                    "repeat the first command, or give another --out."
                )
        record.update()
        yield record
    finally:
        lock.release()


def _load(path: Path) -> dict[str, Any]:
    try:
        values: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        if values["format"] == 1 and isinstance(values["job"], dict):
            migrate(values)
            return values
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{path} is not a training record that this longreach can read; give another --out.")
