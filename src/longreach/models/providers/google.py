"""Google's Gemini API: `google/NAME[@URL]`."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from longreach.core.calls import Reply, Request, Usage
from longreach.models.base import CallError, ModelInfo, provider
from longreach.models.http.conversation_formats import gemini_turns, with_reply_calls
from longreach.models.http.endpoint import Service
from longreach.models.http.optional_parts import Parts
from longreach.models.http.remote import Remote
from longreach.models.http.reply_fields import ended, read_tier, whole
from longreach.models.http.transport import Json
from longreach.models.prices import listed_window

# The thinking tokens of Gemini 2.5: the fewest that Pro takes, and the most that Flash does.
_LEAST_BUDGET, _MOST_BUDGET = 128, 24_576
_TRAFFIC_TIERS = {"ON_DEMAND": "standard", "ON_DEMAND_PRIORITY": "priority", "ON_DEMAND_FLEX": "flex"}
_FILTERS = "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII ESCALATION MODEL_ARMOR"


@provider("google")
class Google(Remote):
    service = Service(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "googleapis.com",
    )
    #: The version of the API, unless the address names one.
    api_version = "v1beta"

    @property
    def base(self) -> str:
        url = self.endpoint.url
        return url if re.search(r"/v1\w*$", urlsplit(url).path) else f"{url}/{self.api_version}"

    @property
    def model_path(self) -> str:
        name = self.spec.name
        return f"/{name}" if name.startswith(("models/", "tunedModels/")) else f"/models/{name}"

    @property
    def path(self) -> str:
        return f"{self.model_path}:generateContent"

    def headers(self) -> dict[str, str]:
        return self.endpoint.authorization_by("X-Goog-Api-Key")

    def known(self) -> ModelInfo:
        return self._described({})

    async def inquire(self) -> ModelInfo:
        self.refused.add("prefill")
        return self._described(await self.lookup(self.model_path) if self.has_cards else {})

    def _described(self, card: Json) -> ModelInfo:
        window = whole(card.get("inputTokenLimit")) or listed_window(self.spec)
        return ModelInfo(
            window=window,
            thinking_tokens=self.thinking_room(bool(card.get("thinking")), window),
            truncation_remedy="Gemini does not cut prompts: look at the gateway.",
        )

    async def count(self, request: Request) -> int | None:
        # Its counter takes no tools and no system prompt, so that text is counted as part of the message.
        if request.tools:
            return None
        whole_prompt = request.without_system(joint="")
        return whole(await self.counted(whole_prompt, f"{self.model_path}:countTokens", "contents", "totalTokens"))

    async def complete(self, request: Request) -> Reply:
        reply = await super().complete(request)
        # Now and then a call lands on a machine with a smaller window than the model's.
        limit = re.search(r"tokens allowed \(?(\d+)", reply.reason) if reply.failure == "overflow" else None
        if limit and int(limit[1]) < (self.info.window or 0):
            return await super().complete(request)
        return reply

    def write(self, request: Request, parts: Parts) -> Json:
        config: Json = {"maxOutputTokens": request.max_tokens}
        body: Json = {"contents": [{"role": "user", "parts": [{"text": request.content}]}], "generationConfig": config}
        if request.is_conversation:
            body |= gemini_turns(request, ids="call_ids" in parts)
        if request.system:
            body["systemInstruction"] = {"parts": [{"text": request.system}]}
        if "temperature" in parts:
            config["temperature"] = request.temperature
        if "seed" in parts:
            config["seed"] = request.seed
        if request.schema is not None:
            config |= {"responseMimeType": "application/json", "responseJsonSchema": dict(request.schema)}
        if effort := self.effort(parts):
            config["thinkingConfig"] = self._thinking(request, effort)
        return body

    def _thinking(self, request: Request, effort: str) -> Json:
        if effort == "none":
            return {"thinkingBudget": 0, "includeThoughts": False}
        if "gemini-2" not in self.spec.name:
            return {"thinkingLevel": effort.upper(), "includeThoughts": True}
        budget = _LEAST_BUDGET if self.spec.effort == "none" else min(request.thinking_tokens, _MOST_BUDGET)
        return {"thinkingBudget": budget, "includeThoughts": budget > 0}

    def read(self, data: Any) -> Reply:
        reply = Reply(usage=_usage(data.get("usageMetadata") or {}), model=data.get("modelVersion") or "")
        if block := (data.get("promptFeedback") or {}).get("blockReason"):
            return replace(reply, failure="blocked", reason=f"The service blocked the prompt: {block}.")
        candidate = data["candidates"][0]
        parts = (candidate.get("content") or {}).get("parts") or []
        reply = replace(
            reply,
            text="".join(part.get("text") or "" for part in parts if not part.get("thought")),
            thinking="".join(part.get("text", "") for part in parts if part.get("thought")),
        )
        finish = candidate.get("finishReason")
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        if finish == "MALFORMED_FUNCTION_CALL":  # The model's own failure, which is scored.
            calls, finish = [{"name": finish.lower(), "args": candidate.get("finishMessage")}], "STOP"
        reply = replace(reply, text=with_reply_calls(reply.text, calls, "args"))
        if finish == "PUP_LIMITED_DISABLED":
            raise CallError("fatal", f"Google has limited or disabled the account: {finish}.")
        return ended(reply, finish, done="STOP", limit="MAX_TOKENS CONTINUATION", blocked=_FILTERS)


def _usage(usage: Json) -> Usage:
    prompt = whole(usage.get("promptTokenCount"))
    if not prompt:
        return Usage()
    # Counts of zero are left out.
    answer, thinking, cached = (
        whole(usage.get(name)) or 0
        for name in ("candidatesTokenCount", "thoughtsTokenCount", "cachedContentTokenCount")
    )
    tier = read_tier(usage.get("serviceTier")) or _TRAFFIC_TIERS.get(usage.get("trafficType", ""), "")
    return Usage(prompt, answer + thinking, cached, reasoning=thinking, tier=tier)
