"""What holds for every provider, against a server that speaks its format."""

import asyncio
import threading
import traceback
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from models.clouds import CLOUDS
from models.loopback import Answer
from models.services import ALL, KEY, QUESTION, WINDOW, Said

from longreach.core.calls import Usage
from longreach.core.errors import InputError
from longreach.models.base import CallError, providers
from longreach.models.http.remote import Remote

SCHEMA = {"type": "object", "properties": {"the_code": {"type": "integer"}}, "required": ["the_code"]}


@pytest.fixture(params=(*ALL, *CLOUDS), ids=lambda kind: kind.__name__)
def service(request, serve):
    return serve(request.param)


def outcomes_of(service, *answers, **settings):
    """The reply or the error that each answer leads to, after exactly one attempt each."""

    async def work(model):
        return [(await asyncio.gather(model.complete(QUESTION), return_exceptions=True))[0] for _ in answers]

    before, service.script = len(service.calls), list(answers)
    outcomes = service.use(work, **settings)
    assert len(service.calls) == before + len(answers)
    return outcomes


def failures_of(service, *answers):
    errors = outcomes_of(service, *answers)
    assert all(isinstance(error, CallError) for error in errors), errors
    return errors


def refusing(service, word, message):
    return lambda seen: service.error(400, message) if word.encode() in seen.content else Said()


def test_no_provider_is_left_out():
    built_in = {name for name, kind in providers.all().items() if issubclass(kind, Remote)}
    assert built_in == {kind.provider for kind in (*ALL, *CLOUDS)} | {"pipeline"}  # That one has its own tests.


def test_the_prompt_arrives_unchanged_with_the_key(service):
    text = 'नमस्ते "quoted" \\ <|im_end|> {brace} \x00 🙂\r\n'
    reply = service.ask(replace(QUESTION, prompt=(text,), system="Be brief."))
    (call,) = service.calls
    assert repr(text) in repr(call.body)
    assert "Be brief." in repr(call.body)
    assert service.limit(call.body) == 20
    assert call.headers[service.key_header[0]] == service.key_header[1]
    assert KEY not in call.query
    assert (reply.text, reply.finished, reply.failure, reply.model) == ("4821", True, None, "m")


def test_a_server_of_ones_own_needs_no_key(service, monkeypatch):
    if not service.key_variable:
        return
    monkeypatch.delenv(service.key_variable)
    assert service.ask().text == "4821"
    assert "authorization" not in service.calls[0].headers


def test_window_and_count_come_from_the_service_without_a_call(service):
    assert service.info().window == service.window
    assert service.use(lambda model: model.count(replace(QUESTION, system="Be brief."))) == service.count
    assert not service.calls


def test_a_passing_fault_does_not_lose_the_window(service):
    service.special = {path: [service.error(503, "Loading model")] for path in service.others()}
    assert service.info().window == service.window


def test_a_busy_counter_is_a_fault_and_not_a_missing_one(service):
    async def work(model):
        service.special = {path: [service.error(429, "Slow down.")] for path in service.others()}
        try:
            return await model.count(QUESTION)
        except CallError as error:
            return error.kind

    assert service.use(work) == (service.count and "rate_limited")


def test_a_server_that_tells_nothing_still_answers(service):
    service.others = dict
    assert service.info().window is None
    assert service.use(lambda model: model.count(QUESTION)) is None
    assert service.ask().text == "4821"


def test_a_server_that_is_down_is_named(service, monkeypatch):
    monkeypatch.setattr("longreach.models.http.remote._LOOKUP_RETRIES", 0)
    service.answer = lambda seen: Answer(hang_up="before")
    # A cloud tells nothing about its models for free, so there the first call finds the fault.
    with pytest.raises((InputError, CallError), match=f"connection to {service.url} failed") as caught:
        service.ask()
    assert not service.window or "server is running" in str(caught.value)


def test_usage_includes_cache_and_thinking(service):
    assert service.ask().usage == Usage(100, 12, 60 * service.reports_cache, reasoning=7 * service.reports_thinking)


def test_missing_usage_stays_unknown(service):
    service.script = [Said(usage=False)]
    assert service.ask().usage == Usage(None, None)


def test_thinking_has_room_and_is_kept_apart(service):
    service.script = [Said(thinking="Perhaps 1111.")]
    reply = service.ask(effort="low", thinking_tokens=3000)
    assert (reply.text, reply.thinking) == ("4821", "Perhaps 1111.")
    assert service.limit(service.calls[0].body) == 3020
    assert b'"low"' in service.calls[0].content.lower()


def test_an_effort_alone_makes_room(service):
    assert service.info().thinking_tokens == 0
    assert service.info(effort="high", context_window=4000).thinking_tokens == 1000


def test_output_spent_on_thinking_is_not_an_answer(service):
    service.script = [Said(text="", thinking="It is 4821, or", finish="limit")]
    reply = service.ask()
    assert (reply.text, reply.finished, reply.failure) == ("", False, None)


