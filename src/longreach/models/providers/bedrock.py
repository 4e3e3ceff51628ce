"""Amazon Bedrock: `bedrock/MODEL_ID[@URL]`. Claude is asked in Anthropic's protocol, and other models by Converse."""

import json
from base64 import b64encode
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import quote

from longreach.core.calls import Reply, Request, Usage
from longreach.models.base import Model, ModelInfo, provider
from longreach.models.cloud.aws import SERVICE, AwsSignIn, bedrock_endpoint, bedrock_region
from longreach.models.http.conversation_formats import converse_turns, with_reply_calls
from longreach.models.http.endpoint import Endpoint
from longreach.models.http.model_names import gpt_version
from longreach.models.http.optional_parts import Parts
from longreach.models.http.remote import Remote
from longreach.models.http.reply_fields import ended, read_tier, whole
from longreach.models.http.transport import Json, encode
from longreach.models.prices import listed_window
from longreach.models.providers.anthropic import API_VERSION, Anthropic
from longreach.models.spec import ModelSpec

_BETAS = "Anthropic-Beta"


class _OnBedrock(Remote):
    service = SERVICE
    has_cards = False

    @cached_property
    def endpoint(self) -> Endpoint:
        return bedrock_endpoint(self.spec)

    @cached_property
    def sign_in(self) -> AwsSignIn | None:
        return None if self.endpoint.key else AwsSignIn(self.endpoint, bedrock_region(self.spec))


@provider("bedrock")
class BedrockConverse(_OnBedrock):
    @classmethod
    def create(cls, spec: ModelSpec) -> Model:
        return BedrockClaude(spec) if "anthropic.claude" in spec.name else cls(spec)

    @property
    def path(self) -> str:
        return f"/model/{quote(self.spec.name, safe='')}/converse"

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
        if stop == "malformed_tool_use":  # The model's own failure, which is scored.
            calls.append({"name": stop})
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


class BedrockClaude(_OnBedrock, Anthropic):
    provider = "bedrock"
    streams = False  # Bedrock's streams are binary, and it answers a long request whole.
    count_field = "inputTokens"

    def headers(self) -> dict[str, str]:
        custom = {name: value for name, value in self.custom_headers().items() if name != _BETAS}
        return custom | self.endpoint.authorization

    def route(self, path: str, body: Json) -> tuple[str, Json]:
        """Bedrock takes the model in the path, and the version and the betas in the body."""
        model = quote(body["model"], safe=":")
        body = {name: value for name, value in body.items() if name not in ("model", "stream")}
        body.setdefault("anthropic_version", API_VERSION)
        if betas := self.custom_headers().get(_BETAS, "").replace(",", " ").split():
            body["anthropic_beta"] = list(dict.fromkeys([*body.get("anthropic_beta", ()), *betas]))
        if path == self.path:
            return f"/model/{model}/invoke", body
        # The counter takes a whole call, whose output limit must be above its budget for thinking.
        limit = max(1024, body.get("thinking", {}).get("budget_tokens", 0) + 1)
        call = b64encode(encode({"max_tokens": limit} | body)).decode()
        return f"/model/{model}/count-tokens", {"input": {"invokeModel": {"body": call}}}
