"""Every conversation, under every strategy, is one that each service accepts."""

import json
import random
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longreach.core.calls import Embed, Reply, ScorePassages
from longreach.core.problem import Frame, Problem
from longreach.core.turns import Message, Tool, ToolCall, encode
from longreach.fillers.histories import ConversationFiller
from longreach.models.base import providers
from longreach.models.spec import ModelSpec
from longreach.prompts.as_steps import ConversationInquiry
from longreach.prompts.build import Builder
from longreach.prompts.context import Placement
from longreach.prompts.in_conversation import InConversation
from longreach.prompts.wording import make_wording
from longreach.sources.logs.mending import mended
from longreach.strategies.base import strategies
from longreach.strategies.naming import make_strategy
from longreach.tokens.index import Meter
from standin import Reader
from standin.turns import broken_rule

QUESTION = "What is the zebra's number?"
TOOLS = (Tool.of("look", "Look.", {"type": "object", "properties": {}}),)
COMPACTIONS = ["tail", "clear-results", "summary", "summary-tail", "rolling-summary", "repeat-rules:33%"]
MODELS = {
    "anthropic": "claude-opus-4-5",
    "google": "gemini-3-pro",
    "bedrock": "amazon.nova-pro-v1:0",
    "openai-responses": "gpt-6",
    "ollama": "qwen3",
}


class Words:
    def count(self, texts):
        return [len(text.split()) for text in texts]


BUILDER = Builder(Meter(Words()))
texts = st.one_of(st.sampled_from(["", " ", "\ufdd0 mark \ufdd3", "\ud800"]), st.integers(1, 400).map("word ".__mul__))
ids = st.sampled_from(["a", "b", ""])
calls = st.builds(lambda text, id: ToolCall.of("look", {"text": text}, id), texts, ids)
messages = st.one_of(
    st.builds(Message, st.just("user"), texts),
    st.builds(Message, st.just("assistant"), texts, st.lists(calls, max_size=3).map(tuple)),
    st.builds(Message, st.just("tool"), texts, st.just(()), ids),
)


def inquiry(log, depths, length, window=None):
    padding = [Message("user", "more " * 300), Message("assistant", "more " * 300)] * 8
    filler = ConversationFiller([mended(log, Counter()), padding], "")
    result = encode([Message("assistant", "", (ToolCall.of("look", {}),)), Message("tool", "The zebra has 41.")])
    evidence = [result, "The yak has 7.", encode([Message("user", "Hm?"), Message("assistant", "The emu has 9.")])]
    frame = Frame("{context}{question}", "Be brief.", turns=True, tools=TOOLS)
    wording = make_wording(frame, Problem(QUESTION, (), ""))
    prompt = InConversation(evidence, lambda: filler.spans(0)).at(BUILDER, wording, Placement(length, sorted(depths)))
    assert length - 32 <= prompt.tokens <= length
    return ConversationInquiry(QUESTION, random.Random(0), prompt, BUILDER, window, lambda text, finished: text)


def requests_of(strategy, asking):
    import numpy as np

    steps, answer, sent = make_strategy(strategy).answer(asking), None, []
    try:
        while True:
            asked = steps.send(answer)
            if isinstance(asked, Embed):
                answer = np.ones((len(asked.texts), 1), dtype=np.float32)
            elif isinstance(asked, ScorePassages):
                answer = [0.0] * len(asked.passages), 0.0
            else:
                sent += asked
                answer = [Reply("noted " * min(request.max_tokens, 200)) for request in asked]
    except StopIteration as done:
        return sent, done.value


