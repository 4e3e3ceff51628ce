"""Anthropic's Messages API: `anthropic/NAME[@URL]`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from longreach.core.calls import Reply, Request, Usage
from longreach.models.base import Caching, ModelInfo, provider
from longreach.models.http.cache_marks import ANTHROPIC_MARK, marked_text
from longreach.models.http.conversation_formats import anthropic_turns, with_reply_calls
from longreach.models.http.endpoint import Service
from longreach.models.http.model_names import retirement_notes, shortest_cached_by_claude
from longreach.models.http.optional_parts import Parts
from longreach.models.http.remote import Remote
from longreach.models.http.reply_fields import ended, read_host, read_tier, whole
from longreach.models.http.streams import fold_messages
from longreach.models.http.transport import Json
from longreach.models.prices import listed_window

API_VERSION = "2026-10-21"
# Beyond this many output tokens the service may take over ten minutes, and then requires a stream.
_MOST_UNSTREAMED = 21_333
_LEAST_BUDGET = 1024
_PARTS_OF_THINKING = {"disabled": "no_effort", "between_tools": "least_effort"}
# For services without model cards: models up to Claude 4.5 must be given a number of thinking tokens.
_TAKES_A_BUDGET = re.compile(r"claude-(3-|[a-z]+-4(-[0-5])?(?!-?\d(?!\d{7})))")


@provider("anthropic")
class Anthropic(Remote):
    service = Service(
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "anthropic.com",
    )
    #: Whether the model decides for itself how long to think. Older ones are given a budget.
    adaptive = True
    #: Whether a long reply is asked for as a stream.
    streams = True
    count_field = "input_tokens"
    least_effort = "between_tools"

    @property
    def path(self) -> str:
        return "/v1/messages"

    @property
    def base(self) -> str:
        return self.endpoint.url.removesuffix(self.path).removesuffix("/v1")

    def headers(self) -> dict[str, str]:
        headers = {"Anthropic-Version": API_VERSION} | self.endpoint.authorization | self.custom_headers()
        # Many gateways know only the older header.
        return headers if self.endpoint.official else headers | self.endpoint.authorization_by("X-Api-Key")

    def custom_headers(self) -> dict[str, str]:
        return self.endpoint.custom_headers("ANTHROPIC_CUSTOM_HEADERS")

    def known(self) -> ModelInfo:
        return self._described(listed_window(self.spec), thinks=False)

    async def inquire(self) -> ModelInfo:
        card = await self.lookup(f"/v1/models/{self.spec.name}") if self.has_cards else {}
        self.notes = retirement_notes(self.spec.model, card)
        kinds = ((card.get("capabilities") or {}).get("thinking") or {}).get("types") or {}
        unsupported = {kind for kind, support in kinds.items() if not (support or {}).get("supported")}
        self.adaptive = "adaptive" not in unsupported if kinds else not _TAKES_A_BUDGET.search(self.spec.name)
        window = whole(card.get("max_input_tokens")) or listed_window(self.spec)
        self.refused |= {"temperature", "seed"}
        self.refused |= {part for kind, part in _PARTS_OF_THINKING.items() if kind in unsupported}
        return self._described(window, thinks="disabled" in unsupported)

    def _described(self, window: int | None, thinks: bool) -> ModelInfo:
        return ModelInfo(
            window=window,
            thinking_tokens=self.thinking_room(thinks, window),
            concurrency=4,
            truncation_remedy="Anthropic does not cut prompts: check the gateway and the params.",
        )

    async def count(self, request: Request) -> int | None:
        fields = "model messages system tools thinking output_config"
        return whole(await self.counted(request, f"{self.path}/count_tokens", fields, self.count_field))

    def caching(self) -> Caching | None:
        if "cache" in self.refused:
            return None
        return Caching(shortest_cached_by_claude(self.spec.listed_name), remainder=0, beginnings=False)

    def write(self, request: Request, parts: Parts) -> Json:
        if "cache" not in parts:
            request = replace(request, shared_prefix=0, shared_system=0)
        body: Json = {"model": self.spec.name, "max_tokens": request.max_tokens}
        if request.is_conversation:
            body |= anthropic_turns(request)
        else:
            content = marked_text(request.content, request.shared_prefix, ANTHROPIC_MARK)
            body["messages"] = [{"role": "user", "content": content}]
        if request.prefill:  # It refuses a closing space.
            body["messages"].append({"role": "assistant", "content": request.prefill.rstrip()})
        if request.system:
            body["system"] = marked_text(request.system, request.shared_system, ANTHROPIC_MARK)
        if effort := self.effort(parts):
            body |= self._thinking(request, effort)
        if request.schema is not None:
            body.setdefault("output_config", {})["format"] = {"type": "json_schema", "schema": _fitted(request.schema)}
        if self.streams and self.spec.most_output(request.max_tokens) > _MOST_UNSTREAMED:
            body["stream"] = True
        return body

    def _thinking(self, request: Request, effort: str) -> Json:
        if effort in ("none", self.least_effort):
            return {"thinking": {"type": "disabled" if effort == "none" else effort}}
        if self.adaptive:
            return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
        return {"thinking": {"type": "enabled", "budget_tokens": max(request.thinking_tokens, _LEAST_BUDGET)}}

    def read(self, data: Any) -> Reply:
        if isinstance(data, list):
            data = fold_messages(data)
        blocks = data["content"] or []
        reply = Reply(
            text="".join(block["text"] or "" for block in blocks if block["type"] == "text"),
            thinking="\n\n".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
            usage=_usage(data.get("usage") or {}),
            model=data.get("model") or "",
            host=read_host(data),
        )
        calls = (block for block in blocks if block["type"] == "tool_use")
        reply = replace(reply, text=with_reply_calls(reply.text, calls, "input"))
        stop = data.get("stop_reason")
        if stop == "model_context_window_exceeded":
            return replace(reply, failure="overflow", reason=f"The window filled up before the reply ended: {stop}.")
        return ended(reply, stop, done="end_turn stop_sequence tool_use", limit="max_tokens", blocked="refusal")


def _usage(usage: Json) -> Usage:
    fresh = whole(usage.get("input_tokens"))
    read = whole(usage.get("cache_read_input_tokens")) or 0
    written = whole(usage.get("cache_creation_input_tokens")) or 0
    prompt = None if fresh is None else fresh + read + written
    thinking = whole((usage.get("output_tokens_details") or {}).get("thinking_tokens")) or 0
    return Usage(
        prompt or None, whole(usage.get("output_tokens")), read, written, thinking, read_tier(usage.get("speed"))
    )


def _fitted(schema: Mapping[str, Any]) -> Json:
    """Write a reply's schema as the service takes it: objects are closed, and a list of values has no type."""
    fitted = dict(schema)
    if "enum" in fitted:
        fitted.pop("type", None)
    if "items" in fitted:
        fitted["items"] = _fitted(fitted["items"])
    if fitted.get("type") == "object":
        fitted["properties"] = {name: _fitted(inner) for name, inner in fitted.get("properties", {}).items()}
        fitted["additionalProperties"] = False
    return fitted
