"""Learns how a server counts: what its chat template adds, and whether a tokenizer is really its own."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Literal

from longreach.calls.driver import Driver, all_finished
from longreach.calls.target import Calibration, Target, is_plausible_count
from longreach.calls.thinking import shows_thinking
from longreach.calls.turn_costs import with_turn_costs
from longreach.core.calls import Reply, Request
from longreach.core.errors import RunStopped
from longreach.core.seeds import stable_hash
from longreach.prompts.build import Builder
from longreach.prompts.wording import Wording
from longreach.tokens.estimate import Estimator, fit
from longreach.tokens.index import Meter

# One token in every tokenizer, so that the rest of the count is the template's.
_WORD = "Hello"
_OPENING = "The" + " the" * 11
# The least that every provider accepts.
_MAX_TOKENS = 16
#: So many samples are counted. The rest are too, if the counts are further than this factor from a typical tokenizer's.
FIRST_SAMPLES, _UNUSUAL = 12, 1.25
# Some models think only where a question calls for it.
_GREETING = Request(("How many prime numbers lie between 20 and 50? Reply with the number alone.",), _MAX_TOKENS)
_ROOMY_GREETING = replace(_GREETING, max_tokens=1024)


async def greet(driver: Driver, target: Target) -> None:
    """Make a short first call, which shows whether the model thinks and how the service bills."""
    if target.client.info.local or target.client.info.pipeline:
        return
    reply = await _probe(driver, target, _GREETING)
    # Thinking that the chat template opened looks like any other text until it closes.
    if not (reply.finished or reply.failure or shows_thinking(reply)):
        await driver.sender.probe(_ROOMY_GREETING, target)


async def calibrate(
    driver: Driver, target: Target, wording: Wording, own_text: str, samples: Iterable[str]
) -> Calibration:
    """`samples` are short stretches of the filler, and `own_text` is like the task's words and evidence.

    Every count is stored with the run, so a resumed run builds the same prompts.
    """
    label, guess = target.client.label, target.calibration
    if target.client.info.pipeline:  # Its length is what it is handed, so neither its counts nor a template matter.
        meter = guess.builder.meter
        trust: Literal["exact", "guessed"] = "guessed" if isinstance(meter.counter, Estimator) else "exact"
        return Calibration(Builder(meter, opens=False), trust)
    plain = Request((_WORD,), _MAX_TOKENS)
    if not driver.dry:
        await greet(driver, target)
    countable = await _free_count(driver, target, plain) is not None

    async def count(request: Request) -> int | None:
        if countable and (tokens := await _free_count(driver, target, request)) is not None:
            return tokens
        if driver.dry:
            return None
        return (await _probe(driver, target, request)).usage.prompt or None

    async def text_count(text: str) -> int | None:
        tokens = await count(Request((text,), _MAX_TOKENS))
        return tokens - template + 1 if tokens and template else None

    template = await count(plain)
    meter = guess.builder.meter
    exact = not isinstance(meter.counter, Estimator)
    further = iter(samples)
    first = list(islice(further, FIRST_SAMPLES))
    sample = first[0] if first else own_text.strip()
    real = await text_count(sample) if template else None
    if real is not None and not (is_plausible_count(sample, real) and real <= len(sample.encode()) + 16):
        target.client.observed.update(unusable_counts=True, extra_prompt=0)
        driver.warn(f"{label} reports token counts that cannot be true, so they are not used.")
        template = None
    if template is None:
        if not exact and driver.dry:
            driver.warn(f"The tokens for {label} are a guess until its first calls. Give --tokenizer for exact ones.")
        elif not exact:
            driver.warn(f"Lengths for {label} are rough guesses: it reports no usable token counts. Give --tokenizer.")
        return guess
    if exact and real and abs(real - meter.count(sample)) > 2:
        exact = False
        driver.warn(
            f"{label} counts {real} tokens where the tokenizer {target.client.info.tokenizer} counts "
            f"{meter.count(sample):.0f}, so that tokenizer is not used."
        )
    if not exact:
        meter = Meter(await _fitted([*first, own_text], further, text_count))
        if not countable:
            driver.warn(
                f"Lengths for {label} are estimates, calibrated on its own counts. Give --tokenizer for exact ones."
            )
    framed = replace(plain, system=_WORD if wording.context_in_system else wording.system)
    total = await count(framed) or template + meter.count(framed.system)
    # A model that cannot be given opening words counts the same with them as without.
    opened = await count(replace(framed, prefill=_OPENING)) if wording.prefill else None
    opens = opened is None or opened > total + 4
    if opened and opens:
        total = opened - meter.count(_OPENING)
    overhead = total - meter.count(_WORD) - meter.count(framed.system)
    calibration = Calibration(Builder(meter, overhead, opens=opens), "exact" if exact else "calibrated", countable)
    return await with_turn_costs(driver, target, wording, calibration, count) if wording.turns else calibration


async def _fitted(texts: list[str], further: Iterator[str], count: Callable[[str], Awaitable[int | None]]) -> Estimator:
    """Fit an estimator to a server's counts. The typical weights say little of an unusual server, so it counts more."""

    async def counted(texts: list[str]) -> list[tuple[str, float]]:
        pairs = zip(texts, await all_finished([count(text) for text in texts]), strict=True)
        return [(text, tokens) for text, tokens in pairs if tokens and is_plausible_count(text, tokens)]

    usable = await counted(texts) or [(_WORD, 1)]
    ratio = sum(tokens for _, tokens in usable) / sum(Estimator().count([text for text, _ in usable]))
    if not 1 / _UNUSUAL < ratio < _UNUSUAL:
        usable += await counted(list(further))
    return fit(usable)


async def _probe(driver: Driver, target: Target, request: Request) -> Reply:
    reply = await driver.sender.probe(request, target)
    if reply.failure == "error":
        raise RunStopped(f"{target.label} failed a short first call: {reply.reason}")
    return reply


async def _free_count(driver: Driver, target: Target, request: Request) -> int | None:
    stored = driver.store.manifest.token_count(stable_hash(target.client.label, request.digest))
    tokens = stored.get()
    if tokens is None and (tokens := await target.client.count(request)) is not None:
        stored.set(tokens)
    return tokens
