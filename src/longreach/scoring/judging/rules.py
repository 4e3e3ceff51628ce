"""The first step of the default judge: the verdicts that need no model."""

import re
import unicodedata
from collections.abc import Sequence

from longreach.languages.language import cues
from longreach.scoring.first_answer import own_words
from longreach.scoring.json_and_tables import flattened
from longreach.scoring.judging.judge_verdicts import Verdict
from longreach.scoring.judging.mentions import ReplyTerms
from longreach.scoring.judging.people import other_person
from longreach.scoring.judging.terms import Term, find_phrase, find_terms, same_term
from longreach.scoring.judging.value_rules import gold_value, judge_value
from longreach.scoring.judging.values import same_value
from longreach.scoring.number_words import spelled_as_digits
from longreach.scoring.refusal import declines
from longreach.scoring.short_answer import after_label

# A longer reply is left to a model: it may be a copy of the text, which holds every answer.
_LONGEST = 1_500
YES = f"yes|true|sì|sim|{cues('yes')}"
NO = f"no|false|não|nee|{cues('no')}"
_YES_OR_NO = re.compile(rf"\W{{0,3}}(?:({YES})|{NO})(?=[\"”']?(?:\s*\Z|[.,;:!。，、،।\n]| ?[-–—] | ?[—(]))", re.I)
_NEGATIVE_GOLD = re.compile(
    r"\b(?:no|not|none|nothing|nobody|never|unknown|unclear|n/a|tba|tbd|false)\b|n't|^\W?0\W?$", re.I
)
_GOES_ON = re.compile(
    r"\b(?:but|however|although|though)\b(?![^.]{0,30}(?:\bno\b|\bnot\b|n't))"
    r"|\b(?:likely|probably|perhaps|suggests?|impl(?:y|ies)|guess|believe|typically|generally|aber|jedoch|mais|pero|но)\b"
    r"|但|ですが|ませんが|지만",
    re.IGNORECASE,
)
_APOLOGY = re.compile(
    r"(?:(?:(?:I'm|I am|I) )?(?:sorry|apologi[sz]e|unfortunately|afraid)(?: for [^,.]{1,40})?[,.]?(?: but)?\s*)+", re.I
)
_SOURCE_PHRASE = re.compile(r"\A(?:based on|according to|from|in|as an?|as of|after|upon)\b[^,]{1,120}, ", re.I)
_COMMON = re.compile(r"[a-z]{1,3}|[Tt]h(?:ere|ey|eir|at|is)|with|from|have|were|been|about|It|[Yy]es")


def decide_by_rules(question: str, golds: Sequence[str], reply: str) -> Verdict | None:
    """Give the verdict that the rules are sure of, or None where a model should decide."""
    whole = own_words(reply)
    if not whole:
        return Verdict(0, "the reply is empty")
    if any(whole.rstrip(".") == gold.strip().rstrip(".") for gold in golds):
        return Verdict(1, "the answer is the gold")
    if len(text := after_label(flattened(whole))) > _LONGEST:
        return None
    reading = ReplyTerms(prepared(question), prepared(text))
    golds = [prepared(gold) for gold in golds]
    accepted = {term.word for gold in golds for term in find_terms(gold)}
    verdicts = [_judge(question, gold, reading, accepted) for gold in golds]
    if right := next((verdict for verdict in verdicts if verdict and verdict.score), None):
        return right
    if all(verdicts):
        return verdicts[0]
    if _opens_with_refusal(reading) and all(_is_missing(gold, reading) for gold in golds):
        return Verdict(0, "the reply declines to answer")
    if other := other_person(golds, reading):
        return Verdict(0, f"the reply names {other}")
    return None


def only_declines(question: str, reply: str) -> bool:
    """Tell whether a reply says that it cannot answer, and offers no name, value or guess besides."""
    reading = ReplyTerms(prepared(question), prepared(after_label(own_words(reply))[:_LONGEST]))
    if len(reply) > _LONGEST or not _opens_with_refusal(reading):
        return False
    names = [name for name in reading.new_names if reading.sentence(name.start, name.end)[0] < name.start]
    values = [term for term in reading.terms if term.value and not reading.is_asked(term)]
    return not values and all(name.text.isupper() and declines(reading.text[: name.end]) for name in names)


def _opens_with_refusal(reading: ReplyTerms) -> bool:
    """Tell whether the first sentence after any apology declines, and no guess follows."""
    start = apology.end() if (apology := _APOLOGY.match(reading.text)) else 0
    opening = reading.text[start : reading.sentence(start, start + 1)[1]]
    # In "Ada did, though no date is given" the answer comes before the refusal.
    clauses = re.split(r"[,;(] ?", _SOURCE_PHRASE.sub("", opening), maxsplit=1)
    if any(opening.partition(";")[2].count(name.text) for name in reading.new_names):
        return False
    return declines(clauses[0]) and not _GOES_ON.search(reading.text, start)


