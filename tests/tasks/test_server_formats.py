"""A reply scores the same in whatever format its server leaves it."""

import json
import random
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tasks.test_conformance import BUILT_IN, file_settings, files  # noqa: F401

from longreach.core.turns import Tool, ToolCall, split_calls
from longreach.report.html.page.repeat import to_toml
from longreach.scoring.server_formats import as_written
from standin import Reader
from standin.faults import altered
from standin.solvers import solve

BEFORE = [
    *("", "\n\n", " ", "\r\n\t", "\ufeff", "</think>\n\n", "<think>\n\n</think>\n\n", "<|im_start|>assistant\n"),
    *("<|start_header_id|>assistant<|end_header_id|>\n\n", "<|channel|>final<|message|>", "<start_of_turn>model\n"),
    *("<|start_of_role|>assistant<|end_of_role|>", "<|START_RESPONSE|>", "<s> ", "<｜Assistant｜>", "assistant\n\n"),
]
AFTER = [
    *("", "\n", "  \n\n", "<|im_end|>", "<|im_end|>\n<|endoftext|>", "<|eot_id|>", "</s>", "<end_of_turn>\n<eos>"),
    *("<｜end▁of▁sentence｜>", "<|return|>", "<turn|>", "<|end_of_text|>", "\n</think>", "</think><|im_end|>"),
    *("<|im_end|>\n<|im_start|>user\nIs it 17?<|im_end|>\n<|im_start|>assistant\nAnswer: 17", "<|user|>"),
]


@dataclass
class Dressed(Reader):
    """Gives its reply between leftovers that the prompt and the seed pick."""

    seed: int = 0

    def reply(self, prompt, tokens):
        rng = random.Random(f"{self.seed} {prompt}")
        return rng.choice(BEFORE) + super().reply(prompt, tokens) + rng.choice(AFTER)


def test_every_task_scores_the_same_with_a_servers_leftovers(cli, standin, files):  # noqa: F811
    skill = {"accuracy": lambda tokens: 0.8}
    server = standin(plain=Reader(**skill), **{f"dressed-{seed}": Dressed(**skill, seed=seed) for seed in range(3)})
    parts = [{"task": name, "settings": file_settings(name, files)} for name in BUILT_IN]
    Path("all.toml").write_text(to_toml({**server.keys, "lengths": ["0"], "samples": 3, "parts": parts}), "utf-8")
    done = cli("run", "all.toml", "--out", "run")
    outcomes = {}
    for t in cli("export", "run").lines:
        outcomes.setdefault(t["model"], {})[t["task"], t["problem"]] = (t["status"], t["score"], t["answer"])
    plain = outcomes.pop("plain")
    assert {task for (task, _), (_, score, _) in plain.items() if score == 1} == set(BUILT_IN), done.err
    assert list(outcomes.values()) == [plain] * 3


def test_mrcr_is_perfect_after_a_reasoning_parsers_newlines(cli, standin):
    server = standin(Reader(script=lambda prompt: (found := solve(prompt)) and f"\n\n{found.reply}"))
    cli("run", "mrcr", server.flags, "--lengths", "3k", "--samples", 3, "--out", "run")
    assert [trial["score"] for trial in cli("export", "run").lines] == [1] * 6


@pytest.mark.parametrize("after", AFTER)
def test_each_leftover_goes(after):
    assert {as_written(f"{before}The model: 42{after}", True).text for before in BEFORE} == {"The model: 42"}


@pytest.mark.parametrize(
    ("reply", "gold"),
    [
        ("<|im_end|>", "<|im_end|>"),
        ("The turn ends with </s>", "</s>"),
        ('def render(text):\n    return "<|im_start|>user\\n" + text + "<|im_end|>"', "render"),
        ("assistant manager", "assistant manager"),
        ("Put <|im_end|> after it, and then <s>strike</s> that.", "after"),
    ],
)
def test_tokens_that_belong_to_the_answer_stay(reply, gold):
    assert as_written(reply, True, golds=[gold]).text == reply


def test_a_turn_that_ended_is_finished_and_thinking_still_earns_nothing():
    assert as_written("42<|im_end|>\n<|im_start|>user\nAnd the ne", False)[:2] == ("42", True)
    assert as_written("Okay, it may be 42.</think>", True).text == ""


def each(template, arguments):
    return "".join(template.format(key, value) for key, value in arguments.items())


