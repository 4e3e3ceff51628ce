"""OpenAI's Responses API: `openai-responses/NAME[@URL]`."""

from dataclasses import replace
from typing import Any

from longreach.core.calls import Reply, Request
from longreach.models.base import CallError, ModelInfo, provider
from longreach.models.http.faults import Rejected
from longreach.models.http.formats import ended, read_host, whole
from longreach.models.http.openai_format import read_usage, schema_format, with_breakpoint
from longreach.models.http.parts import Parts
from longreach.models.http.streams import fold_responses
from longreach.models.http.transport import Json
from longreach.models.http.turns import responses_input, with_reply_calls
from longreach.models.providers.openai import OpenAIChat


@provider("openai-responses")
class OpenAIResponses(OpenAIChat):
    needs_client = True

    @property
    def path(self) -> str:
        return "/responses"

    async def inquire(self) -> ModelInfo:
        self.refused |= {"prefill", "seed"}
        return await super().inquire()

    async def rendered_probe(self) -> str:
        return ""  # This API returns thinking apart from the answer.

    async def count(self, request: Request) -> int | None:
        fields = "model input instructions tools text reasoning"
        return whole(await self.counted(request, "/responses/input_tokens", fields, "input_tokens"))

    def write(self, request: Request, parts: Parts) -> Json:
        body: Json = {
            "model": self.spec.name,
            **responses_input(request),
            "max_output_tokens": max(request.max_tokens, 16),  # It refuses less.
            "truncation": "disabled",
            "store": False,
        }
        if request.system:
            body["instructions"] = request.system
        if "temperature" in parts:
            body["temperature"] = request.temperature
        if "effort" in parts:
            body["reasoning"] = {"effort": self.spec.effort}
        if request.schema is not None:
            body["text"] = {"format": {"type": "json_schema", **schema_format(request.schema)}}
        if "cache" in parts and self.charges_for_caching:
            body["prompt_cache_options"] = {"mode": "explicit"}
            body["input"][-1]["content"] = with_breakpoint(request, "input_text")
        return body

    def read(self, data: Any) -> Reply:
        if isinstance(data, list):
            data = fold_responses(data)
        if data["status"] in ("failed", "cancelled", "queued", "in_progress"):
            if data.get("error"):
                raise Rejected(200, data["error"])
            raise CallError("transient", f"The response was left {data['status']}.", billable=True)
        items = data["output"] or []
        said = [part for item in items if item["type"] == "message" for part in item["content"] or []]
        thought = [
            part for item in items if item["type"] == "reasoning" for part in item.get("content") or item["summary"]
        ]
        reply = Reply(
            text="".join(part["text"] or "" for part in said if part["type"] == "output_text"),
            thinking="\n\n".join(part["text"] for part in thought),
            usage=read_usage(data, "input_tokens", "output_tokens"),
            model=data.get("model") or "",
            host=read_host(data),
        )
        calls = (item for item in items if item["type"] == "function_call")
        reply = replace(reply, text=with_reply_calls(reply.text, calls, "arguments"))
        if refusal := next((part["refusal"] for part in said if part["type"] == "refusal"), None):
            return replace(reply, failure="blocked", reason=f"The service refused: {refusal}")
        return ended(
            reply,
            (data.get("incomplete_details") or {}).get("reason") or data["status"],
            done="completed",
            limit="max_output_tokens reasoning_deadline_exceeded",
            blocked="content_filter",
        )
