"""Prices a call in US dollars. An unknown price is None, never zero."""

import os
import re
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from longreach.core.calls import Usage
from longreach.core.errors import InputError
from longreach.models.http.endpoint import is_loopback
from longreach.models.spec import ModelSpec

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo as Listing

# Whose price list a provider's models are on.
_SELLERS = {
    "openai": "openai",
    "openai-responses": "openai",
    "azure": "azure",
    "anthropic": "anthropic",
    "google": "google",
    "bedrock": "aws",
    "vertex": "google",
    "foundry": "azure",
    "openrouter": "openrouter",
}
# What a premium tier multiplies the price by, for a model whose listing has no rates for that tier.
_PREMIUMS = {"priority": 2.0, "fast": 2.0, "ultrafast": 6.0}
_GOOGLE_PRIORITY = 1.8
# The premium for inference in one region: Vertex AI's, Anthropic's and OpenAI's.
_REGIONAL = 1.1
_OPENAI_REGION = re.compile(r"(?<![\w.-])[\w-]+\.api\.openai\.com(?![\w.-])", re.IGNORECASE)
# OpenAI's premium is for models released from 5 March 2026 on, of which GPT-5.4 was the first.
_BEFORE_OPENAIS_PREMIUM = re.compile(r"(ft:)?(gpt-[34]|gpt-5(?!\.([4-9]|\d\d))|o[134]|chatgpt-)")


class _Rates(NamedTuple):
    """Dollars for a million tokens at one size of prompt, and for the call itself."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    call: float = 0.0


def cost(spec: ModelSpec, usage: Usage, *, batch: bool = False) -> float | None:
    """Price a call by its usage. Returns None where the price or the usage is unknown."""
    rates = _rates(spec, usage.prompt or 0, batch, usage.tier)
    if rates is None:
        return None
    if usage.prompt is None or usage.output is None:
        return None if any(rates) else 0.0
    read = min(usage.cache_read, usage.prompt)
    written = min(usage.cache_write, usage.prompt - read)
    prompt = (usage.prompt - read - written) * rates.input + read * rates.cache_read + written * rates.cache_write
    return (prompt + usage.output * rates.output) / 1e6 + rates.call


def ceiling(spec: ModelSpec, prompt_tokens: int, max_output_tokens: int, *, batch: bool = False) -> float | None:
    """Return the most that a call can cost. `max_output_tokens` includes the thinking, and `params` may raise it."""
    rates = _rates(spec, prompt_tokens, batch)
    if rates is None:
        return None
    dearest = max(rates.input, rates.cache_read, rates.cache_write)
    return (prompt_tokens * dearest + spec.most_output(max_output_tokens) * rates.output) / 1e6 + rates.call


def embedding_cost(spec: ModelSpec, tokens: int) -> float | None:
    """Price the embedding of so many tokens. Returns None where the model is not on the price list."""
    listing = _listing(spec.model, spec.base_url, None)
    rate = _rate(listing.get_prices(datetime.now(UTC)), "input_mtok", tokens) if listing else None
    return None if rate is None else tokens * rate / 1e6


def vertex_location(base_url: str | None) -> str:
    """Find the Vertex AI location: the one in the address, or in the usual variables, or else "global"."""
    if found := re.search(r"//(?:([\w-]+)-aiplatform|aiplatform(?:\.(\w+)\.rep)?)\.googleapis\.com", base_url or ""):
        return found[1] or found[2] or "global"
    return os.environ.get("GOOGLE_CLOUD_LOCATION") or os.environ.get("CLOUD_ML_REGION") or "global"


def listed_window(spec: ModelSpec) -> int | None:
    """Return the window that the price list gives, for services that do not tell it."""
    listing = _listing(spec.model, spec.base_url, None)
    return listing.context_window if listing else None


def _rates(spec: ModelSpec, prompt_tokens: int, batch: bool, tier: str = "") -> _Rates | None:
    if (own := spec.price) is not None:
        read = own.input if own.cache_read is None else own.cache_read
        write = own.input if own.cache_write is None else own.cache_write
        return _times(_Rates(own.input, own.output, read, write), 0.5 if batch else 1.0)
    if spec.provider == "hf":
        return _Rates(0.0, 0.0, 0.0, 0.0)
    listing = _listing(spec.model, spec.base_url, spec.priced_as)
    if listing is None:
        return None
    now, tier = datetime.now(UTC), tier or _asked_tier(spec)
    context = {"processing": "batch"} if batch else {"service_tier": tier, "speed": tier}
    standard = _read(listing.get_prices(now), prompt_tokens)
    rates = _read(listing.get_prices(now, context), prompt_tokens) if batch or tier else standard
    if rates is None:
        return None
    if rates == standard:
        # Both batch services charge half, and premium tiers more, also where a listing does not say so.
        google = tier == "priority" and listing.id.startswith("gemini")
        rates = _times(rates, 0.5 if batch else _GOOGLE_PRIORITY if google else _PREMIUMS.get(tier, 1.0))
    if re.search(r"'ttl': '\d+h'", repr(spec.params)):  # A cache entry that lasts for hours costs twice the input.
        rates = rates._replace(cache_write=2 * rates.input)
    return _times(rates, _REGIONAL) if _is_regional(spec, listing.id) else rates


def _is_regional(spec: ModelSpec, model: str) -> bool:
    """Tell whether calls are kept in one region, at a premium that the price list leaves out."""
    if spec.provider == "vertex":
        return vertex_location(spec.base_url) != "global"
    if _SELLERS.get(spec.provider) == "openai":
        addresses = [spec.base_url or os.environ.get("OPENAI_BASE_URL", ""), *spec.replicas]
        if any(map(_OPENAI_REGION.search, addresses)):
            return not _BEFORE_OPENAIS_PREMIUM.match(model)
    return bool(spec.params.get("inference_geo", "global") != "global")


def _asked_tier(spec: ModelSpec) -> str:
    """Find the price tier that `params` ask for, in any service's spelling."""
    for name in ("speed", "service_tier", "serviceTier"):
        value = spec.params.get(name)
        tier = str((value.get("type") if isinstance(value, dict) else value) or "").lower()
        if tier not in ("", "standard"):
            return tier
    return ""


