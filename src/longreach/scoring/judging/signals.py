"""The signals from which the local judge decides: what the entailment model found, and how the words compare."""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from longreach.core.calls import Entailment, Steps, entail
from longreach.scoring.judging.mentions import ReplyTerms
from longreach.scoring.judging.quantities import Quantity
from longreach.scoring.judging.rules import prepared
from longreach.scoring.judging.terms import Term, find_phrase, find_terms, same_term
from longreach.scoring.judging.values import same_value
from longreach.scoring.plain_text import sentences

#: Of many golds, only those that share the most words with the reply are put to the model.
_GOLDS_READ = 3
#: Two words that share so much are taken for two spellings or forms of one.
_ALIKE = 0.8
_FUNCTION_WORD = re.compile(
    r"is|are|was|were|be|been|has|have|had|do|does|did|it|its|he|she|they|his|her|their|this|that|in|on|at|by|for"
    r"|from|to|with|as|or|because|answer"
)
_BETWEEN_ITEMS = re.compile(r"[;|\n]|,(?!\d{3})| / |\bor\b")
_OR = re.compile(r"\bor\b")
_FULL_STOP = re.compile(r"(?<=\w{3})[.!?]\s")
#: An item of a list has at most so many terms.
_LONGEST_ITEM = 5


class Signals(NamedTuple):
    #: The log odds, against neither, that the reply entails the gold and that it contradicts the gold.
    entailment: float
    contradiction: float
    #: For a reply that says no more than the gold, the probability that the gold entails it.
    implied: float
    #: The share of the gold's terms that the reply has. Terms of the question count on neither side.
    recall: float
    #: The share of the excerpt's terms that a gold has.
    precision: float
    #: 1 where the reply has the gold word for word, and the question has not.
    stated: float
    #: 1 where the reply denies, hedges or takes back the gold wherever it has it word for word.
    doubted: float
    #: 1 where the reply lacks a number or a date of the gold, and gives another.
    other_value: float
    #: 1 where the reply has a part of the gold's name, joined to another name.
    other_name: float
    #: 1 where the gold is a name, and the reply has its last word, joined to no other name.
    surname: float


def read_signals(question: str, golds: Sequence[str], reply: str) -> Steps[list[Signals] | str]:
    """Return the signals of a reply against each of the golds that are most like it, or why there are none."""
    reading = ReplyTerms(prepared(question), prepared(reply))
    accepted = _terms_of(golds)
    comparisons = [_GoldComparison(gold, reply, reading, accepted) for gold in golds]
    nearest = sorted(comparisons, key=lambda comparison: -comparison.recall)[:_GOLDS_READ]
    asked = question.strip().rstrip("?")
    opening = f"Question: {asked[:1].upper()}{asked[1:]}? Answer:"
    found = yield from entail([(f"{opening} {each.excerpt}", f"The answer is {each.gold}.") for each in nearest])
    if isinstance(found, str):
        return found
    signals = []
    for each, entailment in zip(nearest, found, strict=True):
        implied = 0.0
        if each.is_terse:
            converse = yield from entail([(f"{opening} {each.gold}", f"The answer is {each.excerpt}")])
            if isinstance(converse, str):
                return converse
            implied = converse[0].entailed
        signals.append(each.signals(entailment, implied))
    return signals


def lists_candidates(question: str, golds: Sequence[str], reply: str) -> bool:
    """Tell whether a reply opens with a list of a gold and two or more other items: a bare list, or one with "or".

    The entailment model takes such a list to entail each of its items.
    """
    reading = ReplyTerms(prepared(question), _FULL_STOP.split(prepared(reply))[0])
    accepted = _terms_of(golds)
    items = [terms for item in _BETWEEN_ITEMS.split(reading.text) if (terms := _telling(find_terms(item), reading))]
    others = [item for item in items if not any(_is_among(term, accepted) for term in item)]
    short = [item for item in others if len(item) <= _LONGEST_ITEM]
    # The first item may follow the words that open the sentence.
    as_item = any(all(_is_among(term, accepted) for term in item) for item in [*items, *(i[-1:] for i in items[:1])])
    offered = _OR.search(reading.text) and not any(map(_OR.search, golds))
    bare = sum(reading.is_asked(term) and not _is_function_word(term) for term in reading.terms) <= 1
    return as_item and len(short) >= 2 and bool(offered or bare) and not reading.ends_in_country()


