"""Every format of log becomes whole exchanges, whatever state its file is in."""

import gzip
import json
import tarfile
import zipfile

import pytest

from longreach.core.errors import InputError
from longreach.core.turns import Message, ToolCall, encode, readable
from longreach.sources.logs import loading
from longreach.sources.logs.loading import load_logs
from longreach.sources.logs.rules import read_rules
from longreach.sources.secrets.gate import Gate
from standin.logs import call, write_lines

EXPECTED = (
    Message("user", "Weather?"),
    Message("assistant", "", (ToolCall("look", '{"city": "Oslo"}'),)),
    Message("tool", "Rain"),
    Message("assistant", "It rains."),
)
OPENAI = [
    {"role": "user", "content": [{"type": "text", "text": "Weather?"}]},
    {"role": "assistant", "content": None, "tool_calls": [call("a", city="Oslo")]},
    {"role": "tool", "tool_call_id": "a", "content": "Rain"},
    {"role": "assistant", "content": "It rains."},
]
USE = {"type": "tool_use", "id": "a", "name": "look", "input": {"city": "Oslo"}}
ANTHROPIC = [
    {"role": "user", "content": "Weather?"},
    {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "x"}, USE]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "Rain"}]},
    {"role": "assistant", "content": [{"type": "text", "text": "It rains."}]},
]
RESPONSES = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Weather?"}]},
    {"type": "reasoning", "encrypted_content": "x"},
    {"type": "function_call", "call_id": "a", "name": "look", "arguments": '{"city":"Oslo"}'},
    {"type": "function_call_output", "call_id": "a", "output": "Rain"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "It rains."}]},
]
PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": "Weather?"}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "a", "name": "look", "arguments": {"city": "Oslo"}}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "a", "response": "Rain"}]},
    {"role": "assistant", "parts": [{"type": "text", "content": "It rains."}]},
]
PI = [
    OPENAI[0],
    {"role": "assistant", "content": [{"type": "toolCall", "id": "a", "name": "look", "arguments": {"city": "Oslo"}}]},
    {"role": "toolResult", "toolCallId": "a", "content": [{"type": "text", "text": "Rain"}]},
    ANTHROPIC[3],
]
SHAREGPT = [
    {"from": "human", "value": "Weather?"},
    {"from": "function_call", "value": json.dumps({"name": "look", "arguments": {"city": "Oslo"}})},
    {"from": "observation", "value": "Rain"},
    {"from": "gpt", "value": "It rains."},
]


def node(uuid, parent, message=None, **fields):
    kind = {"type": message["role"], "message": message} if message else {"type": "system"}
    return {"uuid": uuid, "parentUuid": parent, **kind, **fields}


def span(count):
    texts = {"gen_ai.input.messages": PARTS[:count], "gen_ai.output.messages": [PARTS[count]]}
    return {"attributes": [{"key": key, "value": {"stringValue": json.dumps(value)}} for key, value in texts.items()]}


FORMATS = {
    "a line each": ("OpenAI messages", [{"messages": OPENAI}]),
    "bare lists": ("OpenAI messages", [OPENAI, OPENAI]),
    "one message a line": ("OpenAI messages", OPENAI),
    "another key": ("OpenAI messages", [{"id": 1, "traj": OPENAI}]),
    "requests": (
        "OpenAI messages",
        [{"request": {"messages": OPENAI[:n]}, "response": {"choices": [{"message": OPENAI[n]}]}} for n in (1, 3)],
    ),
    "responses": ("OpenAI messages", [{"input": RESPONSES}]),
    "anthropic": ("Anthropic messages", [{"system": "", "messages": ANTHROPIC}]),
    "claude code": ("Claude Code", [node(str(n), str(n - 1) if n else None, m) for n, m in enumerate(ANTHROPIC)]),
    "codex": ("Codex", [{"type": "response_item", "payload": item} for item in RESPONSES]),
    "pi": ("pi", [{"type": "session"}, *({"type": "message", "message": m} for m in PI)]),
    "otel": ("OpenTelemetry", [{"resourceSpans": [{"scopeSpans": [{"spans": [span(3), span(1), span(3)]}]}]}]),
    "sharegpt": ("ShareGPT", [{"conversations": SHAREGPT}]),
}


