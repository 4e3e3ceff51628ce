"""Amazon Bedrock: `bedrock/MODEL_ID[@URL]`. Claude is asked in Anthropic's protocol, and other models by Converse."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import quote

from longreach.core.calls import Reply, Request, Usage
from longreach.models.base import Model, ModelInfo, provider
from longreach.models.cloud.aws import SERVICE, AwsSignIn, bedrock_endpoint, bedrock_region
from longreach.models.http.endpoint import Endpoint
from longreach.models.http.formats import ended, read_tier, whole
from longreach.models.http.names import gpt_version
from longreach.models.http.parts import Parts
from longreach.models.http.remote import Remote
from longreach.models.http.sdk_transport import RoutingTransport
from longreach.models.http.transport import Json, PlainTransport, Transport
from longreach.models.http.turns import converse_turns, with_reply_calls
from longreach.models.prices import listed_window
from longreach.models.providers.anthropic import Anthropic
from longreach.models.spec import ModelSpec


class _OnBedrock(Remote):
    service = SERVICE
    has_cards = False

    @cached_property
    def endpoint(self) -> Endpoint:
        return bedrock_endpoint(self.spec)

    @cached_property
    def sign_in(self) -> AwsSignIn | None:
        return None if self.endpoint.key else AwsSignIn(self.endpoint)


@provider("bedrock")
class BedrockConverse(_OnBedrock):
    @classmethod
    def create(cls, spec: ModelSpec) -> Model:
        return BedrockClaude(spec) if "anthropic.claude" in spec.name else cls(spec)

    @property
    def path(self) -> str:
        return f"/model/{quote(self.spec.name, safe='')}/converse"

    def connect(self) -> Transport:
        if self.sign_in is None:
            return PlainTransport(self.endpoint, self.endpoint.url)
        return _SigningTransport(self.sign_in, bedrock_region(self.spec))

    def known(self) -> ModelInfo:
        window = listed_window(self.spec)
        return ModelInfo(
            window=window,
            thinking_tokens=self.thinking_room(False, window),
            concurrency=4,
            truncation_remedy="Bedrock does not cut prompts: check the gateway and the params.",
        )

    async def inquire(self) -> ModelInfo:
        self.refused |= {"prefill", "seed"}
        return self.known()

    def caching(self) -> None:
        return None  # A model without a cache refuses a mark as it would a bad key, so none is set.

    def write(self, request: Request, parts: Parts) -> Json:
        config: Json = {"maxTokens": request.max_tokens}
        body: Json = {"messages": [{"role": "user", "content": [{"text": request.content}]}], "inferenceConfig": config}
        if request.is_conversation:
            body |= converse_turns(request)
        if request.system:
            body["system"] = [{"text": request.system}]
        if "temperature" in parts:
            config["temperature"] = request.temperature
        effort = self.effort(parts)
        if effort and gpt_version(self.spec.listed_name) >= (5, 0):
            body["additionalModelRequestFields"] = {"reasoning": {"effort": effort}}
        elif effort:
            body["outputConfig"] = {"effort": effort}
        if request.schema is not None:
            structure = {"jsonSchema": {"name": "reply", "schema": json.dumps(dict(request.schema))}}
            body.setdefault("outputConfig", {})["textFormat"] = {"type": "json_schema", "structure": structure}
        return body

    def read(self, data: Any) -> Reply:
        blocks = data["output"]["message"].get("content") or []
        thoughts = ((block.get("reasoningContent") or {}).get("reasoningText") or {} for block in blocks)
        reply = Reply(
            text="".join(block.get("text") or "" for block in blocks),
            thinking="".join(thought.get("text", "") for thought in thoughts),
            usage=_usage(data),
            # Converse names the model only where a prompt router chose it.
            model=((data.get("trace") or {}).get("promptRouter") or {}).get("invokedModelId") or self.spec.name,
        )
        stop = data.get("stopReason")
        calls = [block["toolUse"] for block in blocks if "toolUse" in block]
        calls += [{"name": stop}] * (stop == "malformed_tool_use")  # The model's own failure, which is scored.
        reply = replace(reply, text=with_reply_calls(reply.text, calls, "input"))
        if stop == "model_context_window_exceeded":
            return replace(reply, failure="overflow", reason=f"The window filled up before the reply ended: {stop}.")
        filters = "content_filtered guardrail_intervened"
        return ended(
            reply, stop, done="end_turn stop_sequence tool_use malformed_tool_use", limit="max_tokens", blocked=filters
        )


def _usage(response: Json) -> Usage:
    usage = response.get("usage") or {}
    fresh = whole(usage.get("inputTokens"))
    read, written = (whole(usage.get(name)) or 0 for name in ("cacheReadInputTokens", "cacheWriteInputTokens"))
    prompt = None if fresh is None else fresh + read + written
    tier = read_tier((response.get("serviceTier") or {}).get("type"))
    return Usage(prompt or None, whole(usage.get("outputTokens")), read, written, tier=tier)


class _SigningTransport(PlainTransport):
    """botocore signs each request but does not send it, since its blocking calls cannot be abandoned."""

    def __init__(self, sign_in: AwsSignIn, region: str) -> None:
        super().__init__(sign_in.endpoint, sign_in.endpoint.url)
        self._sign_in = sign_in
        self._region = region

    async def authorize(self, method: str, url: str, content: bytes | None) -> Mapping[str, str]:
        return await self._sign_in.signature(self._region, method, url, content)


class BedrockClaude(_OnBedrock, Anthropic):
    provider = "bedrock"
    streams = False  # Bedrock's streams are binary, and it answers a long request whole.
    count_field = "inputTokens"

    def connect(self) -> Transport:
        import anthropic

        sign_in = self.sign_in
        client = anthropic.AsyncAnthropicBedrock(
            api_key=self.endpoint.key or None,
            aws_region=bedrock_region(self.spec),
            base_url=self.endpoint.url,
            **self.client_settings(),
        )

        async def lend_keys() -> Mapping[str, str]:
            """Give the client the current keys, so that it looks for none by itself."""
            assert sign_in is not None
            await sign_in.authorize()
            keys = sign_in.keys
            client.aws_access_key, client.aws_secret_key = keys.access_key, keys.secret_key
            client.aws_session_token = keys.token
            return {}

        return RoutingTransport(self.endpoint, anthropic, client, {}, lend_keys if sign_in else None)