def test_the_engine_can_give_one_request_room_to_think(service):
    service.ask(replace(QUESTION, prefill="The code is", thinking_tokens=500))
    assert service.limit(service.calls[0].body) == 520
    assert b"The code is" not in service.calls[0].content


def test_an_empty_reply_comes_back_with_its_usage(service):
    for reply in outcomes_of(service, Said(text=""), Said(text=None)):
        assert (reply.text, reply.finished, reply.failure, reply.usage.prompt) == ("", True, None, 100)


def test_a_filter_is_blocked_and_keeps_its_word(service):
    service.script = [service.error(400, "Your prompt was flagged.", "invalid_prompt")]
    reply = service.ask()
    assert (reply.failure, reply.billable) == ("blocked", True)
    if "filter" in service.finishes:
        service.script = [Said(finish="filter")]
        reply = service.ask()
        assert (reply.failure, reply.usage.prompt) == ("blocked", 100)
        assert service.finishes["filter"] in reply.reason


def test_an_unknown_finish_is_not_scored(service):
    service.script = [Said(finish="solar_flare")]
    reply = service.ask()
    assert reply.failure == "error"
    assert "solar_flare" in reply.reason


def test_each_overflow_is_one_call(service):
    replies = outcomes_of(service, *(service.error(400, *case) for case in service.overflows), context_window=WINDOW)
    assert {reply.failure for reply in replies} == {"overflow"}


def test_a_size_that_is_forbidden_is_skipped(service):
    per_minute = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 40000."
    answers = service.error(429, per_minute, "rate_limit_exceeded"), Answer(b"<html>Too large</html>", 413)
    account, size = outcomes_of(service, *answers)
    assert (account.failure, size.failure) == ("skipped", "skipped")
    assert "account" in account.reason
    assert "bytes" in size.reason


#: A status, a message and a code; the kind of error that they are, and whether the call may have been billed.
ERRORS = [
    (401, "Who are you?", None, "fatal", False),
    (403, "Not allowed.", None, "fatal", False),
    (402, "Pay first.", None, "fatal", False),
    (404, "No such thing.", None, "fatal", False),
    (400, "The model `m` has been decommissioned; use n.", None, "fatal", False),
    (400, "API key not valid. Please pass a valid API key.", None, "fatal", False),
    (400, "Your credit balance is too low to access the API.", None, "fatal", False),
    (400, "You have reached your specified API usage limits.", None, "fatal", False),
    (429, "You exceeded your current quota.", "insufficient_quota", "fatal", False),
    (429, "Rate limit reached. Add a payment method on the billing page.", None, "rate_limited", False),
    (500, "Oops.", None, "transient", True),
    (504, "Gateway timeout.", None, "transient", True),
    (408, "Too slow.", None, "transient", True),
    (500, "Context size has been exceeded.", None, "overloaded", True),
    (503, "Upstream reset.", None, "overloaded", True),
    (503, "Server busy.", None, "overloaded", False),
    (529, "Overloaded", None, "overloaded", False),
]


def test_errors_are_sorted_and_never_retried_here(service):
    errors = failures_of(service, *(service.error(*case[:3]) for case in ERRORS))
    for error, (_, message, _, kind, billable) in zip(errors, ERRORS, strict=True):
        assert (error.kind, error.billable) == (kind, billable), message
        assert message.rstrip(".") in str(error)


