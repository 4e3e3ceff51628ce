"""Tell a reply that asserts the gold from one that only mentions it: denied, hedged, or among other candidates."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property

import regex

from longreach.languages.language import cues
from longreach.scoring.judging.terms import Term, find_terms
from longreach.scoring.plain_text import sentence_ends
from longreach.scoring.refusal import declines
from longreach.tokens.cuts import UNSPACED

_DENIES = re.compile(
    r"\b(?:not|no(?!\.? ?\d)|never|neither|nor|none|cannot|without|except|unlike|instead|rather than|other than|wrong"
    r"|incorrect|false|mistaken\w*|formerly|previously|replac\w+|reject\w+|denie[ds]|if(?! you)|unless|whether"
    r"|(?:anything|anyone|all) but|used to"
    rf"|não|niet|geen|inte|ikke|ei|nie|nem|değil|bukan|tidak|không|δεν|לא)\b|n't\b|छैन|होइन|ไม่|{cues('denies')}",
    re.IGNORECASE,
)
_HEDGES = re.compile(
    r"\b(?:either|maybe|perhaps|possibly|(?:might|could|may) (?:also )?(?:be|have)|candidates?|options)\b"
    rf"|[?？؟](?![\"”])|หรือ|{cues('either')}",
    re.IGNORECASE,
)
_TAKES_BACK = re.compile(
    r"\b(?:actually|correction|wait|I meant?|in fact|on second thought|scratch that|alternatively|final answer"
    r"|(?:that|this|which)(?: is|'s| was) (?:wrong|incorrect|false|not))\b"
    r"|(?:^|[.!?,;—] ?)(?:no[,.]|sorry|(?:or )?(?:maybe|perhaps)\b)|(?:^|[.!?—] ?)or\b",
    re.IGNORECASE | re.MULTILINE,
)
_NEXT_CLAUSE = re.compile(r"[,(] ?(?:(?:and )?not|while|whereas|which|who)\b")
_CONTRAST = re.compile(r"\b(?:but|however)\b", re.IGNORECASE)
# A phrase such as "In Lisbon, " opens a sentence, and is not the first item of a list.
_LEAD_IN = re.compile(r"(?:In|On|At|As|For|From|After|During|According to|Based on) [^,;]{1,120}, (?:the )?")
_OR_AFTER = re.compile(r"""["'”’)]?,? ?\(?(?:or\b|o\b|/|vs\b|versus\b)""", re.IGNORECASE)
_OR_BEFORE = re.compile(
    r"""(?:\bor,?(?: else| rather| even| also| \w+ly)?,?|/|\bvs\.?|\bversus|\balternatively,?|\botherwise,?)"""
    r""" ?(?:the |an? )?["'“‘(]?\Z""",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(
    r"""["'”’)」]? ?(?:[,;、，；|·]\s?(?:and |& )?|(?:and|&|und|et|y|и) |\.?\s*\n\W{0,4})(?:the )?["'“‘「]?"""
)
_ASIDE = re.compile(r"\b(?:after|before|following|when|which|(?:up|down) from|compared|out of)\b")
_RELATIVE = re.compile(
    r"'s (?:(?:grand)?(?:father|mother|son|daughter)|brother|sister|wife|husband|uncle|aunt|cousin|friend|assistant"
    r"|deputy|successor|predecessor|boss|manager|lawyer|partner|rival|subsidiary|parent)\b|,? (?:Jr|Sr|II|III)\b"
)
_SETS_AGAINST = re.compile(r"\b(?:but|now|as well as|from(?: [A-Z]\w+){1,3} to [A-Z]\w+)\b")
_ROW_START = re.compile(r"(?:\A|\n)[-*•\d.) ]{0,4}\Z")
# Where this share of a reply's own words are names, the reply is a list however it is punctuated.
_MOSTLY = 0.75
_CHANGED = re.compile(r"\b(?:bec[ao]me|changed?|now|(?:raised|cut|reduced|increased|extended|amended) to)\b")
_JOINERS = frozenset(("und", "et", "y", "и", "和", "与", "與", "及", "と", "や", "か", "및", "그리고"))
_UNSPACED = regex.compile(rf"[{UNSPACED}]")
# Kana and these Chinese words end a name, in text that has no spaces to do so.
_ENDS_NAME = regex.compile(r"[\p{Hiragana}是在为為于於了的由叫到从從自]")
# So many characters of a script without spaces are seldom a part of another name.
_LONG_NAME = 4
_TITLES = frozenset(
    "mr mrs ms miss dr prof professor sir dame lord lady president general king queen saint st captain".split()  # noqa: SIM905
)
# Words that open a sentence with a capital and are no name.
_OPENERS = re.compile(
    r"(?:i|it|its|he|she|they|we|you|his|her|their|this|that|these|those|there|here|in|on|at|as|by|for|from|to|with"
    r"|after|before|during|since|when|while|what|who|where|which|how|according|based|answer|yes|sure|well|so|but"
    r"|however|although|therefore|thus|sorry|unfortunately|please|could|can|if|no|not|nothing|none|without|some|most"
    r"|many|all|both|each|is|der|die|das|es|er|sie|el|la|le|il|\w+ly)"
)


@cache
def _country_after() -> re.Pattern[str]:
    from babel import Locale

    countries = "|".join(map(re.escape, (*Locale("en").territories.values(), "USA", "UK", "England", "Scotland")))
    return re.compile(rf", (?:[A-Z][\w ]{{1,20}}, )?(?:the )?(?:{countries})(?![a-z]|,? (?:and |or )?[A-Z])")


class ReplyTerms:
    """A reply's text as terms and sentences, beside the terms of its question."""

    def __init__(self, question: str, text: str) -> None:
        self.text, self.terms = text, find_terms(text)
        self._question = re.sub("['’]", "", question.lower())
        self.question_terms = find_terms(question)
        self._asked = {term.word.removesuffix("s") for term in self.question_terms}
        self._ends = sentence_ends(text)

    @property
    def asks_who(self) -> bool:
        return re.search(r"\bwhom?\b", self._question) is not None

    def is_asked(self, term: Term) -> bool:
        return term.word.removesuffix("s") in self._asked

    def sentence(self, start: int, end: int) -> tuple[int, int]:
        """Return the offsets of the sentences that a stretch of the text touches."""
        first = max((at for at in self._ends if at <= start), default=0)
        return first, min((at for at in self._ends if at >= end), default=len(self.text))

    @cached_property
    def new_names(self) -> list[Term]:
        """The capitalised words that the question does not have."""
        capitals = (term for term in self.terms if term.capitalised and not self.is_asked(term))
        return [term for term in capitals if not _OPENERS.fullmatch(term.word) and term.word not in _TITLES]

    def ends_in_country(self) -> bool:
        """Tell whether the reply ends as an address does, in the only country that it names."""
        countries = list(_country_after().finditer(f", {self.text}"))
        return len(countries) == 1 and f", {self.text}".rstrip(".").endswith(countries[0][0])

    def is_doubted(self, place: slice) -> bool:
        """Tell whether the reply denies, hedges or takes back the terms at this place."""
        start, end = self.terms[place.start].start, self.terms[place.stop - 1].end
        first, last = self.sentence(start, end)
        before, after = self.text[first:start], self.text[end:last]
        # In "Lisbon, not Porto" the denial belongs to the other name.
        denials = _DENIES.finditer(f"{before} {_NEXT_CLAUSE.split(after)[0]}")
        return bool(
            any(not self._quotes_question(denial) for denial in denials)
            or declines(_CONTRAST.split(self.text[:start])[-1])
            or _HEDGES.search(f"{before} {after}")
            or _OR_BEFORE.search(before[-32:])
            or _OR_AFTER.match(after)
            or _TAKES_BACK.search(self.text, end)
        )

    def has_rival(self, place: slice, accepted: Collection[str]) -> bool:
        """Tell whether the reply offers another name or item beside this phrase. `accepted` are the golds' words."""
        phrase = self.terms[place]
        if not phrase[0].capitalised and place.start > 0 and self._is_counted(place.start):
            return True
        if any(self._continues(term, neighbour, len(phrase)) for term, neighbour in self._neighbours(place)):
            return True
        if self._is_listed(place, accepted):
            return True
        start, end = phrase[0].start, phrase[-1].end
        rivals = [name for name in self.new_names if name.word not in accepted] if phrase[0].capitalised else []
        fit = self._fit(start, end)
        rivals = [name for name in rivals if not start <= name.start < end]
        if any(self._fit(name.start, name.end) > fit for name in rivals):
            return True
        return bool(_RELATIVE.match(self.text, end)) or self._is_among_names(place, rivals)

    def competes(self, rival: Term, term: Term) -> bool:
        """Tell whether another value of the same kind may be the reply's answer in place of this term."""
        first, last = self.sentence(rival.start, rival.end)
        if first <= term.start < last:
            return not _ASIDE.search(self.text, term.end, rival.start) or bool(
                _CHANGED.search(self.text, term.end, last)
            )
        if sum(first <= other.start < last for other in self.terms) <= 3:
            return True  # An item of a list.
        lead = self._fit(term.start, term.end) - self._fit(rival.start, rival.end)
        return lead < 0 or (lead == 0 and rival.start < term.start)

    def _is_counted(self, place: int) -> bool:
        """Tell whether a number stands directly before a word, so that "5 years" does not pass for "a year"."""
        number, word = self.terms[place - 1 : place + 1]
        return number.value is not None and not self.is_asked(number) and self._gap(number, word) in (" ", "-")

    def _is_among_names(self, place: slice, names: Sequence[Term]) -> bool:
        """Tell whether other names are offered like this one: in a reply made of names, or before it as the subject."""
        phrase = self.terms[place]
        others = [term for term in self.terms if term not in phrase and not term.value]
        if len(names) >= 2 and len(names) >= _MOSTLY * len(others):
            return True
        first, last = self.sentence(phrase[0].start, phrase[-1].end)
        beside = [name for name in names if first <= name.start < last]
        # "Bo Chen signed for Ada Lane" is about Bo Chen.
        if beside and (beside[0].start == first or _SETS_AGAINST.search(self.text, first, last)):
            return True
        rows = [term for term in (phrase[0], *names) if _ROW_START.search(self.text[: term.start][-8:])]
        return len(rows) > 1 and rows[0] == phrase[0]

    def _quotes_question(self, denial: re.Match[str]) -> bool:
        """Tell whether a denial, with the words around it, is repeated from the question."""
        before, after = denial.string[: denial.start()], denial.string[denial.end() :]
        quoted = re.split(r"\W", before)[-1] + denial[0] + "".join(re.findall(r"\A \w+", after))
        return quoted.lower().replace("'", "") in self._question

    def _fit(self, start: int, end: int) -> int:
        """Count the question's words in the sentence around a stretch: the sentence that answers repeats the most."""
        first, last = self.sentence(start, end)
        return len({term.word for term in self.terms if first <= term.start < last and self.is_asked(term)})

    def _neighbours(self, place: slice) -> Iterator[tuple[Term, Term]]:
        """Yield each end of the phrase with the term next to it."""
        if place.start > 0:
            yield self.terms[place.start], self.terms[place.start - 1]
        if place.stop < len(self.terms):
            yield self.terms[place.stop - 1], self.terms[place.stop]

    def _gap(self, one: Term, other: Term) -> str:
        return self.text[min(one.end, other.end) : max(one.start, other.start)]

    def _continues(self, term: Term, neighbour: Term, length: int) -> bool:
        """Tell whether a neighbour may make the phrase part of a longer name, as New does for York."""
        gap = self._gap(term, neighbour)
        if not gap and _UNSPACED.match(term.text) and _UNSPACED.match(neighbour.text):
            return length < _LONG_NAME and not _ENDS_NAME.match(neighbour.text)
        if gap == "-":
            return neighbour.word in ("non", "anti", "ex") or neighbour in self.new_names
        if self.asks_who:
            return False  # Diana Rigg is Rigg.
        return gap == " " and term.capitalised and length == 1 and neighbour in self.new_names

    def _is_listed(self, place: slice, accepted: Collection[str]) -> bool:
        # A list of golds is no list of candidates, so the check moves to the ends of that list.
        start, stop = place.start, place.stop
        while start > 0 and self.terms[start - 1].word in accepted:
            start -= 1
        while stop < len(self.terms) and self.terms[stop].word in accepted:
            stop += 1
        place = slice(start, stop)
        for term, neighbour in self._neighbours(place):
            gap = self._gap(term, neighbour)
            if neighbour.word in _JOINERS or "、" in gap:
                return True
            gap = gap if term.capitalised else re.sub(r"\ban? $", "", gap)  # "Ada, a Swedish skier" is no list.
            if not _SEPARATOR.fullmatch(gap) or self.is_asked(neighbour):
                continue
            if neighbour.start > term.start and self._is_address(place):
                continue
            opening = self.text[self.sentence(term.start, term.end)[0] : term.start]
            if neighbour.start < term.start and _LEAD_IN.fullmatch(opening) and len(self.text[term.end :].split()) > 2:
                continue
            if neighbour in self.new_names if term.capitalised else self._is_item(neighbour):
                return True
        return False

    def _is_address(self, place: slice) -> bool:
        """Tell whether the phrase is a place that is followed by its country, as in "Vienna, Austria"."""
        start, end = self.terms[place.start].start, self.terms[place.stop - 1].end
        country = _country_after().match(self.text, end)
        return country is not None and not _country_after().match(f", {self.text[start:end]}")

    def _is_item(self, term: Term) -> bool:
        """Tell whether a term stands in a stretch between separators that is short enough for an item of a list."""
        before = re.split(r"[,;:，；.。\n]|\band\b", self.text[max(0, term.start - 80) : term.start])[-1]
        after = re.split(r"[,;:，；.。\n]|\band\b", self.text[term.start : term.start + 80])[0]
        return len((before + after).split()) <= 3 and not _OPENERS.fullmatch(term.word)
