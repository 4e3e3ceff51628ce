"""Reading answers to the distance task: removing the question's own words, and finding the pair that was chosen."""

import re
from collections.abc import Sequence

from longreach.languages.language import cues
from longreach.scoring.words import canonical, contains, normalize, words
from longreach.tasks.distance.relations import ORDINALS

_ROLE = "(?:name|description|effect|cause|child|parent)"
_NUMBERED = rf"the (?:{'|'.join(ORDINALS)}) (?:person|event)"
_IS = "(?:is|was|became)(?: known as| named| called| that)?"
_ARTICLE = re.compile(rf"\A(?:{cues('article')}) ")
_DOUBT = re.compile(rf"{cues('denies')}|{cues('either')}|\b(?:not|or|maybe)\b|n't", re.IGNORECASE)
_SMALL_WORDS = frozenset(words("a an the of who is was to in and person event child effect s") + list(ORDINALS))


def bare(answer: str, given: str) -> str:
    """Return the normalised Y of "X's child is Y" or "Y is the child of X", where X is `given` in the question."""
    text = normalize(answer)
    subject = rf"(?:(?:the )?{_ROLE} of )*(?:(?:(?:the|an?) )?{re.escape(canonical(given))}|{_NUMBERED})(?: s {_ROLE})*"
    lead = rf"(?:(?:{subject}|(?:the|his|her|their|its) {_ROLE}) {_IS} )+"
    match = re.fullmatch(rf"{lead}(.+)", text) or re.fullmatch(rf"(.+?) {_IS} {subject}", text)
    # "The first person, Ada Lane" names her; "the first person who flew" is a description.
    return re.sub(rf"^{_NUMBERED} (?!who |to |s )", "", match[1] if match else text)


def chosen(answer: str, candidates: Sequence[str], given: str) -> list[int]:
    """Return the indices of the candidates that the answer names, judged by each candidate's distinctive words.

    The answer must have half of those words, or consist mostly of them: "the diver" names "the diver who…".
    """
    if exact := [n for n, candidate in enumerate(candidates) if canonical(candidate) == canonical(answer)]:
        return exact
    common = _SMALL_WORDS.union(words(given))
    said = set(words(answer)) - common
    each = [set(words(candidate)) - common for candidate in candidates]
    named = []
    for n, candidate in enumerate(candidates):
        telling = each[n].difference(*each[:n], *each[n + 1 :])
        shared = len(telling & said)
        if 2 * shared >= len(telling) > 0 or 2 * shared > len(said) or contains(answer, candidate):
            named.append(n)
    return named


def named_whole(answer: str, candidates: Sequence[str]) -> list[int]:
    """List the candidates that stand whole in an answer of any language, with or without an article or a particle."""
    text, stems = f" {normalize(answer)}", [_ARTICLE.sub("", normalize(candidate)) for candidate in candidates]
    found = [n for n, stem in enumerate(stems) if re.search(rf"(?<![a-z]){re.escape(stem)}(?![a-z0-9])", text)]
    return [n for n in found if not any(stems[n] != stems[other] and stems[n] in stems[other] for other in found)]


def asserts(answer: str, phrases: Sequence[str]) -> bool:
    """Tell whether the words around these phrases neither deny them nor offer an alternative."""
    for phrase in phrases:
        answer = answer.replace(phrase, " ")
    return not _DOUBT.search(answer)


def comes_from(answer: str, filler: str, evidence: str) -> bool:
    """Return whether all the answer's distinctive words occur in the filler, in any order, since it may be shuffled."""
    own = _SMALL_WORDS.union(words(evidence))
    telling = [word for word in words(answer) if word not in own]
    lowered = filler.casefold()
    return bool(telling) and all(
        re.search(rf"{re.escape(word)}\b(?<!\w{re.escape(word)})" if word.isascii() else re.escape(word), lowered)
        for word in telling
    )