def test_the_wait_is_read_wherever_it_is(service):
    def slow_down(headers, message="Slow down."):
        return replace(service.error(429, message), headers=headers)

    spent = {"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "6m0s"}
    dated, *others = failures_of(
        service,
        slow_down({"Retry-After": format_datetime(datetime.now(UTC) + timedelta(seconds=1000), usegmt=True)}),
        slow_down({"Retry-After": "7"}),
        slow_down({"retry-after-ms": "250", "Retry-After": "1"}),
        slow_down({}, "Please try again in 1m2.5s."),
        slow_down(spent | {"x-ratelimit-remaining-requests": "9", "x-ratelimit-reset-requests": "1h"}),
        slow_down({"Retry-After": "soon"}),
    )
    assert 800 < dated.retry_after <= 1000
    assert [error.retry_after for error in others] == [7, 0.25, 62.5, 360, None]


def test_a_fragment_is_never_a_reply(service):
    errors = failures_of(
        service,
        *(Answer(service.say(Said()), hang_up=moment) for moment in ("before", "during")),
        Answer(b'{"choices": [{"message": {"content": "48'),
        Answer(b"<html>Gateway</html>", headers={"Content-Type": "text/html"}),
        Answer({}),
        Answer(None),
    )
    assert [(error.kind, error.billable) for error in errors] == [("transient", True)] * 6


def test_a_call_that_found_no_server_is_not_billable(service):
    async def work(model):
        await model.close()
        service.__exit__()
        with pytest.raises(CallError) as caught:
            await model.complete(QUESTION)
        return caught.value.kind, caught.value.billable

    assert service.use(work) == ("transient", False)


def test_an_error_inside_a_success_is_an_error(service):
    error = service.error(400, *service.overflows[0]).body
    service.script = [Answer(error if "error" in error else {"error": error})]  # Bedrock's own errors have no wrapper.
    assert service.ask(context_window=WINDOW).failure == "overflow"


def test_a_redirect_is_not_followed(service):
    [error] = failures_of(service, Answer(b"", 307, {"Location": f"{service.url}/elsewhere"}))
    assert error.kind == "fatal"
    assert all(seen.path != "/elsewhere" for seen in service.seen)


def test_a_silent_call_can_be_abandoned(service):
    arrived, release = threading.Event(), threading.Event()
    service.script = [lambda seen: (arrived.set(), release.wait(60), Said("late"))[-1]]

    async def work(model):
        silent = asyncio.create_task(model.complete(QUESTION))
        await asyncio.to_thread(arrived.wait, 60)
        silent.cancel()
        await asyncio.gather(silent, return_exceptions=True)
        release.set()
        return silent.cancelled(), (await model.complete(QUESTION)).text

    assert service.use(work) == (True, "4821")


def test_a_refused_temperature_is_dropped_once_under_concurrency(service):
    service.default = refusing(service, "temperature", "Unsupported value: 'temperature' does not support 0.")

    async def work(model):
        together = await asyncio.gather(*(model.complete(QUESTION) for _ in range(6)))
        made = len(service.calls)
        later = await model.complete(QUESTION)
        assert len(service.calls) == made + 1
        return [*together, later]

    for reply in service.use(work):
        assert reply.text == "4821"
        assert any("temperature" in note for note in reply.notes)
    assert (b"temperature" in service.calls[0].content) == service.takes_temperature


def test_a_refusal_that_persists_ends(service):
    service.default = service.error(400, "Bad temperature.")
    assert service.ask().failure == "error"
    assert len(service.calls) <= 2


def test_a_prefill_is_used_or_noted(service):
    request = replace(QUESTION, prefill="The code is")
    service.script = [Said(" 4821")]
    reply = service.ask(request)
    assert (b"The code is" in service.calls[0].content) == service.takes_prefill
    assert reply.text == ("The code is 4821" if service.takes_prefill else " 4821")
    assert any("opening words" in note for note in reply.notes) != service.takes_prefill

    service.script = [Said("The code is 4821")]
    assert service.ask(request).text == "The code is 4821"

    service.default = refusing(service, "The code is", "This model does not support assistant message prefill.")
    reply = service.ask(request)
    assert reply.text == "4821"
    assert any("opening words" in note for note in reply.notes)


def test_a_schema_is_sent_and_can_be_done_without(service):
    service.default = refusing(service, "the_code", "A JSON schema is not supported with this model.")
    reply = service.ask(replace(QUESTION, schema=SCHEMA))
    assert [b"the_code" in call.content for call in service.calls] == [True, False]
    assert reply.text == "4821"
    assert any("structured output" in note for note in reply.notes)


def test_a_refused_system_prompt_joins_the_message(service):
    service.script = [service.error(400, "System role not supported")]
    assert service.ask(replace(QUESTION, system="Be brief.")).text == "4821"
    assert repr("Be brief.\n\nWhat is the code?") in repr(service.calls[1].body)


def test_effort_is_dropped_where_there_is_none_but_not_where_it_is_mistyped(service):
    service.script = [service.error(400, "This model does not support thinking.")]
    assert any("effort" in note for note in service.ask(effort="low").notes)
    assert b'"low"' not in service.calls[1].content.lower()
    service.script = [service.error(400, "Invalid value for effort: 'hgih'.")]
    with pytest.raises(CallError, match="effort 'hgih'") as caught:
        service.ask(effort="hgih")
    assert caught.value.kind == "fatal"


def test_the_users_own_parameters_are_sent_and_never_dropped(service):
    service.default = refusing(service, "flavour", "Unknown parameter: 'flavour'.")
    with pytest.raises(CallError, match="'flavour' in its params") as caught:
        service.ask(params={"flavour": "mint"})
    assert caught.value.kind == "fatal"
    assert [call.body["flavour"] for call in service.calls] == ["mint"]


def test_another_model_is_recorded_and_noted(service):
    dated, other = outcomes_of(service, Said(model=f"{service.name}-2026-01-31"), Said(model="m-mini"))
    assert not any("m-2026" in note for note in dated.notes)
    assert (dated.model, other.model) == (f"{service.name}-2026-01-31", "m-mini")
    assert any("m-mini" in note for note in other.notes)


def test_an_echoed_key_goes_no_further(service):
    echo = f"{'x' * 480} {KEY}\n\x1b[2J"
    for error in failures_of(service, *(service.error(status, echo) for status in (401, 429, 500))):
        shown = "".join(traceback.format_exception(error))
        assert KEY[:12] not in shown
        assert "\x1b" not in shown
    answers = service.error(400, f"Bad {KEY}"), Said(KEY, KEY, finish=KEY, model=KEY)
    assert KEY not in repr(outcomes_of(service, *answers))
