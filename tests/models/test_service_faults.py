"""Retired models, spent accounts, privacy and sampling: what each service says or does, and what is made of it."""

from dataclasses import replace

import pytest
from models.loopback import Answer
from models.services import (
    QUESTION,
    VLLM,
    Anthropic,
    Azure,
    Chat,
    Google,
    LlamaCpp,
    Ollama,
    OpenRouter,
    Responses,
    Said,
)

from longreach.core.errors import InputError
from longreach.models.base import CallError


def fault(service, answer, request=QUESTION):
    service.script = [answer]
    with pytest.raises(CallError) as caught:
        service.ask(request)
    return caught.value


def test_a_retired_model_is_refused_in_the_services_own_words(serve):
    service, words = serve(Anthropic), "The model m has been retired. Use claude-n instead"
    error = fault(service, service.error(404, words))
    assert (error.kind, words in str(error)) == ("fatal", True)
    service.special = {"/v1/models/m": [service.error(404, words)]}
    with pytest.raises(InputError, match=words):
        service.info()


@pytest.mark.parametrize(
    ("card", "gone"),
    [
        ({"shutdown_date": "2020-01-31"}, True),
        ({"shutdown_date": "2999-01-31"}, False),
        ({"retires_at": "2020-01-31T00:00:00Z", "lifecycle": "retired"}, True),
        ({"retires_at": "2999-01-31T00:00:00Z", "lifecycle": "deprecated"}, False),
    ],
)
def test_a_cards_date_of_shutdown_is_told(serve, card, gone):
    service = serve(Chat if "shutdown_date" in card else Anthropic)
    service.others = lambda: {"/v1/models": {"data": [{"id": "m", **card}]}, "/v1/models/m": card}
    if gone:
        with pytest.raises(InputError, match="retired on 2020-01-31"):
            service.ask()
    else:
        assert "the model is due to be shut down on 2999-01-31." in service.ask().notes


@pytest.mark.parametrize(
    "words",
    [
        "prompt too long; exceeded max context length by 312 tokens",
        "Invalid request: Your request exceeded model token limit: 262144",
        "Prompt exceeds max length",
        "too many input tokens",
        "The length of the prompt (9000) exceeds the max_model_len (8192)",
        "<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 30720]",
        "This endpoint's maximum context length is 8192 tokens. However, you requested about 9000 tokens.",
        "Input length 9000 exceeds the maximum allowed input length of 8192 tokens.",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "too many tokens: total number of tokens in the prompt cannot exceed 8192 - received 9000.",
        "Please reduce the length of the messages or completion.",
        "Request body too large for m model. Max size: 8000 tokens.",
        "Trying to keep the first 9000 tokens when context the overflows.",
        "`inputs` must have less than 8192 tokens. Given: 9000",
    ],
)
def test_overflow_in_other_words(serve, words):
    service = serve(Chat)
    service.script = [service.error(400, words)]
    reply = service.ask()
    assert (reply.failure, words.rstrip(".") in reply.reason) == ("overflow", True)


@pytest.mark.parametrize(
    ("kind", "words", "code", "headers"),
    [
        (Google, "Your prepayment credits are depleted. Please go to AI Studio.", "RESOURCE_EXHAUSTED", {}),
        (Google, "Your project has exceeded its monthly spending cap.", "RESOURCE_EXHAUSTED", {}),
        (Chat, "The limit is reached.", "project_spend_limit_exceeded", {}),
        (Anthropic, "No more this month.", "rate_limit_error", {"x-should-retry": "false"}),
    ],
)
def test_a_429_that_waiting_will_not_mend_stops_at_once(serve, kind, words, code, headers):
    service = serve(kind)
    error = fault(service, replace(service.error(429, words, code), headers=headers))
    assert (error.kind, words.rstrip(".") in str(error), len(service.calls)) == ("fatal", True, 1)


@pytest.mark.parametrize("kind", [Google, Anthropic, Chat])
def test_a_prompt_above_the_minutes_quota_is_skipped_and_a_smaller_one_waits(serve, kind):
    service = serve(kind)
    if kind is Google:
        quota = {"quotaId": "GenerateContentInputTokensPerModelPerMinute-FreeTier", "quotaValue": "30000"}
        answer = service.error(429, "You exceeded your current quota.", details=[{"violations": [quota]}])
    elif kind is Anthropic:
        answer = service.error(429, "This would exceed the rate limit of 30,000 input tokens per minute.")
    else:
        limits = {"x-ratelimit-limit-tokens": "30000", "x-ratelimit-remaining-tokens": "30000"}
        answer = replace(service.error(429, "Slow down."), headers=limits)
    assert fault(service, answer, replace(QUESTION, tokens=29_000)).kind == "rate_limited"
    service.script = [answer]
    assert service.ask(replace(QUESTION, tokens=31_000)).failure == "skipped"


@pytest.mark.parametrize("kind", [Chat, Responses, Azure, OpenRouter])
def test_the_service_is_told_not_to_keep_the_prompt(serve, kind):
    service = serve(kind)
    service.ask()
    service.ask(params={"store": True})
    assert [call.body["store"] for call in service.calls] == [False, True]


def test_a_server_that_does_not_know_store_is_asked_without(serve):
    service = serve(Chat)
    service.script = [service.error(400, 'Unknown name "store": Cannot find field.')]
    assert service.ask().text == "4821"
    assert ["store" in call.body for call in service.calls] == [True, False]


@pytest.mark.parametrize(("kind", "field"), [(VLLM, "repetition_penalty"), (LlamaCpp, "repeat_penalty")])
def test_a_checkpoints_penalty_on_repeats_is_switched_off(serve, kind, field):
    service = serve(kind)
    service.ask()
    assert service.calls[0].body[field] == 1


def test_a_temperature_that_gemini_ignores_is_reported(serve):
    service = serve(Google)
    service.script = [Said(model="gemini-3.8-flash"), Said(model="gemini-2.5-flash")]
    assert [any("temperature" in note for note in service.ask().notes) for _ in range(2)] == [True, False]


def test_a_window_that_ollama_cannot_load_costs_only_the_prompts_that_need_it(serve):
    service = serve(Ollama)
    words = "llama runner process has terminated: failed to allocate buffer for kv cache"
    service.default = lambda seen: service.error(500, words) if seen.body["options"]["num_ctx"] > 12_000 else Said()

    async def work(model):
        return [await model.complete(replace(QUESTION, tokens=n)) for n in (100, 20_000, 100, 9000, 20_000, 100)]

    replies = service.use(work)
    assert [reply.failure for reply in replies] == [None, "skipped", None, None, "skipped", None]
    assert words in replies[1].reason


def test_a_crash_on_a_long_prompt_does_not_leave_ollama_with_its_window(serve):
    service = serve(Ollama)
    service.script = [Answer({"error": "llama runner process has terminated: signal: killed"}, 500)]

    async def work(model):
        with pytest.raises(CallError):
            await model.complete(replace(QUESTION, tokens=20_000))
        await model.complete(replace(QUESTION, tokens=100))

    service.use(work)
    assert [call.body["options"]["num_ctx"] for call in service.calls] == [32_768, 4096]
