"""OpenRouter: one host, no compression, and the cost that it reports."""

import asyncio

import pytest
from models.loopback import Answer
from models.services import QUESTION, OpenRouter, Said

from longreach.core.errors import InputError

HOSTS = [
    {"tag": "short/bf16", "quantization": "bf16", "context_length": 8000},
    {"tag": "coarse/fp4", "quantization": "fp4", "context_length": 64_000},
    {"tag": "down/bf16", "quantization": "bf16", "context_length": 128_000, "status": -5},
    {
        **{"tag": "fine/bf16", "quantization": "bf16", "context_length": 64_000},
        "pricing": {"prompt": "0.000001", "completion": "0.000004", "overrides": [{"prompt": "0.000002"}]},
    },
]


@pytest.fixture
def router(serve):
    service = serve(OpenRouter)
    service.others = lambda: {"/v1/models/m/endpoints": {"data": {"endpoints": HOSTS}}}
    return service


def test_the_best_host_is_pinned_and_compression_is_off(router):
    router.ask()
    body = router.calls[0].body
    assert body["provider"] == {"only": ["fine/bf16"], "order": ["fine/bf16"], "allow_fallbacks": False}
    assert (body["transforms"], body["plugins"]) == ([], [{"id": "context-compression", "enabled": False}])
    assert (router.info().window, router.info().revision) == (64_000, "fine/bf16")
    price = router.use(lambda model: asyncio.sleep(0, model.spec.price))
    assert (price.input, price.output) == (2, 4)


def test_the_user_may_choose_the_host(router):
    assert router.info(params={"provider": {"only": ["short"]}}).window == 8000
    with pytest.raises(InputError, match="Its hosts are: short/bf16, coarse/fp4"):
        router.info(params={"provider": {"only": ["absent"]}})


def test_a_resumed_run_keeps_its_host(router):
    async def resumed():
        model = router.model()
        model.earlier_revision = "coarse/fp4"
        info = await model.open()
        await model.close()
        return info.revision

    assert asyncio.run(resumed()) == "coarse/fp4"


def test_without_a_list_of_hosts_the_first_to_answer_is_pinned(router):
    async def twice(model):
        return [await model.complete(QUESTION) for _ in range(2)]

    router.others, router.default = dict, Answer(router.say(Said()) | {"provider": "Fine"})
    assert [reply.host for reply in router.use(twice)] == ["Fine", "Fine"]
    assert [call.body["provider"].get("only") for call in router.calls] == [None, ["Fine"]]


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0.25}, 0.25),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": -1}, None),
    ],
)
def test_the_reported_cost_is_used(router, usage, cost):
    body = router.say(Said())
    body["usage"] |= usage
    router.script = [Answer(body)]
    assert router.ask().cost == cost
