"""Sorts a service's errors by what to do about them. Gateways pass on one another's errors, so one table serves all."""

import json
import re
from collections.abc import Mapping
from typing import Any

from longreach.core.calls import Reply
from longreach.models.base import CallError
from longreach.models.http.endpoint import Endpoint
from longreach.models.http.rate_limits import asked_wait, broken_quotas, tokens_a_minute


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any(
    r"context_length_exceeded|exceed_context_size|string_above_max_length|maximum context length",
    r"exceeds? (the )?(model's )?(maximum |available |configured )?(context|model length)",
    r"input tokens exceed|input token count.{0,30}exceeds|(prompt|input) is too long|maximum prompt length",
    r"longer than the (model's |maximum )?(context|model) length|too large for model with",
    r"greater than the context length|context (length|window) of only|reduce the length of the messages",
    r"`inputs` tokens \+ `max_new_tokens` must be|the model takes at most \d+|--max-model-len",
    r"(prompt|input|request|conversation) (is |was )?too long|too many (input|prompt) tokens|range of input length",
    r"exceed(s|ed)? (the |its )?(model'?s? )?(max(imum)?[ _])?(context|token limit|model[ _](token limit|len))",
    r"(prompt|input)( length| tokens?)? (\(?\d+\)? )?(tokens )?exceed(s|ed)? (the )?(max|limit|model)",
    r"context (length|window|limit) (is |was |has been )?exceeded|context window exceeds limit",
    r"tokens in the prompt cannot exceed|`inputs` must have less than|trying to keep the first \d+ tokens",
    r"request body too large for \S+ model|tokens_limit_reached",
)
_BILLING = _any(
    r"insufficient_quota|billing_not_active|billing_hard_limit|billing_error|credit balance is too low",
    r"insufficient (credit|balance|fund)|spend(ing)? (limit|cap)|API usage limits|budget has been exceeded",
    r"spend_limit|credit_balance_exhausted|credits (are |have been )?(depleted|exhausted)|out of credits",
    r"used all available credits|exceeded_current_quota|key limit exceeded|budget_exceeded|BILLING_DISABLED",
)
_BAD_KEY = _any(r"API_KEY_INVALID|API key (not valid|expired)|invalid_api_key|authentication_error")
_NO_MODEL = _any(
    r"model_not_found|invalid_model|invalid model|not a valid model|DeploymentNotFound|model identifier is"
)
_RETIRED = _any(
    r"model_(decommissioned|deprecated|retired)|reached (the end of its life|end-of-life)",
    r"model\W+([\w./:@-]+\W+)?(has been|was|is) (deprecated|retired|shut down|decommissioned|no longer)",
)
_TOO_LARGE = _any(r"request too large for .*limit")
_OUTPUT_LIMIT = r"max[_ ]?(completion|output|new)?[_ ]?tokens"
# The output limit ended the reply, or is too low to begin one.
_WANTS_ROOM = _any(
    rf"({_OUTPUT_LIMIT}|output (token )?limit)\W* (limit )?(was |has been |is )?(reached|exhausted|too (low|small))",
    rf"(higher|larger|increas(e|ing)|raise) (the |your )?\W?{_OUTPUT_LIMIT}",
    rf"{_OUTPUT_LIMIT}.{{0,30}}(below (the )?minimum|must be greater than \W?thinking|must be at least \d\d)",
)
_FILTER = _any(
    r"invalid_prompt|bio_policy|content_filter|content_policy|content (management|filtering) policy|was flagged"
)
_CROWDED = _any(r"context size has been exceeded|out of memory|overloaded")
# A server that turns a request away with these words has not read its prompt.
_TURNED_AWAY = _any(r"overloaded|loading model|server (is )?busy|high demand|capacity|no healthy upstream")
# The status that an error would have had, had it not come inside a reply that began with a 200.
_STATUSES = {
    429: _any(r"rate_limit"),
    401: _any(r"authentication_error|permission_error"),
    404: _any(r"not_found_error"),
    400: _any(r"invalid_request|BadRequest", _OVERFLOW.pattern, _FILTER.pattern),
}


class Rejected(Exception):
    """A service's error, unchanged. It may hold a key, so it never leaves this package."""

    def __init__(self, status: int, body: Any, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status)
        self.body = body[0] if isinstance(body, list) and body else body
        self.headers = {name.lower(): value for name, value in (headers or {}).items()}
        self.message, labels = _describe(self.body)
        # Some servers go on to quote the request, whose words must not be taken for theirs.
        self.words = f"{' '.join(labels)} {self.message[:600]}"
        #: Whether the service had begun a successful response, so that the model was at work.
        self.after_success = status < 300
        if status < 300:
            codes = (int(label) for label in labels if re.fullmatch(r"[45]\d\d", label))
            status = next(codes, 0) or next((s for s, words in _STATUSES.items() if words.search(self.words)), 500)
        self.status = status

    @property
    def overflow(self) -> bool:
        return self.status != 429 and bool(_OVERFLOW.search(self.words))

    @property
    def wants_room(self) -> bool:
        """Whether the service asks for a higher output limit."""
        return (self.status in (400, 422) or self.after_success) and bool(_WANTS_ROOM.search(self.words))

    @property
    def retired(self) -> bool:
        return self.status < 500 and bool(_RETIRED.search(self.words))

    @property
    def billable(self) -> bool:
        """Whether the model may have read the prompt. A gateway's 5xx says nothing of what happened behind it."""
        if self.after_success:
            return True
        if self.status == 529 or (self.status == 503 and _TURNED_AWAY.search(self.words)):
            return False
        return self.status >= 500 or self.status in (408, 424, 499)

    @property
    def about_the_request(self) -> bool:
        """Whether the same prompt with other parameters might pass."""
        other = (_OVERFLOW, _WANTS_ROOM, _BILLING, _BAD_KEY, _FILTER, _NO_MODEL, _RETIRED)
        return self.status in (400, 422) and not any(pattern.search(self.words) for pattern in other)