#: A call as each family of models writes it, from the tool's name and the arguments as a dict and as JSON.
FORMATS = {
    "hermes": lambda n, a, j: f'<tool_call>\n{{"name": "{n}", "arguments": {j}}}\n</tool_call>',
    "bare": lambda n, a, j: f'{{"arguments": {j}, "name": "{n}"}}',
    "fenced": lambda n, a, j: f"```json\n{json.dumps({'name': n, 'arguments': a}, indent=2)}\n```",
    "openai": lambda n, a, j: json.dumps({"type": "function", "function": {"name": n, "arguments": j}}),
    "python-dict": lambda n, a, j: f"<tool_call>{ {'name': n, 'arguments': a} }</tool_call>",
    "llama-3": lambda n, a, j: f'<|python_tag|>{{"type": "function", "name": "{n}", "parameters": {j}}}<|eom_id|>',
    "llama-3-tag": lambda n, a, j: f"<function={n}>{j}</function>",
    "llama-4": lambda n, a, j: f"<|python_start|>[{n}({each('{}={!r}, ', a)})]<|python_end|>",
    "pythonic": lambda n, a, j: f"[{n}({each('{}={!r}, ', a)[:-2]})]",
    "olmo": lambda n, a, j: f"<function_calls>{n}({each('{}={!r},', a)})</function_calls>",
    "mistral": lambda n, a, j: f'[TOOL_CALLS] [{{"name": "{n}", "arguments": {j}, "id": "a1b2c3d4e"}}]',
    "mistral-11": lambda n, a, j: f"[TOOL_CALLS]{n}[CALL_ID]a1b2c3d4e[ARGS]{j}",
    "mistral-dropped": lambda n, a, j: f"{n}{j}",
    "qwen-xml": lambda n, a, j: (
        f"<tool_call>\n<function={n}>\n" + each("<parameter={}>\n{}\n</parameter>\n", a) + "</function>\n</tool_call>"
    ),
    "deepseek-3": lambda n, a, j: (
        f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>{n}\n```json\n{j}\n```<｜tool▁call▁end｜>"
    ),
    "deepseek-3.1": lambda n, a, j: f"<｜tool▁call▁begin｜>{n}<｜tool▁sep｜>{j}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "deepseek-4": lambda n, a, j: (
        f'<｜DSML｜tool_calls>\n<｜DSML｜invoke name="{n}">\n'
        + each('<｜DSML｜parameter name="{}" string="true">{}</｜DSML｜parameter>\n', a)
        + "</｜DSML｜invoke>\n</｜DSML｜tool_calls>"
    ),
    "minimax": lambda n, a, j: (
        f'<minimax:tool_call><invoke name="{n}">'
        + each('<parameter name="{}">{}</parameter>', a)
        + "</invoke></minimax:tool_call>"
    ),
    "glm": lambda n, a, j: (
        f"<tool_call>{n}\n" + each("<arg_key>{}</arg_key>\n<arg_value>{}</arg_value>\n", a) + "</tool_call>"
    ),
    "kimi": lambda n, a, j: (
        f"<|tool_calls_section_begin|><|tool_call_begin|>functions.{n}:0<|tool_call_argument_begin|>{j}"
        "<|tool_call_end|><|tool_calls_section_end|>"
    ),
    "harmony": lambda n, a, j: (
        "<|channel|>analysis<|message|>Call it.<|end|><|start|>assistant"
        f"<|channel|>commentary to=functions.{n} <|constrain|>json<|message|>{j}<|call|>"
    ),
    "harmony-role": lambda n, a, j: f"<|start|>assistant to=functions.{n}<|channel|>commentary json<|message|>{j}",
    "harmony-dropped": lambda n, a, j: f"analysisWe call it.assistantcommentary to=functions.{n} json{j}",
    "granite-3": lambda n, a, j: f'<|tool_call|> [{{"name": "{n}", "arguments": {j}}}]',
    "granite-20b": lambda n, a, j: f'<function_call> {{"name": "{n}", "arguments": {j}}}',
    "phi": lambda n, a, j: f'functools[{{"name": "{n}", "arguments": {j}}}]',
    "cohere": lambda n, a, j: f'<|START_ACTION|>[{{"tool_name": "{n}", "parameters": {j}}}]<|END_ACTION|>',
    "apertus": lambda n, a, j: f'<|tools_prefix|>[{{"{n}": {j}}}]<|tools_suffix|>',
    "gemma": lambda n, a, j: f"<|tool_call>call:{n}{{" + each('{}:<|"|>{}<|"|>,', a)[:-1] + "}<tool_call|>",
    "gemma-dropped": lambda n, a, j: f"call:{n}{{{each('{}:{},', a)[:-1]}}}",
}
TOOLS = [Tool.of("look", "", {"properties": {"at": {"type": "string"}, "zoom": {"type": "string"}}})]


@pytest.mark.parametrize("form", FORMATS)
def test_a_call_is_read_in_each_format(form):
    arguments = {"at": "the sky", "zoom": "12"}
    text, call = FORMATS[form]("look", arguments, json.dumps(arguments)), ToolCall.of("look", arguments)
    assert split_calls(as_written(text, True, TOOLS).text) == ("", (call,))
    if "harmony" not in form:  # It ends a turn at the first call, and has no words outside its channels.
        assert split_calls(as_written(f"{text}\n{text}", True, TOOLS).text) == ("", (call, call))
        assert split_calls(as_written(f"On it.\n{text}", True, TOOLS).text) == ("On it.", (call,))


@pytest.mark.parametrize(
    "text", ['It ran look(at="sky") twice.', '{"name": "look"}', "look (twice)", '{"name": "Ann", "input": 1}', "look"]
)
def test_words_about_a_tool_are_no_call(text):
    assert as_written(text, True, TOOLS) == (text, True, False)


