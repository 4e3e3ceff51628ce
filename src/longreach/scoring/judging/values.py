"""The values that a text states: quantities and dates. Two values are compared by meaning, not by spelling."""

import re
import unicodedata
from dataclasses import replace
from decimal import Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

from longreach.scoring.judging.dates import Date, DateParts, find_dates, same_date
from longreach.scoring.judging.quantities import ORDINAL, PERCENT, Quantity, find_quantities
from longreach.scoring.words import ascii_digits

if TYPE_CHECKING:
    from pint import UnitRegistry

StatedValue: TypeAlias = Quantity | Date

# A number this close to the gold may be the gold, rounded or converted.
_NEAR = Decimal("0.05")


def find_values(text: str) -> list[StatedValue]:
    """List the quantities and dates that a text writes in digits, in order. Offsets are those of the text."""
    text = ascii_digits(text)
    if not re.search(r"\d", text):
        return []
    if not text.isascii():  # Full-width signs and no-break spaces, one character for one.
        text = re.sub(
            r"[\uff01-\uff5e\uffe0-\uffe6\u00a0\u202f]", lambda m: unicodedata.normalize("NFKC", m[0])[0], text
        )
    dates = list(find_dates(text))
    pieces, at = [], 0
    for date in dates:
        pieces += [text[at : date.start], "|" * len(date.text)]
        at = date.end
    values: list[StatedValue] = [*dates, *find_quantities("".join([*pieces, text[at:]]))]
    return sorted(values, key=lambda value: value.start)


def same_value(gold: StatedValue, given: StatedValue) -> bool | None:
    """Tell whether a value is the gold's, at the gold's rounding. None means that this cannot be told."""
    if isinstance(gold, Quantity) and isinstance(given, Quantity):
        if gold.is_year and given.is_year and not (gold.unit and given.unit):
            decade = "s" in (gold.unit, given.unit)  # The 1990s.
            return None if decade and gold.text[:2] == given.text[:2] else gold.text == given.text
        return _same_quantity(gold, given)
    wanted, found = _as_date(gold), _as_date(given)
    return same_date(wanted, found) if wanted and found else None


def same_kind(gold: StatedValue, given: StatedValue) -> bool:
    """Tell whether a value could be offered in place of the gold: a date for a date, a price for a price."""
    if _as_date(gold) or _as_date(given):
        # Four digits may be a year or a code.
        return bool(_as_date(gold) and _as_date(given)) or all(re.fullmatch(r"\d{4}", v.text) for v in (gold, given))
    assert isinstance(gold, Quantity) and isinstance(given, Quantity)
    if ORDINAL in (gold.unit, given.unit):
        return gold.unit == given.unit
    if gold.currency or gold.unit == PERCENT:
        return not given.unit or given.unit == gold.unit
    if gold.unit and (given.currency or given.unit):
        return _same_word(gold.unit, given.unit) or _converted(given, gold.unit) is not None
    return True


def _as_date(value: StatedValue) -> tuple[DateParts, ...]:
    if isinstance(value, Date):
        return value.readings
    return ((int(value.text), None, None),) if value.is_year else ()


def _same_quantity(gold: Quantity, given: Quantity) -> bool | None:
    if (gold.unit == ORDINAL) != (given.unit == ORDINAL):
        return None
    if gold.currency and given.currency:
        if not (gold.currency.endswith(given.currency) or given.currency.endswith(gold.currency)):
            return False
    elif PERCENT in (gold.unit, given.unit) and gold.unit != given.unit:
        return _same_share(gold, given)
    elif (gold.currency and given.unit) or (gold.unit and given.currency):
        return None
    elif gold.unit and given.unit and not _same_word(gold.unit, given.unit):
        if (converted := _converted(given, gold.unit)) is None:
            return None
        difference = abs(converted - gold.amount)
        exact = difference <= abs(gold.amount) / 10**9
        return True if exact else None if difference <= abs(gold.amount) * _NEAR else False
    same = _same_amount(gold, given)
    if same is False and not (gold.scale and given.scale):
        # Tables state their scale once, so a gold of 1,577 may mean $1,577 million or $1.577 billion.
        unscaled = [(replace(gold, scale=power), given) for power in (3, 6, 9) if given.scale or given.amount >= 10**6]
        unscaled += [(gold, replace(given, scale=power)) for power in (3, 6, 9) if gold.scale]
        if any(_same_amount(*pair) is not False for pair in unscaled):
            return None
    return same


def _same_share(gold: Quantity, given: Quantity) -> bool | None:
    """Compare a percentage with a number that has no percent sign."""
    if gold.currency or given.currency:
        return False
    wanted, found = (replace(q, scale=-2) if q.unit == PERCENT else q for q in (gold, given))
    if (as_fraction := _same_amount(wanted, found)) is not False:
        return as_fraction
    return None if _same_amount(gold, given) is not False else False


def _same_amount(gold: Quantity, given: Quantity) -> bool | None:
    wanted, found = gold.readings[0], given.readings[0].scaleb(given.scale - gold.scale)
    if wanted == found:
        return True
    if abs(wanted - found) < _last_place(wanted) / 2:
        # Neither 5.4 nor 0.4 is plainly meant by a gold of one digit.
        return True if len(wanted.as_tuple().digits) > 1 else None
    if abs(wanted - found) <= min(_last_place(found.normalize()) / 2, abs(wanted) * _NEAR):
        return None  # The reply rounds the gold.
    if abs(wanted - found) <= min(_last_place(wanted.normalize()) / 2, abs(wanted) * _NEAR):
        return None  # A gold of 12,000 may be rounded to thousands.
    others = {reading.scaleb(given.scale - gold.scale) for reading in given.readings}
    return None if others & set(gold.readings) else False


def _last_place(number: Decimal) -> Decimal:
    return Decimal(1).scaleb(int(number.as_tuple().exponent))


def _same_word(first: str, second: str) -> bool:
    """Compare two words but for a plural ending. Case counts in short symbols: mW is not MW."""
    if max(len(first), len(second)) <= 2:
        return first == second
    return first.lower().removesuffix("s") == second.lower().removesuffix("s")


def _converted(quantity: Quantity, unit: str) -> Decimal | None:
    """Express a quantity in another unit. None means that a word is no unit, or that the dimensions differ."""
    source, target = _unit(quantity.unit), _unit(unit)
    if source is None or target is None or source.dimensionality != target.dimensionality:
        return None
    return Decimal(str(_registry().Quantity(float(quantity.amount), source).to(target).magnitude))


@lru_cache(4096)
def _unit(word: str) -> Any:
    from pint import PintError

    name = re.sub(r"^sq\.? ", "square ", word.lower() if len(word) > 3 else word).replace("° ", "°")
    if not re.fullmatch(r"(?:square |cubic )?[A-Za-z°µμ]+(?:/[A-Za-z]+)?", name):
        return None
    try:
        return _registry().parse_units(name)
    except (PintError, ValueError):
        return None


@cache
def _registry() -> "UnitRegistry[Any]":
    """Pint takes half a second to load, so only a comparison of two different units loads it."""
    from pint import UnitRegistry

    return UnitRegistry()