class _GoldComparison:
    """One gold's terms beside a reply's. `accepted` are the terms of all the golds."""

    def __init__(self, gold: str, reply: str, reading: ReplyTerms, accepted: Sequence[Term]) -> None:
        self.gold = gold.strip().removesuffix(".")
        self._reading = reading
        self._terms = _terms_of([gold])
        self._wanted = _telling(self._terms, reading) or self._terms
        self._missing = [term for term in self._wanted if not _is_among(term, reading.terms)]
        self.recall = 1 - len(self._missing) / len(self._wanted) if self._wanted else 0.0
        self.excerpt = self._excerpt(reply)
        self._given = _telling(_terms_of([self.excerpt]), reading)
        self._others = [term for term in self._given if not _is_among(term, accepted)]
        self.is_terse = 0 < len(self._given) <= len(self._wanted) + 1

    def signals(self, found: Entailment, implied: float) -> Signals:
        places = list(find_phrase(self._terms, self._reading.terms))
        in_question = any(find_phrase(self._terms, self._reading.question_terms))
        return Signals(
            entailment=math.log(found.entailed / found.neutral),
            contradiction=math.log(found.contradicted / found.neutral),
            implied=implied,
            recall=self.recall,
            precision=1 - len(self._others) / len(self._given) if self._given else 0.0,
            stated=float(bool(places) and not in_question),
            doubted=float(bool(places) and all(map(self._reading.is_doubted, places))),
            other_value=float(any(t.value for t in self._missing) and any(t.value for t in self._others)),
            other_name=float(self._has_other_name()),
            surname=float(self._has_surname() and not self._has_other_name()),
        )

    def _excerpt(self, reply: str) -> str:
        """Return the first sentence, the one most like the question, and each that adds a term of the gold.

        So a reply that goes on about other things gets the verdict that it would get without them.
        """
        parts = sentences(reply)
        terms = [_terms_of([part]) for part in parts]
        asked = [{t.word for t in each if self._reading.is_asked(t) and not _is_function_word(t)} for each in terms]
        kept = {0, max(range(len(parts)), key=lambda number: len(asked[number]), default=0)}
        for wanted in self._wanted:
            kept.add(next((number for number, each in enumerate(terms) if _is_among(wanted, each)), 0))
        return " ".join(part for number, part in enumerate(parts) if number in kept)

    def _has_surname(self) -> bool:
        is_name = len(self._terms) > 1 and all(term.capitalised for term in self._terms)
        return is_name and bool(self._missing) and any(same_term(self._terms[-1], term) for term in self._given)

    def _has_other_name(self) -> bool:
        if not any(term.capitalised for term in self._missing):
            return False
        return any(
            first.capitalised
            and second.capitalised
            and first.end + 1 == second.start
            and (first in self._others or second in self._others)
            and (_is_among(first, self._wanted) or _is_among(second, self._wanted))
            for first, second in pairwise(self._given)
        )


def _terms_of(texts: Sequence[str]) -> list[Term]:
    return [term for text in texts for term in find_terms(prepared(text))]


def _telling(terms: Sequence[Term], reading: ReplyTerms) -> list[Term]:
    """Return the terms that can make an answer: those that are neither the question's nor function words."""
    return [term for term in terms if not reading.is_asked(term) and not _is_function_word(term)]


def _is_function_word(term: Term) -> bool:
    return _FUNCTION_WORD.fullmatch(term.word) is not None


def _is_among(term: Term, terms: Sequence[Term]) -> bool:
    return any(_is_alike(term, other) for other in terms)


def _is_alike(one: Term, other: Term) -> bool:
    if same_term(one, other):
        return True
    if one.value and other.value:
        # A date may be given more or less fully. An amount must be the same.
        amounts = isinstance(one.value, Quantity) and isinstance(other.value, Quantity)
        shared = set(re.findall(r"\d+", one.word)) & set(re.findall(r"\d+", other.word))
        return not amounts and bool(shared) and same_value(one.value, other.value) is not False
    if one.value or other.value or one.word[:2] != other.word[:2] or min(len(one.word), len(other.word)) < 4:
        return False
    return SequenceMatcher(None, one.word, other.word).ratio() >= _ALIKE