PIECES = ["look", "(", ")", "{", "}", '"', "'", "at", "=", ":", "<tool_call>", "<parameter=at>", "\n", "\\", "\0", "1"]


@given(st.lists(st.sampled_from([*PIECES, '{"name": "look", "arguments": ']), max_size=30).map("".join))
def test_any_text_can_be_read(text):
    assert all(call.name for call in split_calls(as_written(text, True, TOOLS).text)[1])


@pytest.mark.parametrize("unit", ['{"a": ', "\nlook(", "<|im_end|> x", " ", "\nlook<arg_key>", "\nlook{a:"])
def test_a_model_stuck_in_a_loop_is_read_to_the_end(unit):
    assert as_written(unit * (60_000 // len(unit)) + "end", True, TOOLS).text.endswith("end")


def leaving_calls_as_text(standin, write, beyond=0, **weaknesses):
    """Start a server whose parser misses the calls of prompts beyond a length. `write(call, name, arguments)`."""

    def intercept(call):
        reply = Reader(**weaknesses).reply(call["prompt"], call["tokens"])
        if call["tokens"] > beyond and (tagged := re.fullmatch(r"<tool_call>(.*)</tool_call>", reply)):
            return as_text(call, json.loads(tagged[1]))
        return None

    def as_text(call, made):
        return altered(server, call | {"tools": None}, write(call, made["name"], made["arguments"]))

    server = standin(Reader(**weaknesses), intercept=intercept)
    return server


def any_format(call, name, arguments):
    return random.Random(call["prompt"]).choice(list(FORMATS.values()))(name, arguments, json.dumps(arguments))


def recommendation(cli):
    return " ".join(cli("summary", "run", "--json").json["recommendation"])


def test_calls_left_as_text_set_no_limit_and_the_verdict_names_the_parser(cli, standin):
    server = leaving_calls_as_text(standin, any_format, beyond=2_000)
    assert cli("run", "chat-tool", server.flags, "--lengths", "1500,3k", "--samples", 24, "--out", "run").status == 0
    assert {trial["score"] for trial in cli("export", "run").lines} == {1}
    verdict = recommendation(cli)
    assert "No drop in quality" in verdict and "tool-call parser" in verdict
    assert "returned 24 of 72 tool calls as plain text, in prompts of 3k tokens or more" in verdict
    assert cli("rescore", "run").status == 0 and recommendation(cli) == verdict


def test_a_wrong_call_left_as_text_is_still_wrong(cli, standin):
    server = leaving_calls_as_text(standin, any_format, max_length=10)
    cli("run", "chat-tool", server.flags, "--lengths", "0", "--samples", 8, "--out", "run")
    assert {(t["score"], t["metrics"]["valid_call"]) for t in cli("export", "run").lines} == {(0, 1)}


@pytest.mark.parametrize(
    ("template", "status"),
    [
        ("@@{name} | {job_id} | <{priority}>", "unjudged"),
        ('{{"job_id": "{job_id}", "priority": "{priority}"}}', "unjudged"),
        ("<function={name}><parameter=job_id>{job_id}</parameter><parameter=priority>{priority}", "unjudged"),
        ("I will use {name} on {job_id} with {priority} priority.", "scored"),
    ],
)
def test_a_right_call_in_an_unknown_format_has_no_score(cli, standin, template, status):
    server = leaving_calls_as_text(standin, lambda _, name, arguments: template.format(name=name, **arguments))
    command = ["run", "chat-tool", server.flags, "--lengths", "0", "--out", "run"]
    # No call would make these replies readable, so the run has ended, and a mended server's are not added to them.
    assert (cli(*command, "--samples", 3).status, cli(*command, "--samples", 4).status) == (0, 2)
    assert {(t["status"], t["score"] or 0) for t in cli("export", "run").lines} == {(status, 0)}
    assert ("tool-call parser" in recommendation(cli)) == (status == "unjudged")


@pytest.mark.parametrize("task", ["chat-recall", "chat-latest", "chat-rule"])
@pytest.mark.parametrize("form", ["hermes", "pythonic"])
def test_a_call_in_place_of_an_answer_is_named_and_one_that_holds_the_answer_has_no_score(cli, standin, task, form):
    def calling(text):
        def script(prompt):
            arguments = {"text": text(found)} if (found := solve(prompt)) else None
            return arguments and FORMATS[form]("search", arguments, json.dumps(arguments)).replace("\n", "")

        return standin(Reader(script=script))

    flags = ["--lengths", "0", "--samples", 3, "--out"]
    cli("run", task, calling(lambda _: "the project").flags, flags, "run")
    assert {(t["score"], t["failure"]) for t in cli("export", "run").lines} == {(0, "tool_call")}
    assert "In 3 of its 3 wrong answers it called a tool instead of answering" in recommendation(cli)
    cli("run", task, calling(lambda found: found.reply).flags, flags, "holding")
    assert {t["status"] for t in cli("export", "holding").lines} == {"unjudged"}
