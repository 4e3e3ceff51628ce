"""Each service's own rules for tools, thinking, caches and prices. The servers refuse what the services refuse."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from models.billing import AnthropicBilling, OpenAIBilling
from models.clouds import BedrockClaude, BedrockConverse, Foundry, VertexClaude, VertexGemini
from models.loopback import Answer
from models.services import QUESTION, Anthropic, Azure, Chat, Google, OpenRouter, Responses, Said

import longreach
from longreach.core.calls import Request, Usage
from longreach.core.turns import Message, Tool, ToolCall, encode
from longreach.models.prices import ceiling, cost
from longreach.models.spec import ModelSpec
from standin import Reader, http_error
from standin.faults import limit_of
from standin.protocols import read_prompt

pytestmark = pytest.mark.usefixtures("no_backoff")

CHATS = ["--lengths", "2k", "--samples", 2, "--out", "run"]
CLAUDES = [Anthropic, Foundry, VertexClaude, BedrockClaude]


def conversation(schema=None, arguments=None, *, shared=False):
    tool = Tool.of("look", "Look.", schema or {"type": "object", "properties": {}})
    call = Message("assistant", "Looking.", (ToolCall.of("look", arguments or {}),))
    history = encode([Message("user", "Hello"), call, Message("tool", "Blue"), Message("assistant", "It is blue.")])
    prompt = (history, encode([Message("user", "Again?")]))
    return Request(prompt, 16, "Be brief.", tools=(tool,), shared_prefix=len(history) if shared else 0)


def claude(service, name):
    return service.named(f"anthropic.{name}" if service.provider == "bedrock" else name)


def scores(cli):
    return [trial["score"] for trial in cli("export", "run").lines]


@pytest.mark.parametrize(
    ("name", "flags"),
    [("gpt-6-luna", ["--effort", "high"]), ("gpt-5.6", []), ("gpt-5.4", ["--effort", "high", "--batch"])],
)
def test_tools_with_thinking_go_to_responses_with_their_effort(cli, monkeypatch, name, flags):
    monkeypatch.setattr("longreach.engine.scheduling.batch_sender._POLL_SECONDS", (0.01, 0.01))
    with OpenAIBilling() as service:
        service.write_alias("m", name)
        done = cli("run", "chat-tool", "--model", "m", CHATS, flags)
        service.seen.clear()
        cli("run", "chat-tool", "--model", "m", "--lengths", "2k", "--samples", 3, "--out", "run", "--reuse", flags)
    assert (done.status, scores(cli)) == (0, [1] * 6)
    assert "refuses tools" not in done.err and "takes no effort" not in done.err
    assert not service.calls
    bodies = service.batched or [seen.body for seen in service.seen if seen.path == "/v1/responses"]
    assert bodies and all(body["tools"] for body in bodies)
    assert {body.get("reasoning", {}).get("effort") for body in bodies} == {"high" if flags else None}


@pytest.mark.parametrize(
    ("kind", "status", "words"),
    [
        (Azure, 400, "Function tools with reasoning_effort are not supported. Please use /v1/responses instead."),
        (Azure, 400, "The chatCompletion operation does not work with the specified model, gpt-5-pro."),
        (Chat, 404, "This model is only supported in v1/responses and not in v1/chat/completions."),
    ],
)
def test_a_model_under_any_name_follows_the_service_to_responses(serve, kind, status, words):
    service, answer = serve(kind), Answer(Responses.response(Said(), None))
    route = service.route.replace("chat/completions", "responses")
    service.default, service.special[route] = service.error(status, words), [answer]
    assert service.ask(conversation(), effort="low", base_url=service.url + service.route).text == "4821"
    assert (service.seen[-1].path, service.seen[-1].body["reasoning"]) == (route, {"effort": "low"})


def test_a_gateway_without_responses_is_named_and_the_model_is_not_blamed(cli):
    with OpenAIBilling() as service:
        service.has_responses = False
        service.write_alias("m", "gpt-6-luna")
        stopped = cli("run", "chat-tool", "--model", "m", CHATS)
        assert (stopped.status, "only on the Responses API" in stopped.err) == (3, True)
        service.has_responses = True
        resumed = cli("resume", "run")
    assert (scores(cli), "refuses tools" in stopped.err + resumed.err) == ([1] * 4, False)


@pytest.mark.parametrize("name", ["deepseek-v4-pro", "kimi-k3"])
def test_a_service_that_wants_earlier_thinking_back_gets_a_blank(cli, standin, name):
    server = standin(**{name: Reader()})
    done = cli("run", "chat-tool", server.flags, CHATS, "--effort", "high")
    assert (done.status, scores(cli), "refuses tools" in done.err) == (0, [1] * 4, False)
    assert (bool(server.calls[-1]["tools"]), server.calls[-1]["reasoning_effort"]) == (True, "high")


ODD_SCHEMA = {
    "type": "object",
    "properties": {
        "$filter": {"type": "string"},
        "_filter": {"type": "string"},
        "ids[]": {"type": "array"},
        "properties": {"type": "object", "properties": {"größe": {"type": "number"}}, "required": ["größe"]},
        "x" * 70: {"$ref": "#/properties/$filter"},
    },
    "required": ["$filter"],
    "anyOf": [{"properties": {"page size": {"type": "number"}}}, {"required": ["_filter"]}],
}


@pytest.mark.parametrize("kind", [*CLAUDES, Chat, OpenRouter, Responses])
def test_arguments_that_a_service_refuses_are_renamed_in_schemas_and_calls_alike(serve, kind):
    service = claude(serve(kind), "claude-m")
    arguments = {"$filter": "$filter", "_filter": "b", "properties": {"größe": 2}, "page size": 3}
    assert service.ask(conversation(ODD_SCHEMA, arguments)).text == "4821"
    messages, [tool], _ = read_prompt(service.calls[0].body)
    schema = tool.get("input_schema") or tool.get("function", tool)["parameters"]
    assert list(schema["properties"]) == ["_filter_2", "_filter", "ids__", "properties", "x" * 64, "page_size"]
    assert (schema["required"], schema["properties"]["properties"]["required"]) == (["_filter_2"], ["gr__e"])
    assert schema["properties"]["x" * 64] == {"$ref": "#/properties/_filter_2"}
    sent = json.loads(messages[2]["tool_calls"][0]["function"]["arguments"])
    assert sent == {"_filter_2": "$filter", "_filter": "b", "properties": {"gr__e": 2}, "page_size": 3}


def test_logs_with_odd_names_of_tools_and_arguments_run_on_claude(cli):
    def exchange(number):
        function = {"name": "graph.users/list", "arguments": json.dumps({"$filter": f"age gt {number}", "@top": 5})}
        return [
            {"role": "user", "content": f"Who is older than {number}?"},
            {"role": "assistant", "tool_calls": [{"id": f"c{number}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{number}", "content": f"There are {number * 7} such people."},
            {"role": "assistant", "content": f"I found {number * 7} of them."},
        ]

    messages = [message for number in range(120) for message in exchange(number)]
    Path("log.jsonl").write_text(json.dumps({"messages": messages}), encoding="utf-8")
    with AnthropicBilling() as service:
        service.write_alias("m", "claude-sonnet-5-5")
        done = cli("run", "chat-recall", "--logs", "log.jsonl", "--model", "m", CHATS)
    assert (done.status, scores(cli), "refuses tools" in done.err) == (0, [1] * 4, False)
    assert any(b'"_filter"' in call.content for call in service.calls)


def least_thinking(service, **settings):
    reply = service.ask(effort="none", **settings)
    return service.calls[-1].body, [note for note in reply.notes if "effort" in note]


@pytest.mark.parametrize("kind", CLAUDES)
@pytest.mark.parametrize(
    ("name", "thinking", "effort"),
    [
        ("claude-sonnet-4-6", "disabled", None),
        ("claude-sonnet-5-5", "between_tools", None),
        ("claude-opus-5-6", "adaptive", "low"),
    ],
)
def test_no_effort_is_the_least_thinking_that_claude_has(serve, kind, name, thinking, effort):
    service = claude(serve(kind), name)
    service.broken_rule = lambda body: service.rules(name, body)  # Foundry's deployments have any name.
    body, notes = least_thinking(service)
    assert (body["thinking"], body.get("output_config", {}).get("effort")) == ({"type": thinking}, effort)
    assert [(effort or thinking) in note for note in notes] == ([] if thinking == "disabled" else [True])


def test_claudes_card_tells_the_least_thinking_without_a_refusal(serve):
    service = serve(Anthropic).named("claude-sonnet-5-5")
    types = {"disabled": {"supported": False}, "between_tools": {"supported": True}}
    service.special[f"/v1/models/{service.name}"] = [Answer({"capabilities": {"thinking": {"types": types}}})]
    assert (least_thinking(service)[0]["thinking"], len(service.calls)) == ({"type": "between_tools"}, 1)


@pytest.mark.parametrize(
    ("kind", "name", "sent"),
    [
        (Chat, "gpt-5", '"reasoning_effort": "minimal"'),
        (Azure, "gpt-6-astra", '"reasoning_effort": "low"'),
        (Responses, "gpt-6-astra", '"reasoning": {"effort": "low"}'),
        (OpenRouter, "openai/gpt-6-astra", '"reasoning": {"effort": "low"}'),
        (Google, "gemini-2.5-pro", '"thinkingBudget": 128'),
        (VertexGemini, "gemini-3.1-pro", '"thinkingLevel": "LOW"'),
    ],
)
def test_no_effort_is_the_least_thinking_that_other_models_have(serve, kind, name, sent):
    body, notes = least_thinking(serve(kind).named(name))
    assert sent in json.dumps(body)
    assert ["least thinking" in note for note in notes] == [True]


def test_gpt_on_bedrock_takes_its_effort_in_openais_spelling(serve):
    service = serve(BedrockConverse).named("us.openai.gpt-6-luna")
    service.ask(effort="high")
    assert service.calls[0].body["additionalModelRequestFields"] == {"reasoning": {"effort": "high"}}


@pytest.mark.parametrize("kind", [Google, VertexGemini])
@pytest.mark.parametrize(("name", "ids"), [("gemini-3.8-flash", 2), ("gemini-2.5-flash", 0)])
def test_geminis_calls_and_results_have_ids_where_it_takes_them(serve, kind, name, ids):
    service = serve(kind).named(name)
    assert service.ask(conversation()).text == "4821"
    assert service.calls[-1].content.count(b"c00000000") == ids


@pytest.mark.parametrize(("name", "phases"), [("gpt-6-luna", ["commentary", "final_answer"]), ("gpt-4.1", [None] * 2)])
def test_responses_is_told_the_phase_of_the_assistants_words(serve, name, phases):
    service = serve(Responses).named(name)
    assert service.ask(conversation()).text == "4821"
    assert [item.get("phase") for item in service.calls[-1].body["input"] if item.get("role") == "assistant"] == phases


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("kind", "name", "settings", "last"),
    [
        *((kind, "claude-m", {}, "It is blue.") for kind in CLAUDES),
        (Responses, "gpt-6-luna", {}, "Blue"),
        (Azure, "prod", {"priced_as": "openai/gpt-6-luna"}, "Blue"),
        (OpenRouter, "openai/gpt-6-luna", {}, "Blue"),
        (OpenRouter, "anthropic/claude-sonnet-5.5", {}, "Blue"),
    ],
)
def test_the_cache_mark_stands_before_a_conversations_question(serve, kind, name, settings, last, as_text):
    service = claude(serve(kind), name)
    for shared in (True, False):
        request = conversation(ODD_SCHEMA, {"$filter": "a"}, shared=shared)
        service.ask(replace(request, tools_as_text=as_text), **settings)
    [start], unshared = (read_prompt(call.body).marked for call in service.calls)
    assert (last in start[-1]["content"], unshared) == (True, [])


OUT_OF_ROOM = [
    "Could not finish the message because max_tokens or model output limit was reached. Please try again with higher "
    "max_tokens.",
    "Could not finish the tool call because max_tokens was reached. Please try again with higher max_tokens.",
]


def erring_at_the_limit(standin, words, thinks):
    """A server that reads the prompt and thinks, and sends an error if it then has no room to answer."""

    def intercept(call):
        server.thinks = thinks(call)
        return http_error(400, words) if limit_of(call) <= server.thinks else None

    server = standin(intercept=intercept)
    return server


@pytest.mark.parametrize("words", OUT_OF_ROOM)
@pytest.mark.parametrize("thinks", [lambda call: 300, lambda call: 12_000 if call["tokens"] > 1000 else 0])
def test_an_error_that_asks_for_more_room_gets_it_and_counts(cli, standin, words, thinks):
    server = erring_at_the_limit(standin, words, thinks)
    done = cli("run", "needle", server.flags, "--filler", "synthetic", CHATS)
    assert (done.status, scores(cli), "no usable token counts" in done.err) == (0, [1] * 4, False)
    told = longreach.load("run").summary()["spending"][0]["prompt_tokens"]
    assert told == pytest.approx(sum(call["tokens"] for call in server.calls), abs=300)


def test_errors_that_ask_for_more_room_never_pass_the_budget(cli, standin):
    server = erring_at_the_limit(standin, OUT_OF_ROOM[0], lambda call: 10**6 if call["tokens"] > 1000 else 300)
    cli("run", "needle", server.flags, "--filler", "synthetic", "--lengths", "4k", "--samples", 9, "--budget", "30k")
    long_calls = [call for call in server.calls if call["tokens"] > 1000]
    assert min(map(limit_of, long_calls)) > 8000 and max(map(limit_of, long_calls)) > 16_000
    assert sum(call["tokens"] for call in server.calls) <= 30_000


@pytest.mark.parametrize("kind", [Chat, Responses, Azure, OpenRouter, Anthropic, Google])
@pytest.mark.parametrize(
    ("words", "wants_room"),
    [
        (OUT_OF_ROOM[0], True),
        ("`max_tokens` must be greater than `thinking.budget_tokens`.", True),
        ("Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 64.", True),
        ("The model ran out of tokens while reasoning. Increase max_completion_tokens.", True),
        ("max_tokens is too large: 9000. This model supports at most 4096 completion tokens.", False),
        ("max_tokens must be at least 1, got -20.", False),
    ],
)
def test_a_limit_that_is_too_low_is_told_from_one_that_is_too_high(serve, kind, words, wants_room):
    service = serve(kind)
    service.default = service.error(400, words)
    reply = service.ask(QUESTION)
    assert (reply.failure, reply.finished) == ((None, False) if wants_room else ("error", True))


def test_groq_asks_for_more_room_beside_its_message(serve):
    service = serve(Chat)
    error = {"message": "Failed to generate JSON.", "code": "json_validate_failed"}
    cause = "max completion tokens reached before generating a valid document"
    service.script = [Answer({"error": error | {"failed_generation": text}}, 400) for text in (cause, f"{{ {cause}")]
    assert [service.ask().failure for _ in range(2)] == [None, "error"]


@pytest.mark.parametrize(
    ("model", "premium"),
    [("openai/gpt-6-luna", 1.1), ("openai-responses/gpt-5.4", 1.1), ("openai/gpt-5.2", 1), ("openai/gpt-4o", 1)],
)
def test_openais_regional_hosts_cost_more_for_newer_models(monkeypatch, model, premium):
    def prices(url=None):
        spec = ModelSpec(model=model, base_url=url)
        return [cost(spec, Usage(9000, 50, 4000)), cost(spec, Usage(9000, 50), batch=True), ceiling(spec, 9000, 50)]

    regional = pytest.approx([dollars * premium for dollars in prices()])
    assert prices("https://api.openai.com/v1") == prices()
    assert prices("https://eu.api.openai.com/v1") == regional
    monkeypatch.setenv("OPENAI_BASE_URL", "https://jp.api.openai.com/v1")
    assert prices() == regional
