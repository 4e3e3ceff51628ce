import asyncio

import pytest
from models.loopback import Answer
from models.services import QUESTION, Anthropic, Chat, Said

from longreach.calls.pacing import Pacer
from longreach.models.base import Allowance


def turns(pacer, *sizes):
    async def take():
        taken = []
        for tokens in sizes:
            async with pacer.slot(tokens) as turn:
                taken.append(turn)
        return taken

    return asyncio.run(take())


def test_the_users_rates_space_calls_by_whichever_binds():
    for tokens, gap in ((10, 0.5), (5000, 5)):
        pacer = Pacer(8, requests_per_minute=120, tokens_per_minute=60_000)
        (turn,) = turns(pacer, tokens)
        assert pacer.ready_at(1) - turn.started == pytest.approx(gap, abs=0.2)


def test_a_services_allowance_is_spent_at_once_and_then_as_it_refills():
    pacer = Pacer(8, None, None)
    first, second = turns(pacer, 1000, 1000)
    pacer.succeeded(first, [Allowance("tokens", limit=60_000, remaining=5000)])
    assert pacer.ready_at(4000) <= pacer.ready_at(0)
    assert pacer.ready_at(14_000) == pytest.approx(first.started + 10, abs=1e-3)
    # One that is larger than the bucket is sent when that is full, for the service to judge.
    assert pacer.ready_at(10**6) == pytest.approx(first.started + 56, abs=1e-3)

    pacer.succeeded(second, [Allowance("tokens", limit=60_000, remaining=50_000)])
    pacer.succeeded(first, [Allowance("tokens", limit=60_000, remaining=0)])
    assert pacer.ready_at(14_000) <= pacer.ready_at(0)


def test_one_overload_halves_concurrency_once_and_successes_restore_it():
    pacer = Pacer(16, None, None)
    together = turns(pacer, *[1] * 8)
    for turn in together:
        pacer.pushed_back(turn, None)
    assert pacer.allowed == 8
    for _ in range(40):
        pacer.succeeded(together[0])
    assert pacer.allowed == 16


@pytest.mark.parametrize(
    ("kind", "name"), [(Chat, "X-RateLimit-{}-Tokens"), (Anthropic, "anthropic-ratelimit-input-tokens-{}")]
)
def test_allowances_are_read_from_the_headers(kind, name):
    async def work(model):
        await model.complete(QUESTION)
        return model.allowances()

    with kind() as service:
        for left, expected in (("250", [Allowance("tokens", 30_000, 250)]), ("-1", [])):
            headers = {name.format("limit"): "30000", name.format("remaining"): left}
            service.script = [Answer(service.say(Said()), headers=headers)]
            assert service.use(work) == expected
