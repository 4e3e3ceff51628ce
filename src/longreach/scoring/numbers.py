"""The one number that a reply gives as the answer to a look-up."""

import re
from dataclasses import dataclass

from longreach.languages.language import cues
from longreach.scoring.first_answer import read_first_item
from longreach.scoring.languages import ANSWER_WORDS, is_english
from longreach.scoring.plain_text import sentences
from longreach.scoring.refusal import declines
from longreach.scoring.words import ascii_digits

_NUMBER = re.compile(
    r"(?<![0-9A-Za-z_.])(?<![A-Za-z]-)(?:(?<![\w-])-)?"
    r"(?>[0-9]{1,3}(?:(?:,[0-9]{2,3}){0,8},[0-9]{3}|(?: [0-9]{3}){1,8})(?![0-9])|[0-9]+)(?:\.[0-9]+)?+(?![A-Za-z_])"
)
_BULLET = re.compile(r"^ ?(?:[-*•|]|[0-9]{1,2}[.)]) (?=\S)", re.MULTILINE)
_ROW = re.compile(r" ?(?!(?:final )?answer)[^.:0-9]{1,40}: [0-9,]{1,20}\.? ?", re.IGNORECASE)
_COUNTED = re.compile(r" (?!is|was|as|its|this)[a-z]{1,20}s\b")
_STATED = re.compile(
    rf"(?:\b(?:is|was|be|are|as|equals|it's|é|è)|[:=：]|คือ|{cues('states')})[ :\"'“„«「(\[]{{0,4}}\Z",
    re.IGNORECASE,
)
_FINAL = re.compile(rf"(?:\banswer|{ANSWER_WORDS})(?: is|\"? ?[:：は是]| would be)[ :\"'“(\[]{{0,4}}\Z", re.I)
_REVISED = re.compile(r"\b(?:actually|correction|wait|i meant?|therefore|thus|hence)\b|^so\b", re.IGNORECASE)
_DENIED = re.compile(r"(?:\bnot|n't|rather than|instead of)(?: be)? \Z", re.IGNORECASE)
_NEGATED = re.compile(cues("denies"), re.IGNORECASE)
_JOINED = re.compile(r"[ ,;/、，،\"']{0,4}(?:(?:and|&|to|-|和|र|และ|か)[ \"']{0,2})?", re.IGNORECASE)
_HEDGED = re.compile(
    rf"\b(?:or|maybe|perhaps|possibly|alternatively|(?:could|might|may) (?:also )?be)\b|หรือ|\bवा |{cues('either')}",
    re.I,
)

# More digits, or another candidate, might have followed.
_OPEN_END = re.compile(r"(?:[0-9][0-9, ]*|(?<![0-9])[0-9]{1,3}\.[0-9]*|[0-9][0-9, ]*(?:or|and)[0-9, ]*)\Z")
_REMARK = re.compile(r" ?\([^()]{0,80}\)")


@dataclass(frozen=True)
class _Mention:
    value: str
    #: The words of its sentence since the number before it, and those after it.
    before: str
    after: str
    sentence: int
    first: bool
    listed: bool
    #: Whether an earlier sentence said that the answer cannot be found.
    after_refusal: bool

    @property
    def stated(self) -> bool:
        bare = self.first and not any(map(str.isalpha, self.before + self.after))
        introduced = _STATED.search(self.before[-24:]) is not None and not _COUNTED.match(self.after)
        return not self.listed and (bare or introduced)


def read_number(reply: str, finished: bool = True) -> str | None:
    """The number as plain digits, or None where the reply gives none or offers several.

    An explicit "Answer:" or a correction wins. Otherwise the first number that is stated as a
    value counts, so that running on about other keys does no harm.
    """
    return read_first_item(ascii_digits(reply), finished, _read)


def _read(text: str, finished: bool) -> str | None:
    if not finished:
        # A small model may loop without ever ending a sentence, so only a last number that is open goes.
        text = text[:-80] + _OPEN_END.sub("", text[-80:])
    mentions = _mentions(text)
    stated = [i for i, mention in enumerate(mentions) if mention.stated]
    final = [i for i in stated if _FINAL.search(mentions[i].before[-32:])]
    revised = [i for i in stated if _REVISED.search(mentions[i].before)]
    if final or revised:
        chosen = max(final[-1:] + revised[-1:])
    elif stated:
        chosen = stated[0]
    elif finished and len({mention.value for mention in mentions}) == 1:
        chosen = 0
    else:
        return None
    if mentions[chosen].after_refusal and not (final or revised):
        return None
    if not mentions[chosen].stated and declines(text):
        return None
    return None if _has_rival(mentions, chosen) else mentions[chosen].value


def _mentions(text: str) -> list[_Mention]:
    lines = [line for line in text.split("\n") if line.strip()]
    is_item = list(map(_is_item, lines))
    mentions = []
    refused = False
    count = 0
    for index, line in enumerate(lines):
        listed = is_item[index] and sum(is_item[max(0, index - 1) : index + 2]) > 1
        for sentence in sentences(_BULLET.sub("", line)):
            found = list(_NUMBER.finditer(sentence))
            for place, match in enumerate(found):
                before = sentence[found[place - 1].end() if place else 0 : match.start()]
                after = sentence[match.end() : found[place + 1].start() if place + 1 < len(found) else None]
                # In other languages a negation may stand anywhere in the clause.
                clause = f"{re.split('[,，、،]', before)[-1]} {re.split('[,，、،]', after)[0]}"
                if not _DENIED.search(before[-20:]) and not (_NEGATED.search(clause) and not is_english(sentence)):
                    value = match[0].replace(",", "").replace(" ", "")
                    mentions.append(_Mention(value, before, after, count, not place, listed, refused))
            refused = refused or (bool(not found and not mentions) and declines(sentence))
            count += 1
    return mentions


def _is_item(line: str) -> bool:
    return bool(_ROW.fullmatch(line) or (_BULLET.match(line) and _NUMBER.search(_BULLET.sub("", line))))


def _has_rival(mentions: list[_Mention], chosen: int) -> bool:
    """Whether another number is offered as an answer to the same question."""
    answer = mentions[chosen]
    earlier = mentions[max(0, chosen - 1)]
    if earlier.value != answer.value and earlier.stated and re.match(r"\W{0,3}or\b", answer.before, re.IGNORECASE):
        return True
    rival = next((mention for mention in mentions[chosen + 1 :] if mention.value != answer.value), None)
    if rival is None or rival.sentence > answer.sentence + 1:
        return False
    if rival.sentence == answer.sentence and _JOINED.fullmatch(_REMARK.sub("", rival.before[:200])):
        return True
    alone = not any(map(str.isalpha, rival.before + rival.after))
    return (
        alone
        or rival.before == answer.before != ""
        or _HEDGED.search(rival.before[-40 if rival.stated else -12 :]) is not None
    )
