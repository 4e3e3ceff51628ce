"""Logs whose lines are too long, or end in unusual ways."""

import gzip
import json

import pytest

from longreach.core.errors import InputError
from longreach.sources.logs import files
from longreach.sources.logs.loading import load_logs


def record(text):
    return json.dumps({"messages": [{"role": "user", "content": text}, {"role": "assistant", "content": "Done."}]})


def asked(path, content):
    path.write_bytes(content)
    return sorted(conversation[0].text for conversation in load_logs(str(path)).conversations)


@pytest.mark.parametrize("end", ["\r", "\r\n", "\r\r", "\n\r"], ids=repr)
@pytest.mark.parametrize(
    "saved", [str.encode, lambda text: gzip.compress(text.encode("utf-16"))], ids=["plain", "packed"]
)
def test_any_line_end_parts_records(tmp_path, end, saved):
    texts = ["One.", "Two " * 30_000 + "end.", "Three."]
    assert asked(tmp_path / "log", saved("".join(record(text) + end for text in texts))) == sorted(texts)


def test_a_carriage_return_is_found_at_the_edge_of_a_buffer(tmp_path):
    for size in range(65_530, 65_540):
        texts = [("a." * size)[: size - len(record(""))], "b"]
        assert asked(tmp_path / str(size), "\r".join(map(record, texts)).encode()) == texts


def test_a_carriage_return_within_a_text_ends_no_record(tmp_path):
    content = record("Run \r{ it }").replace("\\r", "\r")
    assert len(asked(tmp_path / "log", f"{content}\n".encode())) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (record("a" * 2_000_000), "a record of more than the limit of 1 MB"),
        (record("a")[:-9], "not valid JSON"),
        ("[{", "cut off"),
        ('{"type": "summary"}\n' + record("a" * 2_000_000), "a record of more than the limit of 1 MB"),
    ],
    ids=range(4),
)
def test_a_file_with_no_readable_record_gives_the_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(files, "MAX_RECORD", 1_000_000)
    with pytest.raises(InputError, match=cause):
        asked(tmp_path / "log.jsonl", content.encode())