def check_blocks(turns, assistant, call_of, result_of):
    """Roles alternate from the user to the user, and a turn's calls are answered by the whole next turn, in order."""
    assert [role for role, _ in turns] == ["user", assistant] * (len(turns) // 2) + ["user"]
    waiting = []
    for _, blocks in turns:
        assert blocks and all(block["text"].strip() for block in blocks if "text" in block)
        assert list(filter(None, map(result_of, blocks))) == waiting
        assert not waiting or len(blocks) == len(waiting)
        waiting = list(filter(None, map(call_of, blocks)))


def check_services(request):
    assert broken_rule(request.messages(), request.tools) is None
    assert broken_rule(replace(request, tools_as_text=True).messages()) is None
    bodies = {}
    for name, model in MODELS.items():
        client = providers.get(name).create(ModelSpec(model=f"{name}/{model}", base_url="http://127.0.0.1:9"))
        bodies[name] = json.loads(json.dumps(client.body(request, client.parts(request)), ensure_ascii=False).encode())
    turns = [(m["role"], m["content"]) for m in bodies["anthropic"]["messages"]]
    check_blocks(turns, "assistant", lambda b: b.get("id"), lambda b: b.get("tool_use_id"))
    turns = [(m["role"], m["content"]) for m in bodies["bedrock"]["messages"]]
    call_of, result_of = (lambda b, k=k: b.get(k, {}).get("toolUseId") for k in ("toolUse", "toolResult"))
    check_blocks(turns, "assistant", call_of, result_of)
    turns = [(m["role"], m["parts"]) for m in bodies["google"]["contents"]]
    check_blocks(
        turns, "model", *(lambda b, k=k: b.get(k, {}).get("name") for k in ("functionCall", "functionResponse"))
    )
    items = bodies["openai-responses"]["input"]
    made, answered = (
        [i["call_id"] for i in items if i.get("type") == f"function_call{end}"] for end in ("", "_output")
    )
    assert made == answered and len(set(made)) == len(made)
    assert all(
        isinstance(c["function"]["arguments"], dict)
        for m in bodies["ollama"]["messages"]
        for c in m.get("tool_calls", ())
    )
    assert all(body.get("tools") or body.get("toolConfig") for body in bodies.values())


@settings(max_examples=25)
@given(st.lists(messages, max_size=25), st.lists(st.floats(0, 1), min_size=3, max_size=3), st.integers(200, 3_000))
def test_every_conversation_under_every_strategy_is_valid(log, depths, length):
    asking = inquiry(log, depths, length, window=4_000)
    for name, kind in strategies.all().items():
        if kind.__module__.startswith("longreach."):
            for request in {r.digest: r for r in requests_of(name, asking)[0]}.values():
                if request.is_conversation:
                    check_services(request)
                else:
                    assert "\ufdd0" not in request.content and "\ufdd1" not in request.content


def agent_log():
    step = [Message("assistant", "", (ToolCall.of("look", {}),)), Message("tool", "line " * 150)]
    return [Message("user", "Work."), *step * 30]


@pytest.mark.parametrize("name", COMPACTIONS)
@pytest.mark.parametrize("window", [None, 1_500])
def test_a_compactor_keeps_its_share_and_never_sees_the_question(name, window):
    (*compacting, last), outcome = requests_of(name, inquiry(agent_log(), [0.1, 0.5, 0.9], 3_000, window))
    assert QUESTION in last.content and not any(QUESTION in request.content for request in compacting)
    assert (0.28 if name in ("tail", "clear-results") else 0.05) < outcome.metrics["kept"] <= 0.335
    assert not window or all(BUILDER.tokens(r) + r.max_tokens <= window + 128 for r in compacting)
    assert name != "rolling-summary" or (len(compacting) >= 3 and "noted" in compacting[1].content)


def test_clearing_results_keeps_what_was_said_and_the_tail_does_not():
    asking = inquiry(agent_log(), [0.1, 0.1, 0.1], 3_000)
    cleared, tail = (requests_of(name, asking)[0][-1].content for name in ("clear-results", "tail"))
    assert "yak" in cleared and "The zebra has" not in cleared and "yak" not in tail


OWN = """
from pathlib import Path

async def compact(messages, max_tokens):
    with Path(__file__).with_name("seen").open("a") as seen:
        print(max_tokens, repr(messages), file=seen)
    return [messages[0], *messages[-3:]]

def broken(messages):
    raise KeyError("oops")
"""


def test_a_users_compactor_runs_once_for_a_trial_and_its_faults_are_not_scored(cli, standin, tmp_path):
    (tmp_path / "app.py").write_text(OWN)
    server, seen = standin(Reader()), tmp_path / "seen"
    run = ["run", "chat-recall", server.flags, "--lengths", "2k", "--samples", "2", "--out", "run"]
    run += ["--strategy", "app.py:compact", "--strategy", "app.py:broken"]
    assert cli(*run, "--dry-run").status == 0 and not seen.exists()
    server.intercept = lambda call: server.completion(call, "") if seen.exists() else None
    cli(*run, "--concurrency", "1", "--set", "fact=value")
    assert "What is the" not in seen.read_text() and seen.read_text().count("\n") == 2
    server.intercept = None
    cli("resume", "run", "--plugin", "app.py")
    assert seen.read_text().count("\n") == 2
    rows = {row["strategy"]: row for row in cli("export", "run").lines if row["length"]}
    assert rows["app.py:compact"]["status"] == "scored" and rows["app.py:compact"]["metrics"]["kept"] < 0.5
    assert (rows["app.py:broken"]["status"], rows["app.py:broken"]["score"]) == ("error", None)
    assert "KeyError in broken (app.py, line 10): 'oops'" in rows["app.py:broken"]["reason"]


def test_bad_uses_of_compaction_are_refused(cli, standin, tmp_path):
    server = standin(Reader())
    assert "compacts conversations" in cli("run", "needle", server.flags, "--strategy", "tail").err
    assert "a share such as" in cli("run", "chat-rule", server.flags, "--strategy", "tail:0").err
    (tmp_path / "other.py").write_text("raise SystemExit")
    (tmp_path / "study.toml").write_text('task = "chat-rule"\nstrategy = "other.py:compact"')
    assert "add --plugin other.py" in cli("run", "study.toml", server.flags).err
    assert not server.calls
