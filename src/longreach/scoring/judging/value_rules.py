"""The sure verdicts on a reply whose gold is one number or one date."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from longreach.scoring.judging.judge_verdicts import Verdict
from longreach.scoring.judging.mentions import ReplyTerms
from longreach.scoring.judging.quantities import PERCENT, Quantity
from longreach.scoring.judging.terms import Term
from longreach.scoring.judging.values import StatedValue, same_kind, same_value

_LEAD_INS = frozenset(("in", "on", "at", "by", "about", "around", "approximately", "roughly"))
_BOUND = re.compile(
    r"(?:\b(?:than|over|under|above|below|before|after|between|up to|at least|at most|half|twice)|[<>≤≥]) ?\Z", re.I
)
# Fractions, powers, times of day and Han numerals are not parsed, so a reply that has one is never surely wrong.
_UNPARSED = re.compile(
    r"\d ?[/:^×⁄] ?-?\d|\de[-+]?\d|\b(?:half|halves|quarter|dozen|double|once|twice|thirds?)\b"
    r"|[一二三四五六七八九十百千]"
)
_LOSS = re.compile(r"\b(?:loss|lost|de(?:creas|clin|fici)|down|fell|drop|less|lower|below|outflow|reduc|owe)|\(", re.I)
_WORKED = re.compile(r"[=≈]|\b(?:approximately|about|around|roughly)\b")
_IDENTIFIER = re.compile(r"\b(?:version|release|section|clause|article|paragraph|chapter|code|id)\b", re.IGNORECASE)
_PLACE = re.compile(r"(?:§|\b(?:section|clause|article|paragraph|chapter|page|line|table|document)) ?\Z", re.I)
_RATE = re.compile(r" (?:a|an|per|each|every)\b.{0,40}\d")
_SCALE_ASKED = re.compile(r"\bin (?:\S{1,4} )?(thousand|million|billion)s\b", re.IGNORECASE)
_POWERS = {"thousand": 3, "million": 6, "billion": 9}


def gold_value(terms: Sequence[Term]) -> StatedValue | None:
    """Return the value of a gold that says nothing else, such as "about 5 kg"."""
    while len(terms) > 1 and terms[0].word in _LEAD_INS:
        terms = terms[1:]
    value = terms[0].value if terms else None
    unit = value.unit.lower() if isinstance(value, Quantity) else ""
    rest = [term.word for term in terms[1:]]
    return value if not rest or rest == re.findall(r"\w+", unit) else None


def judge_value(question: str, gold: StatedValue, reading: ReplyTerms) -> Verdict | None:
    asked = [term.value for term in reading.question_terms if term.value]
    given = {n: term.value for n, term in enumerate(reading.terms) if term.value}
    if gold_value(reading.terms) is None:  # Values that the reply repeats from the question answer nothing.
        if any(same_value(gold, value) for value in asked):
            return None
        given = {
            n: v for n, v in given.items() if not any(same_value(value, v) and same_value(v, value) for value in asked)
        }
    same = {n: _compare(question, gold, value, reading.text) for n, value in given.items()}
    rivals = [n for n, value in given.items() if not same[n] and same_kind(gold, value)]
    if (place := next((n for n in given if same[n]), None)) is not None:
        return Verdict(1, f"the reply gives {given[place].text}") if _asserted(place, rivals, reading) else None
    unclear = any(same[n] is None and (n in rivals or _same_digits(gold, given[n])) for n in given)
    if unclear or not rivals or _UNPARSED.search(reading.text) or _is_inexact([given[n] for n in rivals], reading):
        return None
    if _may_add_up(gold, [given[n] for n in rivals], reading.text) or _is_beside_the_point(
        gold, given[rivals[0]], reading
    ):
        return None
    return Verdict(0, f"the reply gives {given[rivals[0]].text}, not {gold.text}")


def _may_add_up(gold: StatedValue, rivals: Sequence[StatedValue], reply: str) -> bool:
    """Tell whether the reply gives an amount in parts, as "1 hour 30 minutes", or a rate, as "$100 a month"."""
    if not isinstance(gold, Quantity) or gold.is_year:
        return False
    parts = any(re.fullmatch(r" ?\w+,? (?:and )?", reply[a.end : b.start]) for a, b in pairwise(rivals))
    return parts or any(_RATE.match(reply, value.end) for value in rivals)


def _is_beside_the_point(gold: StatedValue, rival: StatedValue, reading: ReplyTerms) -> bool:
    """Tell whether a number only points to a place in the text, or stands beside a "no" that may mean zero."""
    zero = isinstance(gold, Quantity) and not gold.amount and re.search(r"(?i)\b(?:no|none|nil|free)\b", reading.text)
    return bool(zero or _PLACE.search(reading.text[: rival.start][-12:]))


def _asserted(place: int, rivals: Sequence[int], reading: ReplyTerms) -> bool:
    term = reading.terms[place]
    if _BOUND.search(reading.text[max(0, term.start - 12) : term.start]) or reading.is_doubted(slice(place, place + 1)):
        return False
    if re.match(r"[/:^]\d| \^", reading.text[term.end :]) or re.search(r"(?:\d[/:]|\^)\Z", reading.text[: term.start]):
        return False
    return not any(reading.competes(reading.terms[n], term) for n in rivals)


def _is_inexact(rivals: Sequence[StatedValue], reading: ReplyTerms) -> bool:
    """Tell whether the reply gives a range, a bound or a decade, any of which may hold the gold."""
    return any(
        _BOUND.search(reading.text[max(0, value.start - 12) : value.start])
        or re.match(r"s\b|\+| ?(?:[-–]|to) ?\W?\d", reading.text[value.end : value.end + 8])
        for value in rivals
    )


def _compare(question: str, gold: StatedValue, given: StatedValue, reply: str) -> bool | None:
    """Compare two values in the light of the question and of the words around the reply's value."""
    same = same_value(gold, given)
    if not (isinstance(gold, Quantity) and isinstance(given, Quantity)):
        return same
    if same:
        is_label = _IDENTIFIER.search(question) and not (gold.currency or gold.unit) and "." in gold.text + given.text
        return None if is_label and gold.text != given.text else True
    scale = _SCALE_ASKED.search(question)
    if scale and not gold.scale and same_value(replace(gold, scale=_POWERS[scale[1].lower()]), given):
        return True
    if same is None:
        return None
    opposite = replace(given, readings=tuple(-reading for reading in given.readings))
    if _LOSS.search(f"{question} {reply}") and same_value(gold, opposite) is not False:
        return None  # "A loss of $500" is -$500.
    amount = given.amount / 100 if given.unit == PERCENT != gold.unit else given.amount
    if _WORKED.search(reply) and 0 < abs(gold.amount - amount) <= abs(gold.amount) / 100 and not gold.is_year:
        return None  # A calculation may round on the way.
    return False


def _same_digits(gold: StatedValue, given: StatedValue) -> bool:
    """Tell whether a value of another kind has the gold's digits, as "fifth" has for 5."""
    return isinstance(gold, Quantity) and isinstance(given, Quantity) and gold.readings == given.readings