def outcome(error: Rejected, endpoint: Endpoint, prompt_tokens: int = 0) -> Reply:
    """Return the reply for an error that another attempt would not change. Raise any other as a `CallError`."""
    status, words, billable = error.status, error.words, error.billable
    said = f"{endpoint.shown_host} answered {status}: {endpoint.quote(error.message) or 'no message'}."
    quotas = broken_quotas(error.body) if status == 429 else {}
    if status == 402 or _BILLING.search(words):
        raise CallError("fatal", f"{said} Add credit or raise the account's limit.")
    if 0 in quotas.values():
        raise CallError("fatal", f"{said} The account has no quota for this model.")
    if any("PerDay" in name for name in quotas) or (status == 429 and "tokens per day, please wait" in words):
        raise CallError("fatal", f"{said} The day's quota is spent.")
    if error.overflow:
        return Reply(failure="overflow", reason=said, billable=billable)
    a_minute = tokens_a_minute(error.headers, error.body, error.message) if status == 429 else None
    if (status in (413, 429) and _TOO_LARGE.search(words)) or (a_minute and prompt_tokens > a_minute):
        return Reply(failure="skipped", reason=f"One prompt is more than the account may send in a minute. {said}")
    if status == 413:
        return Reply(failure="skipped", reason=f"The request has more bytes than the service takes. {said}")
    if status in (400, 403, 422) and _FILTER.search(words):
        return Reply(failure="blocked", reason=said, billable=True)
    if status in (401, 403, 407) or _BAD_KEY.search(words):
        raise CallError("fatal", f"{said} {endpoint.key_advice}")
    if error.retired:
        raise CallError("fatal", f"{said} Choose a current model.")
    if status < 400 or status in (404, 405, 410, 501) or _NO_MODEL.search(words):
        raise CallError("fatal", f"{said} Check the model's name and the address, {endpoint.shown}.")
    final = error.headers.get("x-should-retry") == "false"
    wait = asked_wait(error.headers, error.body)
    if status == 429 and final:
        raise CallError(
            "fatal", f"{said} The service says that trying again will not help; check the account's limits."
        )
    if status == 429:
        raise CallError("rate_limited", said, wait, billable=billable)
    if not final and (status in (503, 529) or (status >= 500 and _CROWDED.search(words))):
        raise CallError("overloaded", said, wait, billable=billable)
    if not final and (status >= 500 or status in (408, 409, 424, 425, 499)):
        raise CallError("transient", said, wait, billable=billable)
    return Reply(failure="error", reason=said, billable=billable)


def _describe(body: Any) -> tuple[str, list[str]]:
    """Find an error's message, and its codes and types, however deep a server has wrapped them."""
    if isinstance(body, str) and body.lstrip().startswith("{"):
        try:
            return _describe(json.loads(body))
        except (ValueError, RecursionError):
            return body, []
    if isinstance(body, list):
        return "; ".join(_describe(item)[0] for item in body), []
    if not isinstance(body, dict):
        return "" if body is None else str(body), []
    labels = [str(body[key]) for key in ("code", "error_code", "type", "status", "param") if body.get(key)]
    if isinstance(body.get("details"), dict) and body["details"].get("error_code"):
        labels.append(str(body["details"]["error_code"]))
    inner = next((body[key] for key in ("error", "message", "Message", "detail", "msg") if body.get(key)), None)
    if isinstance(body.get("error"), str) and isinstance(body.get("message"), str):
        inner = f"{body['error']}: {body['message']}"
    message, more = _describe(inner)
    if isinstance(body.get("metadata"), dict) and body["metadata"].get("raw"):  # OpenRouter wraps its host's error.
        raw, raw_labels = _describe(body["metadata"]["raw"])
        message, more = f"{message}: {raw}", more + raw_labels
    if body.get("failed_generation"):  # Groq gives the cause here, or else the model's own words.
        cause = _WANTS_ROOM.match(str(body["failed_generation"]))
        message += f" {cause[0]}" if cause else ""
    if isinstance(body.get("loc"), list):
        message = f"{'.'.join(map(str, body['loc']))}: {message}"
    return message or " ".join(labels), labels + more
