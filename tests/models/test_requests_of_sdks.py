"""Our requests are those that the makers' own clients send for the same call."""

import base64
import json
from dataclasses import replace

import anthropic
import openai
import pytest
from google import genai
from models.clouds import BedrockClaude, Foundry, VertexClaude, VertexGemini
from models.services import KEY, QUESTION, Anthropic, Chat, Google

MESSAGES = [{"role": "user", "content": QUESTION.content}]
# These tell of the client, the connection or the moment.
INCIDENTAL = ("x-stainless", "x-goog-api-client", "user-agent", "accept", "connection", "content-length", "x-amz-date")


def essentials(seen):
    headers = {name: value for name, value in seen.headers.items() if not name.startswith(INCIDENTAL)}
    headers["authorization"] = headers.get("authorization", "").partition(", SignedHeaders")[0][:24]
    body = seen.body
    if "input" in body:  # Bedrock's counter takes the call in base64.
        body = json.loads(base64.b64decode(body["input"]["invokeModel"]["body"]))
    return seen.path, headers, body


def ours(service, **settings):
    """Make a call and a count, and return what the service saw of them."""

    async def work(model):
        service.seen.clear()
        await model.complete(QUESTION)
        await model.count(QUESTION)

    service.use(work, **settings)
    sent = list(map(essentials, service.seen))
    service.seen.clear()
    return sent


def test_openai(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project-1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: blue\nX-Trace: a:b")
    service = serve(Chat)
    sent = ours(service)
    with openai.OpenAI(base_url=f"{service.url}/v1") as client:
        client.chat.completions.create(model="m", messages=MESSAGES, max_tokens=20, temperature=0, store=False)
    assert sent == list(map(essentials, service.seen))


def claude_client(service):
    if isinstance(service, BedrockClaude):
        return anthropic.AnthropicBedrock(base_url=service.url)
    if isinstance(service, VertexClaude):
        return anthropic.AnthropicVertex(
            base_url=f"{service.url}/v1", access_token=KEY, project_id="acme", region="global"
        )
    if isinstance(service, Foundry):
        return anthropic.AnthropicFoundry(base_url=f"{service.url}/anthropic")
    # To a host that is not Anthropic's, we add the header that older gateways want.
    return anthropic.Anthropic(base_url=service.url, default_headers={"X-Api-Key": KEY})


@pytest.mark.parametrize("kind", [Anthropic, Foundry, VertexClaude, BedrockClaude])
def test_claude(serve, monkeypatch, kind):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: blue\nanthropic-beta: one, two")
    service = serve(kind)
    sent = ours(service)
    with claude_client(service) as client:
        client.messages.create(model=service.name, messages=MESSAGES, max_tokens=20)
        client.messages.count_tokens(model=service.name, messages=MESSAGES)
    assert sent == list(map(essentials, service.seen))


@pytest.mark.parametrize("kind", [Google, VertexGemini])
def test_gemini(serve, kind):
    service = serve(kind)
    sent = ours(service)
    on_vertex = kind is VertexGemini
    account = {"vertexai": True, "project": "acme", "location": "global"} if on_vertex else {"api_key": KEY}
    address = {"base_url": service.url, "api_version": "v1" if on_vertex else "v1beta"}
    with genai.Client(**account, http_options=address) as client:
        settings = {"max_output_tokens": 20, "temperature": 0}
        client.models.generate_content(model="m", contents=QUESTION.content, config=settings)
        client.models.count_tokens(model="m", contents=QUESTION.content)
    assert sent == list(map(essentials, service.seen))


def test_a_schema_is_fitted_as_anthropics_client_fits_it(serve):
    verdict = {"type": "object", "properties": {"verdict": {"type": "string", "enum": ["correct", "incorrect"]}}}
    properties = {"reason": {"type": "string"}, "verdicts": {"type": "array", "items": verdict}}
    schema = {"type": "object", "properties": properties, "required": ["reason"]}
    service = serve(Anthropic)
    service.ask(replace(QUESTION, schema=schema))
    assert service.calls[0].body["output_config"]["format"]["schema"] == anthropic.transform_schema(schema)
