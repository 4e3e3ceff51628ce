"""What a call costs, in US dollars. An unknown price is None, never zero."""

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
}


class _Rates(NamedTuple):
    """Dollars for a million tokens at one size of prompt, and for the call itself."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    call: float = 0.0


def cost(spec: ModelSpec, usage: Usage, *, batch: bool = False) -> float | None:
    """The price of a call with this usage; None where the price or the usage is unknown."""
    rates = _rates(spec, usage.prompt or 0, batch)
    if rates is None:
        return None
    if usage.prompt is None or usage.output is None:
        return None if any(rates) else 0.0
    read = min(usage.cache_read, usage.prompt)
    written = min(usage.cache_write, usage.prompt - read)
    prompt = (usage.prompt - read - written) * rates.input + read * rates.cache_read + written * rates.cache_write
    return (prompt + usage.output * rates.output) / 1e6 + rates.call


def ceiling(spec: ModelSpec, prompt_tokens: int, max_output_tokens: int, *, batch: bool = False) -> float | None:
    """The most that a call can cost. `max_output_tokens` includes the room for thinking."""
    rates = _rates(spec, prompt_tokens, batch)
    if rates is None:
        return None
    dearest = max(rates.input, rates.cache_read, rates.cache_write)
    return (prompt_tokens * dearest + max_output_tokens * rates.output) / 1e6 + rates.call


def listed_window(spec: ModelSpec) -> int | None:
    """The window that the price list gives, for services that do not tell it."""
    listing = _listing(spec.model, spec.base_url, None)
    return listing.context_window if listing else None


def _rates(spec: ModelSpec, prompt_tokens: int, batch: bool) -> _Rates | None:
    if (own := spec.price) is not None:
        read = own.input if own.cache_read is None else own.cache_read
        write = own.input if own.cache_write is None else own.cache_write
        rates = _Rates(own.input, own.output, read, write)
        return _halved(rates) if batch else rates
    if spec.provider == "hf":
        return _Rates(0.0, 0.0, 0.0, 0.0)
    listing = _listing(spec.model, spec.base_url, spec.priced_as)
    if listing is None:
        return None
    now = datetime.now(UTC)
    if not batch:
        tier = spec.params.get("service_tier")
        return _read(listing.get_prices(now, {"service_tier": tier} if tier else None), prompt_tokens)
    listed = _read(listing.get_prices(now, {"processing": "batch"}), prompt_tokens)
    # Both batch services charge half, also for the models whose listing does not say so.
    return _halved(listed) if listed and listed == _read(listing.get_prices(now), prompt_tokens) else listed


def _halved(rates: _Rates) -> _Rates:
    return _Rates(*(rate / 2 for rate in rates))


def _read(prices: Any, prompt_tokens: int) -> _Rates | None:
    def rate(name: str) -> float | None:
        price = vars(prices).get(name)
        if hasattr(price, "tiers"):
            # A tier reprices the whole request.
            price = [price.base, *(tier.price for tier in price.tiers if prompt_tokens > tier.start)][-1]
        return None if price is None else float(price)

    fresh, output, read, write = map(rate, ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok"))
    if fresh is None or output is None:
        return None
    call = (rate("requests_kcount") or 0.0) / 1000
    return _Rates(fresh, output, fresh if read is None else read, fresh if write is None else write, call)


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
        regional = re.sub(r"//\w+\.api\.openai\.com", "//api.openai.com", by_address)
        seller = next((p.id for p in snapshot.providers if re.match(p.api_pattern, regional)), None)
    try:
        return snapshot.find_provider_model(name, None, seller, None)[1] if seller else None
    except LookupError:
        if priced_as:
            raise InputError(
                f"priced_as = {priced_as!r} is not on the price list. Write SELLER/MODEL, as in 'openai/gpt-5', "
                "or give a price."
            ) from None
        return None
