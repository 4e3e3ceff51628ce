"""Strategies as users name them: with options, sweeps, or a function of their own."""

import math
import re
from collections.abc import Iterable
from itertools import product

from longreach.core.errors import InputError
from longreach.core.validation import validate
from longreach.strategies.base import Strategy, strategies

#: A user's own compactor: its file, its function, and any options.
OWN_FUNCTION = re.compile(r"(.+\.py):([A-Za-z_]\w*)((?::.*)?)")
_MOST_SWEPT = 1_000


def swept(texts: Iterable[str]) -> tuple[str, ...]:
    """Expand commas: `retrieve:4,8` is two strategies, and so is `edges,quote`."""
    names: list[str] = []
    for text in texts:
        groups: list[str] = []
        for piece in text.split(","):
            starts_another = not groups or ":" not in groups[-1] or piece.strip().partition(":")[0] in strategies
            groups.append(piece.strip() if starts_another else f"{groups.pop()},{piece.strip()}")
        for name, *options in (group.split(":") for group in groups):
            choices = [
                [key + equals + one for one in values.split(",")] for key, equals, values in map(_parted, options)
            ]
            if math.prod(map(len, choices)) > _MOST_SWEPT:
                raise InputError(f"{name} is swept over more than {_MOST_SWEPT:,} combinations; give fewer values.")
            names += (":".join([name, *chosen]) for chosen in product(*choices))
    return tuple(names)


def _parted(option: str) -> tuple[str, str, str]:
    return option.partition("=") if "=" in option else ("", "", option)


def make_strategy(text: str) -> Strategy:
    if "," in text:
        raise InputError(f"{text!r} names several strategies, and only one can be used here.")
    name, *options = text.split(":")
    values: dict[str, str] = {}
    cls: type[Strategy]
    if own := OWN_FUNCTION.fullmatch(text):
        from longreach.strategies.own_compactor import OwnCompactor

        cls, options, values = OwnCompactor, own[3].split(":")[1:], {"file": own[1], "function": own[2]}
    else:
        cls = strategies.get(name)
    for number, option in enumerate(options):
        key, equals, value = option.partition("=")
        if not equals and (number or not cls.model_fields):
            names = ", ".join(cls.model_fields) or "none"
            raise InputError(f"Bad strategy {text!r}: write an option as :NAME=VALUE. Options of {name}: {names}.")
        values[key.replace("-", "_") if equals else next(iter(cls.model_fields))] = value if equals else key
    return validate(cls, values, f"{name} option")


def compactor_of(strategy: str) -> str:
    """Return the name of the function that a strategy runs, or nothing where the strategy is built in."""
    own = OWN_FUNCTION.fullmatch(strategy)
    return f"{own[1]}:{own[2]}" if own else ""
