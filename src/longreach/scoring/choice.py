"""The letter that a reply picks in a multiple-choice question."""

import re

from longreach.scoring.first_answer import read_first_item
from longreach.scoring.languages import ANSWER_WORDS
from longreach.scoring.refusal import declines

_CUE = (
    r"(?i:\b(?:answer|choice|option)(?: to (?:the|this) question)?(?: is| would be| must be|\"? ?[:=-])"
    r"|\bI(?: would|'d|'ll| will)? (?:choose|pick|select|go with)"
    rf"|(?:{ANSWER_WORDS})(?: ist| lautet| est| es| é| è| ?[是は은:：]))[\s:\"']{{0,6}}(?i:option |choice )?"
)


def read_choice(reply: str, finished: bool = True, letters: str = "ABCD") -> str | None:
    """The letter, or None where the reply picks none or several."""
    return read_first_item(reply, finished, lambda text, ended: _read(text.lstrip(), ended, letters))


def _read(text: str, finished: bool, letters: str) -> str | None:
    if finished:
        text = text.rstrip() + "\n"
    upper, lower = (f"[{re.escape(case)}]" for case in (letters.upper(), letters.lower()))
    # "A" and "I" are also words, so before another word they count only with a sign that they are meant as letters.
    letter = (
        rf"[(\[]?({upper}(?=[^A-Za-z0-9_' À-ɏ]| [^a-z]| (?:is|because|or|and|since|as)\b)|(?![AI]){upper}(?= )"
        rf"|{lower}(?=[)\]]|\.? ?\n))[)\]]?+"
    )
    rival = re.compile(rf"[ ,/]{{0,3}}(?:(?:or|and|&) )?(?:maybe |possibly )?[(\[]?{upper}(?:[)\].,/\n]| or\b| and\b)")

    def alone(match: re.Match[str]) -> str | None:
        return None if rival.match(text, match.end()) else match[1].upper()

    if cued := list(re.finditer(_CUE + letter, text)):
        return alone(cued[-1])
    if endorsed := re.findall(rf"(?<!\w){letter} is (?:the )?(?:correct|right|best|answer)\b", text):
        return _only(endorsed)
    if bare := re.match(rf"{letter}\.? ?\n(?!\s{{0,4}}\(?{upper}\)?\.? ?\n)", text):
        return bare[1].upper()
    if not finished:
        return None  # What opens with "A)" may be going through all the options.
    if len({item.upper() for item in re.findall(rf"(?m)^[ \-(]{{0,3}}({upper}|{lower})(?:[).:]|$)", text)}) > 1:
        last = re.search(rf"\n\n{letter}\.?\n\Z", text)
        return last[1].upper() if last else None
    if opening := re.match(rf"(?i:option |choice )?{letter}(?! is (?:not|wrong|incorrect))", text):
        return alone(opening)
    named = re.findall(rf"(?m)(?<!not )(?:\b(?i:option|choice) |\(|\bis |\b[Ii]t's |^)({upper})(?=[).,:]|$)", text)
    others = re.findall(rf"\b(?:or|and) \(?({upper})\b", text)
    return _only(named + others) if named and not declines(text) else None


def _only(letters: list[str]) -> str | None:
    return letters[0].upper() if len({letter.upper() for letter in letters}) == 1 else None
