import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longreach.core.calls import Usage
from longreach.core.errors import InputError
from longreach.models.prices import ceiling, cost
from longreach.models.spec import ModelSpec, Price

LISTED = ["openai/gpt-5.6", "openai/gpt-4o-mini", "anthropic/claude-sonnet-4-5", "google/gemini-3.1-pro-preview"]
MILLION = Usage(1_000_000, 0)
counts = st.integers(0, 200_000)


@given(st.sampled_from(LISTED), counts, counts, counts, counts, st.booleans())
def test_cost_is_the_price_lists_and_never_above_the_ceiling(model, fresh, read, written, output, batch):
    spec = ModelSpec(model=model)
    prompt = fresh + read + written
    usage = genai_prices.Usage(
        input_tokens=prompt, cache_read_tokens=read, cache_write_tokens=written, output_tokens=output
    )
    context = {"processing": "batch"} if batch else None
    listed = genai_prices.calc_price(usage, spec.name, provider_id=spec.provider, price_context=context)
    ours = cost(spec, Usage(prompt, output, read, written), batch=batch)
    assert ours == pytest.approx(float(listed.total_price))
    assert ours <= ceiling(spec, prompt, output, batch=batch) + 1e-12


def test_crossing_a_tier_reprices_the_whole_request():
    spec = ModelSpec(model="openai/gpt-5.4")
    assert cost(spec, Usage(272_001, 0)) == pytest.approx(2 * cost(spec, Usage(272_000, 0)), rel=1e-4)


def test_the_ceiling_allows_for_the_fee_on_cache_writes():
    spec = ModelSpec(model="anthropic/claude-sonnet-4-6")
    assert ceiling(spec, 1_000_000, 0) == pytest.approx(1.25 * cost(spec, MILLION))


def test_a_dearer_service_tier_is_priced():
    plain = ModelSpec(model="openai/gpt-5.4")
    assert cost(plain.model_copy(update={"params": {"service_tier": "priority"}}), Usage(1000, 10)) > cost(
        plain, Usage(1000, 10)
    )


def test_the_users_price_comes_first():
    spec = ModelSpec(model="openai/gpt-5", price=Price(input=2, output=10, cache_read=1))
    usage = Usage(1_000_000, 100_000, cache_read=500_000)
    assert (cost(spec, usage), cost(spec, usage, batch=True)) == (2.5, 1.25)


@pytest.mark.parametrize(
    ("model", "url"),
    [
        ("openai/no-such-model", None),
        ("ollama/gpt-oss", None),
        ("vllm/gpt-4o", None),
        ("openai/gpt-4o", "http://localhost:8000/v1"),
        ("openai/gpt-4o", "https://gateway.example/v1"),
    ],
)
def test_an_unknown_price_is_not_zero(model, url):
    spec = ModelSpec(model=model, base_url=url)
    assert cost(spec, MILLION) is None
    assert ceiling(spec, 1000, 10) is None


def test_unknown_usage_has_no_price_unless_the_model_is_free():
    assert cost(ModelSpec(model="openai/gpt-4o"), Usage()) is None
    assert cost(ModelSpec(model="hf/anything"), Usage()) == 0.0


def test_an_address_or_priced_as_picks_the_seller():
    assert cost(ModelSpec(model="openai/mistral-large-latest", base_url="https://api.mistral.ai/v1"), MILLION) > 0
    resold = ModelSpec(model="openai/big", base_url="https://gateway.example/v1", priced_as="openai/gpt-4o")
    assert cost(resold, MILLION) == cost(ModelSpec(model="openai/gpt-4o"), MILLION)
    with pytest.raises(InputError, match="not on the price list"):
        cost(ModelSpec(model="openai/big", priced_as="gpt-4o"), MILLION)


@pytest.mark.parametrize(
    ("model", "params", "tier", "times"),
    [
        ("anthropic/claude-opus-5-5", {"speed": "fast"}, "fast", 2),
        ("google/gemini-3.8-flash", {"serviceTier": "PRIORITY"}, "priority", 1.8),
        ("openai/gpt-6-luna", {"service_tier": "priority"}, "priority", 2),
    ],
)
def test_a_premium_tier_is_priced_whether_it_was_asked_for_or_only_billed(model, params, tier, times):
    plain, premium, usage = ModelSpec(model=model), ModelSpec(model=model, params=params), Usage(1000, 100)
    assert cost(premium, usage) == pytest.approx(times * cost(plain, usage))
    assert ceiling(premium, 1000, 100) == pytest.approx(times * ceiling(plain, 1000, 100))
    assert cost(plain, Usage(1000, 100, tier=tier)) == cost(premium, usage)


@pytest.mark.parametrize(
    "params", [{"max_completion_tokens": 16_000}, {"generationConfig": {"maxOutputTokens": 4000, "candidateCount": 4}}]
)
def test_output_that_params_raise_is_in_the_ceiling(params):
    assert ceiling(ModelSpec(model="openai/m", price=Price(input=0, output=1), params=params), 10, 100) == 0.016


@pytest.mark.parametrize(
    "model",
    [
        "anthropic/claude-sonnet-5-6",
        "bedrock/global.anthropic.claude-sonnet-5-6",
        "vertex/claude-sonnet-5-6",
        "foundry/claude-sonnet-5-6",
    ],
)
def test_a_new_model_has_its_price_on_every_cloud(model):
    assert cost(ModelSpec(model=model), MILLION) == 2
