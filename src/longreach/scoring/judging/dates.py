"""Find the calendar dates in a text, and compare them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

#: The languages whose names for months and for large numbers are recognised.
LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "pl", "tr", "ru")

#: Year, month and day. A part that the text leaves out is None.
DateParts = tuple[int | None, int | None, int | None]


@dataclass(frozen=True)
class Date:
    """A date with at least a month. A year alone is found as a quantity."""

    text: str
    start: int
    end: int
    #: Two readings where the order of day and month is ambiguous, as in 03/04/2024.
    readings: tuple[DateParts, ...]


def find_dates(text: str) -> Iterator[Date]:
    for match in _pattern().finditer(text):
        parts = {name.rstrip("0123456789"): value for name, value in match.groupdict().items() if value}
        year = int(parts["year"]) if "year" in parts else None
        if "first" in parts:
            first, second = int(parts["first"]), int(parts["second"])
            pairs: list[tuple[int, int | None]] = [(first, second), (second, first)]
            year = year + (2000 if year < 69 else 1900) if year is not None and year < 100 else year
        else:
            month = int(parts["month"]) if "month" in parts else _months().get(parts["name"].lower(), 0)
            pairs = [(month, int(parts["day"]) if "day" in parts else None)]
        readings = tuple((year, m, d) for m, d in dict.fromkeys(pairs) if 1 <= m <= 12 and (d is None or 1 <= d <= 31))
        if readings:
            yield Date(match[0], match.start(), match.end(), readings)


def same_date(gold: tuple[DateParts, ...], given: tuple[DateParts, ...]) -> bool | None:
    """Compare the readings of two dates. None means that the given date is less precise, or ambiguous."""
    if gold == given:
        return True
    outcomes = {_same_parts(wanted, found) for wanted in gold for found in given}
    return outcomes.pop() if len(outcomes) == 1 else None


def _same_parts(gold: DateParts, given: DateParts) -> bool | None:
    pairs = [(wanted, found) for wanted, found in zip(gold, given, strict=True) if wanted is not None]
    if any(found is not None and found != wanted for wanted, found in pairs):
        return False
    return None if any(found is None for _, found in pairs) else True


@cache
def _months() -> dict[str, int]:
    """Map each month's name to its number: in full for every language, and abbreviated for English."""
    from babel.dates import get_month_names

    tables = [get_month_names("wide", "format", language) for language in LANGUAGES]
    tables += [get_month_names("wide", "stand-alone", language) for language in LANGUAGES]
    tables += [get_month_names("abbreviated", "format", language) for language in ("en", "en_GB")]
    return {name.lower(): number for table in tables for number, name in table.items()}


@cache
def _pattern() -> re.Pattern[str]:
    name = "|".join(sorted(_months(), key=len, reverse=True))
    suffix, end = r"(?:st|nd|rd|th|er|º)?", r"(?![0-9]|[.,][0-9])"
    forms = (
        r"(?P<year1>\d{4})(?P<mark1>[-/.])(?P<month1>\d\d?)(?P=mark1)(?P<day1>\d\d?)",
        r"(?P<first>\d\d?)(?P<mark2>[-/.])(?P<second>\d\d?)(?P=mark2)(?P<year2>\d{4}|(?<=/)\d\d)",
        r"(?:(?P<year3>\d{4}) ?[年년] ?)?(?P<month3>\d\d?) ?[月월](?: ?(?P<day3>\d\d?) ?[日일号])?",
        rf"(?P<day4>\d\d?){suffix}\.?(?:[ -]| of | de )(?P<name4>{name})\b"
        r"(?:\.?(?: ?, ?|[ -]| de )(?P<year4>\d{4}))?",
        rf"\b(?P<name5>{name})\.? (?:the )?(?P<day5>\d\d?){suffix}(?:(?: ?, ?| )(?P<year5>\d{{4}}))?",
        rf"\b(?P<name6>{name})\.?(?: ?, ?| | of | de )(?P<year6>\d{{4}})",
    )
    return re.compile(rf"(?<![0-9A-Za-z])(?<![0-9][.,])(?:{'|'.join(forms)}){end}", re.IGNORECASE)