def _times(rates: _Rates, factor: float) -> _Rates:
    return _Rates(*(rate * factor for rate in rates))


def _rate(prices: Any, name: str, prompt_tokens: int) -> float | None:
    price = vars(prices).get(name)
    if hasattr(price, "tiers"):
        # A prompt beyond a threshold reprices the whole request.
        price = [price.base, *(tier.price for tier in price.tiers if prompt_tokens > tier.start)][-1]
    return None if price is None else float(price)


def _read(prices: Any, prompt_tokens: int) -> _Rates | None:
    names = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "requests_kcount")
    fresh, output, read, write, calls = (_rate(prices, name, prompt_tokens) for name in names)
    if fresh is None or output is None:
        return None
    return _Rates(
        fresh, output, fresh if read is None else read, fresh if write is None else write, (calls or 0) / 1000
    )


@cache
def _listing(model: str, url: str | None, priced_as: str | None) -> "Listing | None":
    provider, _, name = (priced_as or model).partition("/")
    seller = provider if priced_as else _SELLERS.get(provider)
    # Anyone's server can speak OpenAI's protocol under any name, so there the address decides.
    by_address = url if seller == "openai" and not priced_as else None
    if seller is None or (by_address and is_loopback(by_address)):
        return None

    from genai_prices.data_snapshot import get_snapshot

    snapshot = get_snapshot()
    if by_address:
        regional = _OPENAI_REGION.sub("api.openai.com", by_address)
        seller = next((p.id for p in snapshot.providers if re.match(p.api_pattern, regional)), None)
    try:
        return snapshot.find_provider_model(name, None, seller, None)[1] if seller else None
    except LookupError:
        if priced_as:
            raise InputError(
                f"priced_as = {priced_as!r} is not on the price list. Write SELLER/MODEL, as in 'openai/gpt-6-luna', "
                "or give a price."
            ) from None
        return None
