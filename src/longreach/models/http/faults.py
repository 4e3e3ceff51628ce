"""What an error from a service means. Gateways pass on one another's errors, so one table serves all."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from longreach.core.calls import Reply
from longreach.models.base import CallError
from longreach.models.http.endpoint import Endpoint


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any(
    r"context_length_exceeded|exceed_context_size|string_above_max_length|maximum context length",
    r"exceeds? (the )?(model's )?(maximum |available |configured )?(context|model length)",
    r"input tokens exceed|input token count.{0,30}exceeds|(prompt|input) is too long|maximum prompt length",
    r"longer than the (model's |maximum )?(context|model) length|too large for model with",
    r"greater than the context length|context (length|window) of only|reduce the length of the messages",
    r"`inputs` tokens \+ `max_new_tokens` must be|the model takes at most \d+|--max-model-len",
)
_BILLING = _any(
    r"insufficient_quota|billing_not_active|billing_hard_limit|billing_error|credit balance is too low",
    r"insufficient (credit|balance|fund)|spend(ing)? (limit|cap)|API usage limits|budget has been exceeded",
)
_BAD_KEY = _any(r"API_KEY_INVALID|API key (not valid|expired)|invalid_api_key|authentication_error")
_NO_MODEL = _any(r"model_not_found|invalid_model|invalid model|not a valid model|DeploymentNotFound")
_FILTER = _any(
    r"invalid_prompt|bio_policy|content_filter|content_policy|content (management|filtering) policy|was flagged"
)
_CROWDED = _any(r"context size has been exceeded|out of memory|overloaded")
# The status that an error would have had, had it not come inside a reply that began with a 200.
_STATUSES = {
    429: _any(r"rate_limit"),
    401: _any(r"authentication_error|permission_error"),
    404: _any(r"not_found_error"),
    400: _any(r"invalid_request|BadRequest", _OVERFLOW.pattern, _FILTER.pattern),
}
_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}


class Rejected(Exception):
    """A service's error as it came. It may hold a key, so it never leaves this package."""

    def __init__(self, status: int, body: Any, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status)
        self.body = body[0] if isinstance(body, list) and body else body
        self.headers = {name.lower(): value for name, value in (headers or {}).items()}
        self.message, labels = _describe(self.body)
        # Some servers go on to quote the request, whose words must not be taken for theirs.
        self.words = f"{' '.join(labels)} {self.message[:600]}"
        if status < 300:
            codes = (int(label) for label in labels if re.fullmatch(r"[45]\d\d", label))
            status = next(codes, 0) or next((s for s, words in _STATUSES.items() if words.search(self.words)), 500)
        self.status = status

    @property
    def overflow(self) -> bool:
        return self.status != 429 and bool(_OVERFLOW.search(self.words))

    @property
    def about_the_request(self) -> bool:
        """Whether the same prompt with other parameters might pass."""
        other = (_OVERFLOW, _BILLING, _BAD_KEY, _FILTER, _NO_MODEL)
        return self.status in (400, 422) and not any(pattern.search(self.words) for pattern in other)


def outcome(error: Rejected, endpoint: Endpoint) -> Reply:
    """The reply for an error that another attempt would not change. Any other is raised as a `CallError`."""
    status, words = error.status, error.words
    said = f"{endpoint.host} answered {status}: {endpoint.scrub(error.message).rstrip('.') or 'no message'}."
    if status == 402 or _BILLING.search(words):
        raise CallError("fatal", f"{said} Add credit or raise the account's limit.")
    if status == 429 and re.search(r'"quotaId": "[^"]*PerDay', json.dumps(error.body)):
        raise CallError("fatal", f"{said} The day's quota is spent.")
    if error.overflow:
        return Reply(failure="overflow", reason=said)
    if status in (413, 429) and re.search(r"request too large for .*limit", words, re.IGNORECASE):
        return Reply(failure="skipped", reason=f"One prompt is more than the account may send in a minute. {said}")
    if status == 413:
        return Reply(failure="skipped", reason=f"The request has more bytes than the service takes. {said}")
    if status in (400, 403, 422) and _FILTER.search(words):
        return Reply(failure="blocked", reason=said)
    if status in (401, 403, 407) or _BAD_KEY.search(words):
        raise CallError("fatal", f"{said} {endpoint.key_advice}")
    if status < 400 or status in (404, 405, 410, 501) or _NO_MODEL.search(words):
        raise CallError("fatal", f"{said} Check the model's name and the address, {endpoint.url}.")
    if status == 429:
        raise CallError("rate_limited", said, _wait(error))
    if status in (503, 529) or (status >= 500 and _CROWDED.search(words)):
        raise CallError("overloaded", said, _wait(error))
    if status >= 500 or status in (408, 409, 425, 499):
        raise CallError("transient", said, _wait(error))
    return Reply(failure="error", reason=said)


def _describe(body: Any) -> tuple[str, list[str]]:
    """An error's message, and its codes and types, however deep a server has wrapped them."""
    if isinstance(body, str) and body.lstrip().startswith("{"):
        try:
            return _describe(json.loads(body))
        except (ValueError, RecursionError):
            return body, []
    if isinstance(body, list):
        return "; ".join(_describe(item)[0] for item in body), []
    if not isinstance(body, dict):
        return "" if body is None else str(body), []
    labels = [str(body[key]) for key in ("code", "type", "status", "param") if body.get(key)]
    inner = next((body[key] for key in ("error", "message", "detail", "msg") if body.get(key)), None)
    if isinstance(body.get("error"), str) and isinstance(body.get("message"), str):
        inner = f"{body['error']}: {body['message']}"
    message, more = _describe(inner)
    if isinstance(body.get("loc"), list):
        message = f"{'.'.join(map(str, body['loc']))}: {message}"
    return message or " ".join(labels), labels + more


def _wait(error: Rejected) -> float | None:
    """Seconds that the service asked for, in whichever way it has."""
    headers = error.headers
    if (milliseconds := _seconds(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    if (seconds := _seconds(headers.get("retry-after", ""))) is not None:
        return seconds
    if found := re.search(
        r'(?:"retryDelay": "|(?:try again|retry) in )((?:[\d.]+(?:ms|s|m|h))+)', json.dumps(error.body)
    ):
        return _seconds(found[1])
    spent = [name.replace("remaining", "reset") for name in headers if "remaining" in name and headers[name] == "0"]
    return max(filter(None, (_seconds(headers.get(name, "")) for name in spent)), default=None)


def _seconds(text: str) -> float | None:
    """From "1.5", "6m0s", or a date in HTTP's or ISO's form."""
    text = text.strip()
    if re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text)
    if re.fullmatch(r"(\d+(\.\d+)?(ms|s|m|h))+", text):
        return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(r"([\d.]+)(ms|s|m|h)", text))
    for parse in (parsedate_to_datetime, datetime.fromisoformat):
        try:
            moment = parse(text)
        except ValueError:
            continue
        return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    return None
