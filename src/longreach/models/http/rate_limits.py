"""Reads what services say about an account's rate limits, in headers and in errors."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from longreach.models.base import Allowance

_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_RATE_HEADERS: tuple[tuple[Literal["requests", "tokens"], str], ...] = (
    ("requests", "x-ratelimit-{}-requests"),
    ("tokens", "x-ratelimit-{}-tokens"),
    ("requests", "anthropic-ratelimit-requests-{}"),
    ("tokens", "anthropic-ratelimit-input-tokens-{}"),
)


def read_allowances(headers: Mapping[str, str]) -> list[Allowance]:
    """Read the minute's limits, and what is left of them, from a response's headers."""
    told = {name.lower(): value for name, value in headers.items() if "limit" in name.lower()}
    found = []
    for unit, name in _RATE_HEADERS if told else ():
        limit, left = told.get(name.format("limit"), ""), told.get(name.format("remaining"), "")
        if re.fullmatch(r"[1-9][0-9]{0,14} [0-9]{1,15}", f"{limit} {left}"):
            found.append(Allowance(unit, int(limit), int(left)))
    return found


def broken_quotas(body: Any) -> dict[str, int | None]:
    """List the quotas that one of Google's errors names, each with its size where the error gives it."""
    try:
        violations = [found for detail in body["error"]["details"] for found in detail.get("violations", ())]
        sizes = {str(found["quotaId"]): str(found.get("quotaValue")) for found in violations if "quotaId" in found}
    except (LookupError, TypeError, AttributeError):
        return {}
    return {name: int(size) if size.isdecimal() else None for name, size in sizes.items()}


def tokens_a_minute(headers: Mapping[str, str], body: Any, message: str) -> int | None:
    """Find the most prompt tokens that the account may send in a minute, where a 429 tells it."""
    limits = [size for name, size in broken_quotas(body).items() if re.search(r"Token.*PerMinute", name)]
    limits += [allowance.limit for allowance in read_allowances(headers) if allowance.unit == "tokens"]
    for pattern in (r"(\d[\d,]{0,14}) input tokens per minute", r"input_token_count, limit: (\d{1,15})"):
        limits += [int(number.replace(",", "")) for number in re.findall(pattern, message)]
    return min(filter(None, limits), default=None)


def asked_wait(headers: Mapping[str, str], body: Any) -> float | None:
    """Find the seconds that a service asks to wait, in its lower-case headers or in its error's body."""
    if (milliseconds := _seconds(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    if (seconds := _seconds(headers.get("retry-after", ""))) is not None:
        return seconds
    if found := re.search(r'(?:"retryDelay": "|(?:try again|retry) in )((?:[\d.]+(?:ms|s|m|h))+)', json.dumps(body)):
        return _seconds(found[1])
    spent = [name.replace("remaining", "reset") for name in headers if "remaining" in name and headers[name] == "0"]
    return max(filter(None, (_seconds(headers.get(name, "")) for name in spent)), default=None)


def _seconds(text: str) -> float | None:
    """Read a wait from "1.5", "6m0s", or a date in HTTP's or ISO's form."""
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
