"""Finds out whether a server reads the start that two prompts share from a cache."""

from longreach.calls.driver import Driver
from longreach.calls.target import Target
from longreach.core.calls import Request
from longreach.core.seeds import seeded
from longreach.fillers.parallel import plain_sentence
from longreach.languages.language import ENGLISH, find_language
from longreach.models.base import Caching

# A service may take a moment to store an entry, so it gets two chances to show one.
_QUESTIONS = ("Reply with the word one.", "Reply with the word two.", "Reply with the word three.")
_MAX_TOKENS, _FEWEST_TOKENS = 16, 512


async def is_seen_to_cache(driver: Driver, target: Target) -> bool:
    """Tell whether the server reports cached tokens. The run remembers it, and counts on the cache from then on."""
    client = target.client
    if client.info.pipeline or client.batched or not (caching := client.model.caching()):
        return False
    if not client.observed.caches:
        client.observed.update(caches=client.info.local or await _reports_cached_tokens(driver, target, caching))
    return client.observed.caches


async def _reports_cached_tokens(driver: Driver, target: Target, caching: Caching) -> bool:
    """Ask up to three questions after one text."""
    wanted, text = max(1.25 * caching.shortest + caching.remainder, _FEWEST_TOKENS), ""
    rng, meter = seeded("cache check"), target.calibration.builder.meter
    while meter.count(text) < wanted:
        text += " ".join(plain_sentence(find_language(ENGLISH), rng).strip() for _ in range(8)) + "\n\n"
    for question in _QUESTIONS:
        reply = await driver.sender.probe(Request((text, question), _MAX_TOKENS, shared_prefix=len(text)), target)
        if reply.failure or reply.usage.cache_read >= wanted / 3:
            return not reply.failure
    return False