def _is_missing(gold: str, reading: ReplyTerms) -> bool:
    """Tell whether a reply that declines has nothing of this gold, which must not be a denial itself."""
    if declines(gold) or _NEGATIVE_GOLD.search(gold):
        return False
    telling = [t for t in find_terms(gold) if not reading.is_asked(t) and not _COMMON.fullmatch(t.text)]
    given = [term for term in reading.terms if not reading.is_asked(term)]
    return not any(
        same_term(wanted, term) or (wanted.value and term.value and same_value(wanted.value, term.value))
        for wanted in telling
        for term in given
    )


def prepared(text: str) -> str:
    """Write digits for number words and drop the stops of initials. A raised digit stays apart from its base."""
    text = re.sub(r"\[\^?\d{1,2}\^?\]", "", text)  # A citation is no value.
    text = unicodedata.normalize("NFKC", re.sub("(?<=[0-9])([⁰¹²³⁴-⁹]+|[¼-¾⅐-⅞])", r" ^\1", text))
    text = re.sub(r"(?<![\w.])(?:[A-Za-z]\.){2,8}", lambda initials: initials[0].replace(".", ""), text)
    return spelled_as_digits(text.replace("’", "'").replace("−", "-"))


def _judge(question: str, gold: str, reading: ReplyTerms, accepted: set[str]) -> Verdict | None:
    if (wanted := _YES_OR_NO.match(gold)) and (verdict := _judge_yes_or_no(wanted, reading)):
        return verdict
    terms = find_terms(gold)
    if wanted and len(terms) <= 2:
        return None  # "No" is a word of many replies that do not mean it as their answer.
    if value := gold_value(terms):
        return judge_value(question, value, reading)
    # A name's gloss in brackets, as in "World Health Organization (WHO)", need not be given.
    glossed = re.fullmatch(r"([A-Z][^()]+) \([A-Z][^()]*\)\.?", gold)
    return _judge_phrase(terms, reading, accepted) or (
        glossed and _judge_phrase(find_terms(glossed[1]), reading, accepted)
    )


def says_yes(text: str) -> bool | None:
    """Tell whether a text opens with yes or with no. None where it has neither, or takes its word back."""
    if not (given := _YES_OR_NO.match(text)):
        return None
    opposite = rf"(?:[.,;:!?\n]|\b(?:and|or|but|is))\s*(?:{NO if given[1] else YES})(?:[.,;!]|\s*\Z)"
    doubted = rf"{opposite}|\b(?:actually|wait|correction|depends|maybe|and no\b)"
    return None if re.search(doubted, text[given.end() :], re.IGNORECASE) else bool(given[1])


def _judge_yes_or_no(wanted: re.Match[str], reading: ReplyTerms) -> Verdict | None:
    given = _YES_OR_NO.match(reading.text)
    if not given or (given.end() < len(reading.text) - 1 and declines(reading.text)) or says_yes(reading.text) is None:
        return None
    if bool(given[1]) != bool(wanted[1]):
        return Verdict(0, f"the reply says {given[0].strip()!r}")
    # Where the gold goes on to explain, the reply may have to give that part too.
    return None if re.search(r"\w", wanted.string[wanted.end() :]) else Verdict(1, "the reply gives the gold")


def _judge_phrase(gold: Sequence[Term], reading: ReplyTerms, accepted: set[str]) -> Verdict | None:
    if len(gold) > 1 and gold[0].word in ("in", "at", "on", "by", "from"):
        gold = gold[1:]
    place = next(find_phrase(gold, reading.terms), None) or _find_person(gold, reading)
    if place is None:
        return None
    if place.stop - place.start < len(reading.terms):
        if any(find_phrase(gold, reading.question_terms)):
            return None  # The reply may only be repeating the question.
        if reading.has_rival(place, accepted):
            return None
    return None if reading.is_doubted(place) else Verdict(1, "the reply states the gold")


def _find_person(gold: Sequence[Term], reading: ReplyTerms) -> slice | None:
    """Find a name with a middle initial added or left out."""
    terms = reading.terms
    if len(gold) not in (2, 3) or not all(term.capitalised for term in gold):
        return None
    if len(gold) == 3:
        return next(find_phrase([gold[0], gold[2]], terms), None) if len(gold[1].word) == 1 else None
    for start, (first, middle, last) in enumerate(zip(terms, terms[1:], terms[2:], strict=False)):
        if same_term(gold[0], first) and middle.capitalised and len(middle.word) == 1 and same_term(gold[1], last):
            return slice(start, start + 3)
    return None
