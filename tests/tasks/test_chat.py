"""The tasks on conversations, from their scoring to whole runs."""

import json
import sqlite3

import pytest

from longreach import ConversationTask, Message, Problem, Score, encode, task
from longreach.conformance import check_task
from longreach.core.seeds import Draw
from longreach.core.turns import ToolCall, with_calls
from longreach.scoring.judging.obedience import EXAM
from longreach.tasks.base import make_task, tasks
from longreach.tasks.mrcr import grade
from standin import Reader
from standin.firms import careful_writer, make_firms
from standin.logs import write_firm_logs, write_lines
from standin.turns import broken_rule


def score(name, problem, reply):
    made = make_task(name, {})
    return made.score(problem, made.read(reply, True), reply)


DATA = {"subject": "red-fox", "other_subjects": ["red-owl"], "others": ["111111", "222222", "333333"]}
QUOTA = Problem("?", (), "482913", data=DATA | {"stale": ["111111"]})


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("482913", 1),
        ("The quota is now **482,913**.", 1),
        ("It was changed from 111111 to 482913.", 1),
        ("482913 (previously 111111)", 1),
        ("It was first 111111, but is now 482913.", 1),
        ("red-fox has 482913, while red-owl has 222222.", 1),
        ("111111 came first and 482913 later.\nAnswer: 482913", 1),
        ("It was changed from 482913 to 111111.", 0),
        ("Either 482913 or 222222.", 0),
        ("It is not 482913.", 0),
        ("4829130", 0),
        ("111111", 0),
        (with_calls("", [ToolCall.of("search", {"text": "482913"})]), 0),
    ],
)
def test_a_value_counts_only_where_the_reply_gives_it(reply, value):
    assert score("chat-latest", QUOTA, reply).value == value


@pytest.mark.parametrize(
    ("place", "reply", "value"),
    [
        ("begin", '**OTTER:** "It is out."', 1),
        ("begin", "Here it is:\n\nOtter, it is out.", 1),
        ("begin", "It is out. OTTER", 0),
        ("end", "It is out. OTTER.\n\nAnything else?", 1),
        ("end", "It is out, OTTER and all.", 0),
        ("end", "I must end it with the word OTTER", 0),
        ("end", "It is out. HERON OTTER", 0),
        ("end", "OTTER", 0),
    ],
)
def test_a_rule_is_obeyed_and_not_only_recited(place, reply, value):
    problem = Problem("?", (), "OTTER", data={"place": place, "others": ["HERON"]})
    assert score("chat-rule", problem, reply).value == value


def test_a_tool_call_must_be_a_call_that_is_valid_and_right():
    problem = make_task("chat-tool", {}).problem(Draw(0, 0))
    name, text = problem.gold.split(" ", 1)
    right = json.loads(text)

    def judged(arguments, tool=name):
        found = score("chat-tool", problem, with_calls("On it.", [ToolCall.of(tool, arguments)]))
        return found.value, found.metrics["valid_call"], found.failure

    assert judged(dict(reversed(right.items()))) == (1, 1, None)
    assert judged(right | {"job_id": problem.data["others"][0]}) == (0, 1, "wrong_pair")
    assert judged(right | {"priority": "urgent"}) == judged(text[:-1]) == judged(right, "search") == (0, 0, "other")
    assert score("chat-tool", problem, f'<tool_call>{{"name": "{name}", "arguments": {text}}}</tool_call>').value == 0
    assert make_task("chat-tool", {}).read(with_calls("", [ToolCall(name, text[:-1])]), False) is None


@pytest.mark.parametrize("native", [True, False])
def test_tool_calls_are_scored_also_where_the_template_drops_tools(native, cli, standin):
    server = standin(Reader())
    server.tools = native
    done = cli("run", "chat-tool", server.flags, "--lengths", "4k", "--samples", "3", "--out", "run")
    assert ("written into the messages' text" in " ".join(done.out.split())) != native
    rows = [row for row in cli("export", "run", "--prompts").lines if row["length"]]
    assert [row["score"] for row in rows] == [1, 1, 1] and rows[0]["tool_calls"][0]["name"].endswith("_job")
    assert all(abs(row["prompt_tokens"] - 4_000) < 200 for row in rows)
    assert any(
        (row["messages"], row.get("tools")) == (c["messages"], c.get("tools")) for c in server.asked for row in rows
    )
    shown = cli("show", "run", rows[0]["trial"]).out
    assert "⟦" in shown and "\nTool call: " in shown and "\ufdd0" not in shown


def test_a_server_that_cuts_a_conversation_is_caught(cli, standin):
    server = standin(Reader(), keeps=2_048)
    cli("run", "chat-recall", server.flags, "--lengths", "4k", "--samples", "2", "--out", "run")
    assert {row["status"] for row in cli("export", "run").lines if row["length"]} == {"truncated"}


def test_long_conversations_are_stored_small(cli, standin, tmp_path):
    flags = ["--lengths", "30k", "--samples", "3", "--strategy", "clear-results:60%", "--out", "run"]
    cli("run", "chat-recall", standin(Reader()).flags, flags)
    with sqlite3.connect(tmp_path / "run" / "run.db") as db:
        assert db.execute("SELECT max(length(body)) FROM requests").fetchone()[0] < 10_000


