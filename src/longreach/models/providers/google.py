"""Google's Gemini API: `google/NAME[@URL]`."""

import json
import re
import ssl
from dataclasses import replace
from typing import Any

from longreach.core.calls import Reply, Request, Usage
from longreach.models.base import CallError, ModelInfo, provider
from longreach.models.http.endpoint import Endpoint, Service
from longreach.models.http.faults import Rejected
from longreach.models.http.formats import ended, whole
from longreach.models.http.parts import Parts
from longreach.models.http.remote import Remote
from longreach.models.http.transport import Json, Transport, Unreachable, transport_options
from longreach.models.prices import listed_window

_THINKS = re.compile(r"gemini-(2\.5|[3-9]|(flash|pro)-latest)")
_FILTERS = "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII ESCALATION MODEL_ARMOR"


@provider("google")
class Google(Remote):
    service = Service(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "googleapis.com",
    )

    @property
    def path(self) -> str:
        return f"{self.spec.name}:generateContent"

    def connect(self) -> Transport:
        return _GenaiTransport(self.endpoint)

    def known(self) -> ModelInfo:
        return self._described({})

    async def inquire(self) -> ModelInfo:
        self.refused.add("prefill")
        return self._described(await self.lookup(self.spec.name))

    def _described(self, card: Json) -> ModelInfo:
        window = whole(card.get("input_token_limit")) or listed_window(self.spec)
        thinks = card.get("thinking") or _THINKS.search(self.spec.name)
        return ModelInfo(
            window=window,
            thinking_tokens=self.thinking_room(bool(thinks), window),
            truncation_remedy="Gemini does not cut prompts: look at the gateway.",
        )

    async def count(self, request: Request) -> int | None:
        # Its counter takes no system prompt, so that text is counted as part of the message.
        whole_prompt = replace(request, system="", prompt=(request.system, *request.prompt))
        return whole(await self.counted(whole_prompt, f"{self.spec.name}:countTokens", "contents", "total_tokens"))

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
        if request.system:
            body["systemInstruction"] = {"parts": [{"text": request.system}]}
        if "temperature" in parts:
            config["temperature"] = request.temperature
        if "seed" in parts:
            config["seed"] = request.seed
        if request.schema is not None:
            config |= {"responseMimeType": "application/json", "responseJsonSchema": dict(request.schema)}
        if "effort" in parts and (self.spec.effort == "none" or "gemini-2" in self.spec.name):
            budget = 0 if self.spec.effort == "none" else min(self.info.thinking_tokens, 24_576)
            config["thinkingConfig"] = {"thinkingBudget": budget, "includeThoughts": budget > 0}
        elif "effort" in parts:
            config["thinkingConfig"] = {"thinkingLevel": str(self.spec.effort).upper(), "includeThoughts": True}
        return body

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
    return Usage(prompt, answer + thinking, cached)


class _GenaiTransport(Transport):
    """Through Google's client, which has a method for each route and no general one."""

    def __init__(self, endpoint: Endpoint) -> None:
        import httpx2
        from google import genai

        super().__init__(endpoint)
        base, version = endpoint.url, "v1beta"
        if found := re.fullmatch(r"(.*)/(v1\w*)", base):
            base, version = found.groups()
        # With its own aiohttp client it would send a request again, unasked, after a dropped connection.
        self._http = httpx2.AsyncClient(params=endpoint.query, **transport_options(endpoint))
        # For the connections that it prepares and never uses, which would each load every certificate.
        idle = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        options: Any = {
            "client_args": {"verify": idle},
            "async_client_args": {"verify": idle, "ssl": idle},
            "base_url": base,
            "api_version": version,
            "httpx_async_client": self._http,
            "headers": {"Authorization": endpoint.basic} if endpoint.basic else {},
        }
        self._client = genai.Client(vertexai=False, api_key=endpoint.key or "unused", http_options=options)

    async def json(self, path: str, body: Json | None = None) -> Any:
        import httpx2
        from google.genai import errors

        try:
            return await self._call(path, body)
        except errors.APIError as error:
            raise Rejected(error.code, error.details, getattr(error.response, "headers", None)) from None
        except (httpx2.HTTPError, OSError) as error:
            raise Unreachable(self.endpoint, error) from None
        except (ValueError, TypeError, AttributeError):
            raise self.garbled() from None

    async def _call(self, path: str, body: Json | None) -> Any:
        models = self._client.aio.models
        if body is None:
            return (await models.get(model=path)).model_dump()
        model, _, method = path.rpartition(":")
        if method == "countTokens":
            return (await models.count_tokens(model=model, contents=body["contents"])).model_dump()
        config: Any = {
            "should_return_http_response": True,
            "automatic_function_calling": {"disable": True},
            "http_options": {"extra_body": {key: value for key, value in body.items() if key != "contents"}},
        }
        response = (
            await models.generate_content(model=model, contents=body["contents"], config=config)
        ).sdk_http_response
        return json.loads((response and response.body) or "")

    async def close(self) -> None:
        await self._http.aclose()
        self._client.close()
