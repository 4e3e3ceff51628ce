import json
from pathlib import Path

import pytest

from standin.firms import make_firms, save_rows
from standin.server import TOKENIZER, _tokenizer, tokenizer_file

STUDY = """
task = ["ruler/fwe", "ruler/niah-multivalue", "natural"]
lengths = 900
samples = 2
strategy = "repeat-question"
system = "Be brief."
"""


def shape(value):
    if isinstance(value, dict):
        return tuple((key, shape(inner)) for key, inner in value.items())
    return frozenset(map(shape, value)) if isinstance(value, list) else type(value)


def test_every_line_has_one_shape_and_a_true_length(cli):
    Path("study.toml").write_text(STUDY, encoding="utf-8")
    done = cli("build", "study.toml", "--tokenizer", tokenizer_file(), "--out", "new/prompts.jsonl")
    assert (done.status, done.out) == (0, "")
    assert "Only the prompts of `direct`" in done.err
    assert [path.as_posix() for path in sorted(Path().rglob("*"))] == ["new", "new/prompts.jsonl", "study.toml"]
    lines = [json.loads(line) for line in Path("new/prompts.jsonl").read_text(encoding="utf-8").splitlines()]
    assert [line["id"] for line in lines] == list(range(1, 13))
    assert len({shape(line) for line in lines}) == 1
    for line in lines:
        assert [message["role"] for message in line["input"]] == ["system", "user"]
        assert all(gold in line["input"][1]["content"].replace(",", "") for gold in line["target"])
        tokens = sum(len(_tokenizer(TOKENIZER).encode(message["content"])) for message in line["input"])
        assert (line["metadata"]["prompt_tokens"], line["metadata"]["estimated"]) == (tokens, False)
        assert not line["metadata"]["length"] or 900 - 32 <= tokens <= 900


def test_a_named_server_gets_no_prompt_and_its_window_is_kept(cli, standin):
    server = standin(window=2000)
    done = cli("build", "needle", server.flags, "--lengths", "1k,4k", "--samples", 3)
    assert server.calls == []
    assert sorted(line["metadata"]["length"] for line in done.lines) == [0] * 3 + [1000] * 3
    assert "3 of needle at 4,000" in done.err


def test_without_a_tokenizer_lengths_are_marked_as_estimates(cli):
    done = cli("build", "needle", "--lengths", "500", "--samples", 1)
    assert [line["metadata"]["estimated"] for line in done.lines] == [True, True]
    assert "estimates" in done.err


@pytest.mark.parametrize("logs", ["generated", "log.jsonl"])
def test_a_tokenizer_is_not_asked_for_where_one_was_given(cli, standin, logs):
    call = {"id": "1", "type": "function", "function": {"name": "ls", "arguments": "{}"}}
    turns = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": "a.txt"}]
    save_rows(Path("log.jsonl"), [{"messages": [{"role": "user", "content": "List them."}, *turns]}])
    for flags, cause in [(["--tokenizer", tokenizer_file()], "writes tools"), (standin().flags, "chat template adds")]:
        done = cli("build", "chat-recall", "--logs", logs, flags, "--lengths", 0, "--samples", 1)
        assert done.status == 0 and cause in done.err and "--tokenizer" not in done.err


def test_a_failed_build_leaves_the_old_file(cli):
    Path("prompts.jsonl").write_text("old", encoding="utf-8")
    assert cli("build", "needle", "--lengths", "5", "--out", "prompts.jsonl").status == 2
    assert [(path.name, path.read_text(encoding="utf-8")) for path in Path().iterdir()] == [("prompts.jsonl", "old")]


@pytest.mark.real_model
def test_a_local_models_prompts_are_those_of_its_run(cli):
    pytest.importorskip("torch")
    flags = ["needle", "--model", f"hf/{TOKENIZER}", "--lengths", 150, "--samples", 1, "--max-tokens", 2]
    built = {(json.dumps(b["input"]), b["metadata"]["prompt_tokens"]) for b in cli("build", flags).lines}
    assert cli("run", flags, "--out", "run").status == 0
    ran = {(json.dumps(t["messages"]), t["prompt_tokens"]) for t in cli("export", "run", "--prompts").lines}
    assert built == ran


def test_similar_distractors_are_the_nearest_documents(cli, tmp_path):
    firms = make_firms(tmp_path / "docs")
    save_rows(tmp_path / "mine.jsonl", [firm.row for firm in firms[:3]])
    flags = ["--docs", "docs", "--questions", "mine.jsonl", "--set", "distractors=similar", "--lengths", 600]
    topics = [
        [firm.topic for firm in firms if f"auditor of {firm.name} Ltd is" in line["input"][0]["content"]]
        for line in cli("build", "doc-qa", flags).lines
        if line["metadata"]["length"]
    ]
    assert [(len(found) > 3, len(set(found))) for found in topics] == [(True, 1)] * 3
