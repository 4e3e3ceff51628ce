"""Lengths as users write them: 0, 2k, 32Ki, 1M, 50%."""

import re
from dataclasses import dataclass
from decimal import Decimal

from longreach.core.errors import InputError

MAX_LENGTH = 100_000_000

_UNITS = {"": 1, "k": 1_000, "ki": 1_024, "m": 1_000_000, "mi": 1_024**2, "b": 10**9}
_AMOUNT = re.compile(r"([0-9][0-9_]{0,15}(?:\.[0-9]{1,6})?) ?(.{0,12})")


@dataclass(frozen=True)
class Share:
    """A length given as a share of the room in a model's window."""

    fraction: float


def parse_tokens(text: str | int, what: str = "length") -> int:
    """Parse a token count such as 500, 2k or 32Ki. `what` names the value in error messages."""
    match = _AMOUNT.fullmatch(str(text).strip())
    unit = match[2].lower() if match else ""
    if not match or unit not in _UNITS:
        near = next((u for u in ("Ki", "Mi", "k", "M") if unit.startswith(u.lower())), "k")
        guess = f"did you mean '{match[1]}{near}'? Write" if match else "write"
        raise InputError(f"Bad {what} {str(text)!r}; {guess} tokens as 500, 2k, 32Ki or 1M.")
    tokens = Decimal(match[1].replace("_", "")) * _UNITS[unit]
    if tokens != int(tokens):
        raise InputError(f"Bad {what} {str(text)!r}: it is not a whole number of tokens; did you mean {int(tokens)}?")
    return int(tokens)


def parse_length(text: str | int) -> int | Share:
    """Parse a prompt length: a token count, or a percentage of the model's window."""
    match = _AMOUNT.fullmatch(str(text).strip())
    if match and match[2] == "%":
        percent = float(match[1].replace("_", ""))
        if percent > 100:
            raise InputError(f"Bad length {text!r}: a share of the window is at most 100%.")
        return Share(percent / 100) if percent else 0
    tokens = parse_tokens(text)
    if tokens > MAX_LENGTH:
        raise InputError(f"Bad length {text!r}: the limit is {format_tokens(MAX_LENGTH)} tokens.")
    return tokens


def format_tokens(tokens: int) -> str:
    """Format a token count in its shortest exact form, such as 2k, 32Ki or 7.4M."""
    if tokens > _UNITS["m"] and tokens % 100_000 == 0:
        return f"{tokens / _UNITS['m']:.1f}".removesuffix(".0") + "M"
    for unit in ("M", "Mi", "k", "Ki"):
        if tokens and tokens % _UNITS[unit.lower()] == 0:
            return f"{tokens // _UNITS[unit.lower()]}{unit}"
    return f"{tokens:,}"
