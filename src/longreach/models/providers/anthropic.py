"""Anthropic's Messages API: `anthropic/NAME[@URL]`."""

import re
from dataclasses import replace
from typing import Any

from longreach.core.calls import Reply, Request, Usage
from longreach.models.base import ModelInfo, provider
from longreach.models.http.endpoint import Service
from longreach.models.http.formats import ended, read_host, split_shared, whole
from longreach.models.http.parts import Parts
from longreach.models.http.remote import Remote
from longreach.models.http.streams import fold_messages
from longreach.models.http.transport import ClientTransport, Json, Transport, transport_options
from longreach.models.prices import listed_window

# From the fifth generation on, models may think unasked.
_THINKS = re.compile(r"claude-[a-z]+-[5-9](?!\d)")
# Beyond this many output tokens the service may take over ten minutes, and then requires a stream.
_MOST_UNSTREAMED = 21_333
_LEAST_BUDGET = 1024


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

    @property
    def path(self) -> str:
        return "/v1/messages"

    def connect(self) -> Transport:
        import anthropic

        options = transport_options(self.endpoint)
        client = anthropic.AsyncAnthropic(
            api_key=self.endpoint.key or "unused",  # Given none, the client would look for other credentials.
            base_url=self.endpoint.url.removesuffix(self.path).removesuffix("/v1"),
            max_retries=0,
            timeout=options["timeout"],
            # Unlike its aiohttp client, this one keeps a silent connection alive.
            http_client=anthropic.DefaultAsyncHttpxClient(**options),
        )
        headers: Json = {}
        if not self.endpoint.key:
            headers["Authorization"] = anthropic.omit
        elif not self.endpoint.official:
            headers["X-Api-Key"] = self.endpoint.key  # Many gateways know only this older header.
        return ClientTransport(self.endpoint, anthropic, client, headers)

    def known(self) -> ModelInfo:
        return self._described(listed_window(self.spec), thinks=False)

    async def inquire(self) -> ModelInfo:
        card = await self.lookup(f"/v1/models/{self.spec.name}")
        kinds = ((card.get("capabilities") or {}).get("thinking") or {}).get("types") or {}
        unsupported = {kind for kind, support in kinds.items() if not (support or {}).get("supported")}
        self.adaptive = "adaptive" not in unsupported
        window = whole(card.get("max_input_tokens")) or listed_window(self.spec)
        info = self._described(window, thinks="disabled" in unsupported)
        self.refused |= {"temperature", "seed", *(["prefill"] if info.thinking_tokens else [])}
        return info

    def _described(self, window: int | None, thinks: bool) -> ModelInfo:
        return ModelInfo(
            window=window,
            thinking_tokens=self.thinking_room(thinks or bool(_THINKS.search(self.spec.name)), window),
            concurrency=4,
            truncation_remedy="Anthropic does not cut prompts: check the gateway and the params.",
        )

    async def count(self, request: Request) -> int | None:
        fields = "model messages system thinking output_config"
        return whole(await self.counted(request, f"{self.path}/count_tokens", fields, "input_tokens"))

    def write(self, request: Request, parts: Parts) -> Json:
        shared, rest = split_shared(request) if "cache" in parts else ("", request.content)
        content: str | list[Json] = rest
        if shared:
            marked = {"type": "text", "text": shared, "cache_control": {"type": "ephemeral"}}
            content = [marked, {"type": "text", "text": rest}] if rest else [marked]
        messages = [{"role": "user", "content": content}]
        if request.prefill:
            messages.append({"role": "assistant", "content": request.prefill.rstrip()})  # It refuses a closing space.
        body: Json = {"model": self.spec.name, "max_tokens": request.max_tokens, "messages": messages}
        if request.system:
            body["system"] = request.system
        if "effort" in parts:
            body |= self._thinking()
        if request.schema is not None:
            body.setdefault("output_config", {})["format"] = {"type": "json_schema", "schema": _fitted(request.schema)}
        if request.max_tokens > _MOST_UNSTREAMED:
            body["stream"] = True
        return body

    def _thinking(self) -> Json:
        if self.spec.effort == "none":
            return {"thinking": {"type": "disabled"}}
        if self.adaptive:
            return {"thinking": {"type": "adaptive"}, "output_config": {"effort": self.spec.effort}}
        return {"thinking": {"type": "enabled", "budget_tokens": max(self.info.thinking_tokens, _LEAST_BUDGET)}}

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
        stop = data.get("stop_reason")
        if stop == "model_context_window_exceeded":
            return replace(reply, failure="overflow", reason=f"The window filled up before the reply ended: {stop}.")
        return ended(reply, stop, done="end_turn stop_sequence", limit="max_tokens", blocked="refusal")


def _usage(usage: Json) -> Usage:
    fresh = whole(usage.get("input_tokens"))
    read = whole(usage.get("cache_read_input_tokens")) or 0
    written = whole(usage.get("cache_creation_input_tokens")) or 0
    prompt = None if fresh is None else fresh + read + written
    return Usage(prompt or None, whole(usage.get("output_tokens")), read, written)


def _fitted(schema: Any) -> Any:
    """The schema in the subset that the service takes. One that cannot be put so is left for it to refuse."""
    import anthropic

    try:
        return anthropic.transform_schema(dict(schema))
    except (ValueError, AssertionError):
        return dict(schema)
