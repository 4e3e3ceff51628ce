"""Tools in each service's request, and tool calls in each service's reply."""

import asyncio
import json

import pytest

from longreach.core.calls import Request
from longreach.core.turns import Message, Tool, ToolCall, encode
from longreach.models.base import providers
from longreach.models.spec import ModelSpec

TOOL = Tool.of("look", "Look.", {"type": "object", "properties": {"at": {"type": "string"}}})
ARGUMENTS = {"at": "sky"}
TEXT = json.dumps(ARGUMENTS)
HISTORY = [
    Message("user", "Hello"),
    Message("assistant", "", (ToolCall("look", TEXT), ToolCall("look", "{}"))),
    Message("tool", "Blue"),
    Message("tool", "Nothing"),
    Message("assistant", "Blue."),
    Message("user", "Again?"),
]
REQUEST = Request((encode(HISTORY),), 16, "Be brief.", tools=(TOOL,))
FUNCTION = {"name": "look", "arguments": TEXT}
USE = {"type": "tool_use", "id": "a", "name": "look"}


def model(name):
    return providers.get(name).create(ModelSpec(model=f"{name}/some-model", base_url="http://127.0.0.1:9"))


def delta(finish=None, **function):
    return {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": function}]}, "finish_reason": finish}]}


REPLIES = [
    ("openai", {"choices": [{"message": {"tool_calls": [{"function": FUNCTION}]}, "finish_reason": "tool_calls"}]}),
    ("openai", [delta(name="look", arguments=TEXT[:4]), delta("tool_calls", arguments=TEXT[4:])]),
    ("openai-responses", {"status": "completed", "output": [{"type": "function_call", **FUNCTION}]}),
    ("anthropic", {"content": [{**USE, "input": ARGUMENTS}], "stop_reason": "tool_use"}),
    (
        "anthropic",
        [
            {"type": "message_start", "message": {}},
            {"type": "content_block_start", "content_block": {**USE, "input": {}}},
            *({"type": "content_block_delta", "index": 0, "delta": {"partial_json": p}} for p in (TEXT[:4], TEXT[4:])),
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
            {"type": "message_stop"},
        ],
    ),
    (
        "google",
        {
            "candidates": [
                {"content": {"parts": [{"functionCall": {"name": "look", "args": ARGUMENTS}}]}, "finishReason": "STOP"}
            ]
        },
    ),
    (
        "bedrock",
        {"output": {"message": {"content": [{"toolUse": {**USE, "input": ARGUMENTS}}]}}, "stopReason": "tool_use"},
    ),
    ("ollama", {"message": {"tool_calls": [{"function": {"name": "look", "arguments": ARGUMENTS}}]}, "done": True}),
]


@pytest.mark.parametrize(("name", "response"), REPLIES, ids=[name for name, _ in REPLIES])
def test_a_tool_call_is_a_finished_reply(name, response):
    reply = model(name).read(response)
    assert (reply.failure, reply.finished, reply.tool_calls) == (None, True, (ToolCall("look", TEXT),))


def test_a_malformed_call_is_the_models_own_failure():
    reply = model("google").read({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]})
    assert reply.failure is None and reply.tool_calls[0].name != "look"


def body(name):
    return model(name).body(REQUEST, model(name).parts(REQUEST))


def test_the_makers_own_schemas_accept_the_requests():
    from anthropic.types import MessageParam, ToolParam
    from botocore.loaders import Loader
    from botocore.model import ServiceModel
    from botocore.validate import validate_parameters
    from google.genai import types
    from pydantic import TypeAdapter

    service = ServiceModel(Loader().load_service_model("bedrock-runtime", "service-2"))
    validate_parameters({"modelId": "m", **body("bedrock")}, service.operation_model("Converse").input_shape)
    assert len([types.Content(**content) for content in body("google")["contents"]]) == 5
    assert types.Tool(**body("google")["tools"][0]).function_declarations[0].parameters_json_schema == TOOL.schema
    TypeAdapter(ToolParam).validate_python(body("anthropic")["tools"][0])
    messages = TypeAdapter(list[MessageParam])
    assert [len(list(m["content"])) for m in messages.validate_python(body("anthropic")["messages"])] == [1, 2, 2, 1, 1]


def test_a_refused_system_prompt_opens_the_first_turn():
    client = model("openai")
    messages = client.body(REQUEST, client.parts(REQUEST) - {"system"})["messages"]
    assert len(messages) == 6 and messages[0] == {"role": "user", "content": "Be brief.\n\nHello"}


def test_a_single_message_keeps_its_digest_whatever_its_text():
    assert Request(("Hello",), 16).digest == "4cefabd5cfd3bfadddc643f55a4bab86"
    assert Request(("A \ufdd1 B",), 16).messages() == [{"role": "user", "content": "A \ufdd1 B"}]


NATIVE = (
    "{{ tools | tojson }}{% for m in messages %}{{ m.role }}: {{ m.content }}{% for c in m.tool_calls or [] %}"
    "<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}\n{% endfor %}"
)


@pytest.mark.real_model
@pytest.mark.parametrize("template", [None, NATIVE])
def test_in_process_tools_reach_the_model_whatever_its_template(template):
    params = {"chat_template": template} if template else {}
    client = providers.get("hf").create(ModelSpec(model="hf/HuggingFaceTB/SmolLM2-135M-Instruct", params=params))
    asyncio.run(client.open())
    text = client._chat._tokenizer.decode(client._encode(REQUEST))
    assert all(part in text for part in ('"Look."', "<tool_call>", TEXT, "Nothing"))
    assert ("<tool_response>" in text) == (template is None)