def load(tmp_path, rows):
    return load_logs(str(write_lines(tmp_path / "log.txt", rows)))


def said(logs):
    return sorted([message.text for message in conversation] for conversation in logs.conversations)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_told_by_its_content_and_survives_a_half_written_line(name, tmp_path):
    label, rows = FORMATS[name]
    path = write_lines(tmp_path / "log.txt", rows)
    path.write_text(path.read_text() + '{"messages": [{"role": "us')
    logs = load_logs(str(path))
    assert (logs.format, logs.conversations) == (label, (EXPECTED,))
    assert "lines that are not valid JSON (1)" in " ".join(logs.inputs.sentences)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("value", [OPENAI, {"messages": OPENAI}, [{"messages": OPENAI}], [OPENAI]], ids=range(4))
def test_a_json_file_is_read(value, encoding, indent, tmp_path):
    (tmp_path / "log.json").write_text(json.dumps(value, indent=indent), encoding=encoding)
    assert load_logs(str(tmp_path / "log.json")).conversations == (EXPECTED,)


def test_archives_and_folders_give_the_same_logs_and_name_what_is_left_out(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    (folder / "a.jsonl.gz").write_bytes(gzip.compress(json.dumps({"messages": OPENAI}).encode()))
    (folder / "notes.md").write_text("# Notes")
    (folder / "cut.gz").write_bytes(gzip.compress(b'{"a": 1}\n' * 9)[:20])
    with tarfile.open(tmp_path / "one", "w:gz") as tar, zipfile.ZipFile(tmp_path / "two", "w") as archive:
        tar.add(folder, "logs")
        for path in folder.iterdir():
            archive.write(path, path.name)
    found = [load_logs(str(path)) for path in (folder, tmp_path / "one", tmp_path / "two")]
    assert len({logs.digest for logs in found}) == 1
    for logs in found:
        assert [name.rpartition("/")[2] for name, _ in logs.inputs.left_out] == ["cut.gz", "notes.md"]


def test_a_file_without_conversations_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no conversation in .*Claude Code"):
        load(tmp_path, [{"text": "A document."}, 7, None, {"messages": "none"}])


def test_results_pair_with_the_nearest_open_call_and_the_rest_is_left_out(tmp_path):
    messages = [
        {"role": "tool", "tool_call_id": "lost", "content": "orphan"},
        {"role": "assistant", "tool_calls": [call("x", n=1)]},
        {"role": "user", "content": "Stop."},
        {"role": "assistant", "tool_calls": [call("x", n=2), call("y", n=3), call("z", "a.b c", n=4)]},
        {"role": "tool", "tool_call_id": "z", "content": ""},
        {"role": "tool", "tool_call_id": "x", "content": "two"},
        {"role": "user", "content": "Thanks."},
    ]
    logs = load(tmp_path, [{"messages": messages}])
    assert readable(encode(logs.conversations[0])) == (
        'User: Stop.\n\nAssistant: \nTool call: look {"n": 2}\nTool call: a_b_c {"n": 4}\n\nTool result: two\n\n'
        "Tool result: (no output)\n\nAssistant: OK.\n\nUser: Thanks.\n\nAssistant: OK."
    )
    assert "tool calls without a result (2), tool results without a call (1)" in logs.inputs.sentences[1]


def test_claude_codes_tree_keeps_parallel_calls_and_drops_what_was_rewound(tmp_path):
    def reply(id, block):
        return {"role": "assistant", "id": id, "content": [block], "usage": {"cache_read_input_tokens": 20_000}}

    def result(id):
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": id}]}

    def text(words):
        return {"type": "text", "text": words}

    rows = [
        node("u", None, {"role": "user", "content": "Go."}),
        node("a1", "u", reply("m1", USE)),
        node("a2", "a1", reply("m1", {**USE, "id": "b"})),
        node("r2", "a2", result("b")),
        node("r1", "a1", result("a")),
        node("hook", "r1"),
        node("a3", "hook", reply("m2", text("Both."))),
        node("wrong", "a3", {"role": "user", "content": "Rewound."}),
        node("s1", None, {"role": "user", "content": "Side."}, isSidechain=True),
        node("s2", "s1", reply("m9", text("Chain.")), isSidechain=True),
        node("right", "a3", {"role": "user", "content": "Kept."}),
        node("a4", "right", reply("m3", text("Yes."))),
        node("c", "a4", subtype="compact_boundary"),
        node("c1", "c", {"role": "user", "content": "Summary."}),
        node("c2", "c1", reply("m4", text("Fine."))),
    ]
    logs = load(tmp_path, rows)
    assert said(logs) == [["Go.", "", "a", "b", "Both.", "Kept.", "Yes."], ["Side.", "Chain."], ["Summary.", "Fine."]]
    assert [opening.prompt_tokens for opening in logs.openings] == [20_000, 20_000]


def test_pis_branches_and_compactions(tmp_path):
    def entry(id, parent, role, words):
        return {"type": "message", "id": id, "parentId": parent, "message": {"role": role, "content": words}}

    rows = [entry("1", None, "user", "A"), entry("2", "1", "assistant", "B"), entry("3", "2", "user", "Rewound")]
    rows += [entry("4", "2", "user", "C"), entry("5", "4", "assistant", "D")]
    rows += [{"type": "compaction", "id": "6", "parentId": "5", "summary": "S"}, entry("7", "6", "assistant", "E")]
    assert said(load(tmp_path, rows)) == [["A", "B", "C", "D"], ["S", "E"]]


def test_large_logs_are_sampled_the_same_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "MAX_KEPT", 1_000)
    rows = [[{"role": "user", "content": f"{n} " * 20}, OPENAI[3]] for n in range(200)]
    one, other = (load_logs(str(write_lines(tmp_path / f"{n}.jsonl", rows[::n]))) for n in (1, -1))
    assert one.digest == other.digest and 5 < len(one.conversations) < 20
    assert "the logs hold 200 conversations" in one.inputs.sentences[1]