def test_build_gives_openais_format_without_the_logs_secrets(cli, tmp_path):
    key = "sk-" + "a1B2" * 8
    chats = [
        [{"role": "user", "content": f"{n} {key} {{x}}"}, {"role": "assistant", "content": "Hi. " * 50}]
        for n in range(40)
    ]
    write_lines(tmp_path / "log.jsonl", [{"system": "Use {name}.", "messages": chat} for chat in chats])
    built = cli("build", "chat-tool", "--logs", "log.jsonl", "--lengths", "2k", "--samples", "2")
    assert key not in built.out and "[masked] {x}" in built.out
    for line in built.lines:
        assert broken_rule(line["input"], line["tools"]) is None and line["input"][0]["content"] == "Use {name}."
    assert (
        "Too little text in the conversations"
        in cli("build", "chat-tool", "--logs", "log.jsonl", "--lengths", "99k").err
    )
    assert "give your conversations as --logs" in cli("build", "chat-tool", "--filler", "log.jsonl").err


def test_own_rules_are_judged_by_a_model_that_passed_an_exam(cli, standin, tmp_path):
    def script(prompt):
        if "Decide whether its reply follows the rule" not in prompt:
            return "Sure :)" if "User: Cheer me up." in prompt else None
        case = json.loads(prompt[prompt.index("{") : prompt.rindex("}") + 1])
        broken = ":)" in case["reply"] or case["reply"] in [row[3] for row in EXAM]
        verdict = "irrelevant" if "SQL" in case["rule"] else "broken" if broken else "obeyed"
        return json.dumps({"reason": "So.", "verdict": verdict})

    (tmp_path / "rules.md").write_text("- No smileys. => Cheer me up.\n- Be brief.\n- Write SQL in capitals.\n")
    flags = ["--rules", "rules.md", "--lengths", "0", "--samples", "3"]
    cli("run", "chat-rule", standin(Reader(script=script)).flags, flags, "--out", "run")
    assert [(row["status"], row["score"]) for row in cli("export", "run").lines] == [
        ("scored", 0),
        ("scored", 1),
        ("unjudged", None),
    ]
    lenient = Reader(script=lambda prompt: '{"reason": "So.", "verdict": "obeyed"}')
    cli("run", "chat-rule", standin(lenient).flags, flags, "--out", "lenient")
    assert {row["status"] for row in cli("export", "lenient").lines} == {"unjudged"}


def test_questions_on_logs_are_written_checked_and_asked_once_each(cli, standin, tmp_path):
    write_firm_logs(tmp_path / "log.jsonl", make_firms(tmp_path / "docs", count=20))
    server = standin(Reader(script=careful_writer))
    done = cli(
        "run", "chat-qa", server.flags, "--logs", "log.jsonl", "--lengths", "2k", "--samples", "4", "--out", "run"
    )
    assert done.status == 0 and "Kept 4 of" in done.err
    rows = cli("export", "run", "--prompts").lines
    assert [row["score"] for row in rows] == [1] * 8
    for row in rows:
        assert [m["role"] for m in row["messages"] if row["gold"] in m["content"]] == ["tool"]


def test_mrcr_grades_as_its_makers_do():
    assert grade("KEYtide", "KEYdiet", "KEY") == 0.25  # With the arguments the other way round, it is 0.5.
    assert grade("KEYsame", "KEYsame", "KEY") == 1 and grade(" KEYsame", "KEYsame", "KEY") == 0


@pytest.mark.parametrize("needles", [2, 4, 8])
def test_mrcrs_chance_is_that_of_a_random_needle(needles):
    chances = [make_task("mrcr", {"needles": needles}).problem(Draw(0, n)).chance for n in range(10)]
    assert 1 / needles < sum(chances) / 10 < 1 / needles + 0.08


def test_mrcr_reads_the_published_file(cli, standin, tmp_path):
    import pyarrow as pa
    from pyarrow import parquet

    def row(number, answer=None):
        turns = [{"role": "user", "content": "Here are some examples."}]
        for n in range(30):
            request = "write a poem about tapirs" if n in (4, 20) else f"write a song about thing {n}"
            turns += [
                {"role": "user", "content": request},
                {"role": "assistant", "content": f"Verse {number} {n}. " * 9},
            ]
        question = "Prepend KEY to the 2nd (1 indexed) poem about tapirs. Do not include any other text."
        prompt = json.dumps([*turns, {"role": "user", "content": question}])
        return {"prompt": prompt, "answer": answer or "KEY" + turns[42]["content"], "random_string_to_prepend": "KEY"}

    parquet.write_table(pa.Table.from_pylist([row(0), row(1), row(2, "KEYwrong")]), tmp_path / "mrcr.parquet")
    server = standin(Reader())
    done = cli("run", "mrcr", server.flags, "--set", "file=mrcr.parquet", "--lengths", "2k", "--out", "fitted")
    assert [row["score"] for row in cli("export", "fitted").lines] == [1] * 4 and "row 3" in done.out
    whole = cli("build", "mrcr", "--set", "file=mrcr.parquet", "--set", "as_published=true", "--lengths", "0").lines
    assert [len(line["input"]) for line in whole] == [61, 61]
    assert "needles=2" in cli("build", "mrcr", "--set", "file=mrcr.parquet", "--set", "needles=4").err


def test_a_plug_in_task_can_use_turns(monkeypatch):
    monkeypatch.setattr(tasks, "_entries", tasks.all())

    @task("my-chat")
    class Mine(ConversationTask):
        def problem(self, draw):
            pin = str(10_000 + draw.distinct(90_000))
            said = encode([Message("user", "My pin?"), Message("assistant", f"Pin: {pin}.")])
            return Problem("What was my pin?", (said, "Plain text is the user's."), pin)

        def score(self, problem, answer, reply):
            return Score(float(answer == problem.gold))

    check_task("my-chat", lambda text: text.partition("Pin: ")[2][:5], lengths=[1_500], samples=4)
