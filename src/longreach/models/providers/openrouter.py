"""OpenRouter: `openrouter/AUTHOR/NAME`.

Left alone, OpenRouter spreads calls over hosts with different windows and quantisations, and may
cut the middle out of a prompt. So one host is pinned, and compression is switched off.
"""

import math
from dataclasses import replace
from typing import Any

from longreach.core.calls import Reply, Request
from longreach.core.errors import InputError
from longreach.models.base import ModelInfo, provider
from longreach.models.http.endpoint import Service
from longreach.models.http.optional_parts import Parts
from longreach.models.http.reply_fields import whole
from longreach.models.http.streams import fold_chat
from longreach.models.http.transport import Json
from longreach.models.providers.openai import OpenAIChat
from longreach.models.spec import Price

# A host that does not tell its quantisation is most often the model's maker.
_PRECISION = {"fp32": 3, "bf16": 3, "fp16": 3, "unknown": 2, None: 2, "fp8": 1, "int8": 1}


@provider("openrouter")
class OpenRouter(OpenAIChat):
    service = Service("https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", ("OPENROUTER_API_KEY",), "openrouter.ai")
    server = "openrouter"
    #: The host that every call goes to, as OpenRouter's routing names it.
    _host = ""

    def known(self) -> ModelInfo:
        remedy = 'The host cuts prompts: choose another with params = { provider = { only = ["HOST"] } }.'
        return replace(super().known(), max_prompt=None, truncation_remedy=remedy)

    async def inquire(self) -> ModelInfo:
        self.refused.add("prefill")
        listing = (await self.lookup(f"/models/{self.spec.name}/endpoints")).get("data")
        hosts = listing.get("endpoints") if isinstance(listing, dict) else None
        if not isinstance(hosts, list) or not hosts:  # The first reply's host is pinned instead.
            return self.known()
        host = self._choose([host for host in hosts if isinstance(host, dict)])
        self._host = _tag(host)
        if "temperature" not in host.get("supported_parameters", ["temperature"]):
            self.refused.add("temperature")  # OpenRouter would drop it without a word.
        if not (self.spec.price or self.spec.priced_as):
            self.spec = self.spec.model_copy(update={"price": _dearest(host.get("pricing") or {})})
        window = whole(host.get("context_length"))
        self.notes = [f"is served by {self._host} alone, so that all its replies are alike"]
        return replace(
            self.known(),
            window=window,
            max_prompt=whole(host.get("max_prompt_tokens")),
            thinking_tokens=self.thinking_room(False, window),
            revision=self._host,
        )

    def _choose(self, hosts: list[Json]) -> Json:
        """Keep the run's earlier host. Otherwise prefer a working host, the longest window, and the finest weights."""
        routing = self.spec.params.get("provider")
        routing = routing if isinstance(routing, dict) else {}

        def named(host: Json, names: list[str]) -> bool:
            spellings = {_tag(host), _tag(host).partition("/")[0], str(host.get("provider_name")).lower()}
            return any(name.lower() in spellings for name in names)

        asked = routing.get("only") or (routing.get("order") or [])[:1]
        allowed = [
            host
            for host in hosts
            if (not asked or named(host, asked))
            and not named(host, routing.get("ignore") or [])
            and host.get("quantization") in (routing.get("quantizations") or [host.get("quantization")])
        ]
        if not allowed:
            tags = self.endpoint.scrub(", ".join(map(_tag, hosts)))
            raise InputError(f"No host of {self.spec.model} fits params.provider. Its hosts are: {tags}.")

        def rank(host: Json) -> tuple[Any, ...]:
            price = _dearest(host.get("pricing") or {})
            return (
                _tag(host) != self.earlier_revision,
                bool(host.get("status")),
                -(whole(host.get("context_length")) or 0),
                -_PRECISION.get(host.get("quantization"), 0),
                price.input if price else math.inf,
                _tag(host),
            )

        return min(allowed, key=rank)

    def body(self, request: Request, parts: Parts) -> Json:
        body = super().body(request, parts)
        # These follow the user's params, which must not undo them by naming other hosts or plug-ins.
        body["provider"] = {**body.get("provider", {}), "allow_fallbacks": False}
        if self._host:
            body["provider"] |= {"only": [self._host], "order": [self._host]}
        plugins = body.get("plugins", [])
        if not any(plugin.get("id") == "context-compression" for plugin in plugins):
            body["plugins"] = [*plugins, {"id": "context-compression", "enabled": False}]
        return body

    def write_chat(self, request: Request, parts: Parts) -> Json:
        body = super().write_chat(request, parts - {"effort"}) | {"transforms": [], "usage": {"include": True}}
        effort = self.effort(parts)
        return body | {"reasoning": {"effort": effort}} if effort else body

    def read_chat(self, data: Any) -> Reply:
        data = fold_chat(data) if isinstance(data, list) else data
        reply = super().read_chat(data)
        self._host = self._host or reply.host
        usage = data.get("usage") or {}
        cost = _dollars(usage.get("cost"))
        if cost is not None and usage.get("is_byok"):  # With the user's own key, `cost` is only OpenRouter's fee.
            cost += _dollars((usage.get("cost_details") or {}).get("upstream_inference_cost")) or 0.0
        return replace(reply, cost=cost)


def _tag(host: Json) -> str:
    return str(host.get("tag") or host.get("provider_name")).lower()


def _dollars(value: Any) -> float | None:
    try:
        return float(value) if 0 <= float(value) < math.inf else None
    except (TypeError, ValueError):
        return None


def _dearest(pricing: Json) -> Price | None:
    """Read a host's highest prices, such as those for long prompts. A reply's own cost then says what was billed."""

    def rate(name: str) -> float | None:
        rates = [_dollars(entry.get(name)) for entry in (pricing, *(pricing.get("overrides") or ()))]
        return max((rate * 1e6 for rate in rates if rate is not None), default=None)

    prompt, output = rate("prompt"), rate("completion")
    if prompt is None or output is None:
        return None
    return Price(
        input=prompt, output=output, cache_read=rate("input_cache_read"), cache_write=rate("input_cache_write")
    )