RANDOM = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def test_secrets_are_masked_wherever_a_log_holds_them(tmp_path):
    key = f"sk-{RANDOM}"
    messages = [
        {"role": "system", "content": key},
        {"role": "user", "content": key},
        {"role": "assistant", "tool_calls": [call("a", password="hunter two", nested=[{"command": f'echo "{key}"'}])]},
        {"role": "tool", "tool_call_id": "a", "content": key},
    ]
    tools = [{"name": "look", "description": key, "input_schema": {"type": "object", "default": key}}]
    logs = load(tmp_path, [{"messages": messages, "tools": tools, "response": {}}])
    assert RANDOM not in repr(vars(logs)) and "hunter" not in repr(vars(logs))
    arguments = json.loads(logs.conversations[0][1].calls[0].arguments)
    assert arguments == {"password": "[masked]", "nested": [{"command": 'echo "[masked]"'}]}


def test_rules_are_read_from_markdown(tmp_path):
    text = "# Rules\n\n- Never use\n  emojis.\n1. Use uv. => How do I install rich?\n```\ncode\n```\n---\n"
    (tmp_path / "rules.md").write_text(text)
    assert read_rules(str(tmp_path / "rules.md"), Gate()) == [
        ("Never use emojis.", ""),
        ("Use uv.", "How do I install rich?"),
    ]


def test_the_real_samples_load(data):
    logs = load_logs(str(data("logs.tar.gz")))
    assert "(200 OpenAI messages, 17 Claude Code, 3 Codex, 3 pi, 2 OpenTelemetry)" in logs.inputs.sentences[0]
    assert all("LICENSE" in name for name, _ in logs.inputs.left_out)
