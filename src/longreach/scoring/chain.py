"""The value that a reply gives to one needle of a chain.

A worked reply is full of numbers: labels, operands, and the values of other needles. So the reader
follows what each clause is about, and takes the last finished value given to the needle asked for.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from longreach.scoring.chain_conclusion import read_conclusion
from longreach.scoring.first_answer import read_first_item
from longreach.scoring.languages import is_english
from longreach.scoring.number_words import spelled_as_digits
from longreach.scoring.plain_text import complete_part, sentences
from longreach.scoring.refusal import declines
from longreach.scoring.words import ascii_digits

# Each name of a needle becomes one of these, so that its label cannot be taken for a value.
_ASKED, _OTHER = "\ue000", "\ue001"
_ANY = f"[{_ASKED}{_OTHER}]"
_NAME = re.compile(
    r"(?:(?:the )?(?:(?:final|exact|actual|returned|return) )?(?:value|result|output)"
    r" (?:of|for|returned (?:by|from|when)|obtained from)(?: calling)? )?(?:the )?(?:function )?"
    r"\b(?:get_)?(?:value_of_)?needle[ _]?#?(\d{1,9}|[a-z]{1,3}\b(?=\())(?:\(\))?(?:'s value| function)?"
)
_SHORT_NAME = re.compile(r"\b(?:needle_|n_?)\{?(\d{1,9})\b\}?")
_OPERATORS = {"plus": "+", "minus": "-", "times": "*", "multiplied by": "*", "divided by": "/", "×": "*", "–": "-"}
_OPERATOR = re.compile(r"\b(?:plus|minus|times|multiplied by|divided by)\b|[×–]")
_ITEM = re.compile(r"^ ?(?:(?:step )?\d{1,3}[.):]|[-*•]) (?=\S)", re.MULTILINE)
_ASIDE = re.compile(r"(?<=[\w\ue000\ue001]) \((?P<words>[^()]{1,200})\)")
_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})++|\d++)(?:\.\d++)?+"
_VERB = r"(?:is|was|are|be|equals?|returns?|returning|returned|becomes?|gives?|giving|yields?|evaluates|results?|has)"
_SAME_THING = r"(?:value|result|answer|sum|total|difference|function|output|call|calculation|expression|equation)\b"
_SUBJECT = re.compile(
    rf"(?P<needle>{_ANY})(?:\"? ?[=:]| (?:\w{{1,12}}ly |also |then |now |itself )?"
    rf"(?:{_VERB}|would|will|should|must|can|calls|adds|subtracts|as|to be)\b)"
    rf"|(?:calling|call|for|into|in|of|find|determine|calculate|to get|answer) (?P<topic>{_ANY})(?=,|:| by| we)"
    rf"|(?P<receiver>{_ANY}) a value of\b|\bvalue of(?= -?\d{{1,12}} for (?P<owner>{_ANY}))"
    # Whatever else a clause is about has a value of its own.
    rf"|\b(?P<thing>the) (?!{_SAME_THING})[a-z]{{1,20}} (?:is|are|was|has)\b"
    r"|\b(?:answer(?: to (?:the|this|your) (?:query|question))?|final (?:value|result|output)(?: returned)?)"
    r"\"?(?: is| would| will| ?[:=])"
    rf"|(?P<relative>{_OTHER}),? (?:which|that|whose value|and (?:it|its value)|but (?:it|its value))\b"
)
_VALUE = re.compile(
    rf"(?:(?:\b(?:{_VERB}|worth|makes|as|get|gets|(?:equal|evaluates|simplifies|out|amounts|set) to"
    r"|(?:results?|resulting) in"
    rf"|(?:value|result|total|answer) of|gives? us|giving us|or)|=>|[=:→]|->),?"
    r"(?: (?:\w{1,12}ly|also|then|now|just|still|indeed|therefore|thus|the (?:value|number|integer|result)))?,?|^)"
    rf" ?[\"']?(?:\((?P<wrapped>{_NUMBER})\)|(?P<value>{_NUMBER}))[\"']?"
    r"(?![\w/]| ?[-+*/] ?[\d(\ue000\ue001a-z]| ?[-+*/=] ?$| ?= ?[\d(\ue000\ue001-]"
    r"| (?:units? )?(?:of|more|less|greater|smaller|higher|lower|added|subtracted|increased|decreased)\b)"
)
_ALTERNATIVE = re.compile(rf",? (?:or|and|to) (?:maybe |possibly )?{_NUMBER}(?! ?[-+*/=])|, {_NUMBER}(?:,|\.?$)")
_SUPPOSED = re.compile(
    r"\b(?:if(?! (?:we|you) (?:call|sub|plug|add|follow|eval|run))|suppos\w+"
    r"|for (?:example|instance)|e\.g|with th(?:is|at) (?:modification|change|fix))\b"
)
_CONCLUDES = re.compile(r"(?:so|therefore|thus|hence|finally)\b")
_CARRIES_ON = re.compile(r"=|(?:\w{1,20}, )?(?:it|this|that|which)\b")
_UNNAMED = re.compile(
    r"(?:substituting|adding|subtracting|value|result)\b|"
    r"[-+(]?\d|(?:\w{1,20},? )?(?:it|that|the (?:value|result|total|function)) (?:is|returns|equals|would)\b"
)
_GIVES_UP = re.compile(rf"(?:cannot|can't|unable to|impossible to|not possible to) [^{_ASKED}]{{1,60}}{_ASKED}")
_MAX_DIGITS = 100


@dataclass(frozen=True)
class _Claim:
    #: None where several values were offered at once.
    value: int | float | None
    #: Whether it hangs on an "if", or names no needle: then it counts only where there is no other.
    weak: bool
    #: Whether it ends a sum or an argument, and so is more than a bare assertion.
    derived: bool
    sentence: int


def read_chain_value(reply: str, finished: bool = True, label: str = "0") -> int | float | None:
    """The last value given to Needle `label`, to its function or to "the answer"; or a bare number.

    A value that was worked out stands even if the reply goes on to doubt it. One that was merely
    asserted falls when the reply then gives up. Arithmetic that is left undone is no value.
    """
    return read_first_item(reply, finished, lambda text, ended: _read(text, ended, label))


def _read(text: str, finished: bool, label: str) -> int | float | None:
    if not finished:
        text = complete_part(text)
    if not is_english(text):
        number = read_conclusion(ascii_digits(text), label) if finished else None
        return None if number is None else _number(re.sub(r",(?!\d{3})", ".", number))
    text = _prepare(text, label.lower())
    parts = sentences(text)
    gave_up = max((number for number, part in enumerate(parts) if _GIVES_UP.search(part)), default=-1)
    claims = [claim for claim in _claims(parts) if claim.derived or claim.sentence >= gave_up]
    if firm := [claim for claim in claims if not claim.weak]:
        return firm[-1].value
    return claims[-1].value if claims and finished and not declines(text) else None


def _prepare(text: str, label: str) -> str:
    text = spelled_as_digits(ascii_digits(text).lower().replace(_ASKED, "").replace(_OTHER, ""))
    if not label.isdigit():
        text = re.sub(rf"needle[ _]{re.escape(label)}\b(?:\(\))?", _ASKED, text)
    text = _NAME.sub(lambda name: _ASKED if name[1] == label else _OTHER, text)
    text = _SHORT_NAME.sub(lambda name: _ASKED if name[1] == label else _OTHER, text)
    text = re.sub(r"(?m)^(\d{1,3}[.)] .{1,200}\n)\d{1,3}[.)]\s{0,4}\Z", r"\1", text)  # An empty last step.
    text = re.sub(r"(?<=\d) [-–] (?=[a-z]{2})", ", ", _ITEM.sub("", text))  # A dash, not a minus.
    text = _OPERATOR.sub(lambda word: _OPERATORS[word[0]], text)
    text = re.sub(r"\bnegative (?=\d)|(?:(?<=\bis )|(?<=\bbe )|(?<== ))- (?=\d)", "-", text)
    return _ASIDE.sub(_without_aside, text)


def _without_aside(aside: re.Match[str]) -> str:
    """A remark in brackets goes; brackets that are part of a sum, or that finish one, stay."""
    before = aside.string[max(0, aside.start() - 12) : aside.start()]
    if re.search(rf"\b{_VERB}$", before):
        return aside[0]
    if re.search(r"[-+] \d+$", before) and re.match(r"which (?:is|equals)|=", aside["words"]):
        return f", {aside['words']}"
    return ""


def _claims(parts: list[str]) -> Iterator[_Claim]:
    subject: str | None = None
    leads_in = False
    for number, sentence in enumerate(parts):
        subjects = list(_subjects(sentence))
        named = re.search(_ANY, sentence)
        wordless = not re.search("[a-z]", sentence)
        weak_from = supposed.start() if (supposed := _SUPPOSED.search(sentence)) else len(sentence)
        current = _OTHER
        if named and not (leads_in and wordless and not subjects):
            current = named[0]
        elif subject and (leads_in or _CARRIES_ON.match(sentence) or _CONCLUDES.match(sentence)):
            current = subject
        elif not named and _is_unnamed_answer(parts, number):
            current, weak_from = _ASKED, weak_from if number == 0 else -1
        derived = bool(leads_in or _CONCLUDES.match(sentence) or re.search(r"=|\d [-+] ", sentence))
        for start, value in _values(sentence, current, subjects):
            yield _Claim(value, weak_from < start, derived, number)
        if subjects or named:
            subject = subjects[-1][1] if subjects else current
        leads_in = sentence.endswith((":", " is", "=")) or (leads_in and wordless)


def _is_unnamed_answer(parts: list[str], number: int) -> bool:
    """Whether a sentence that names no needle opens or closes the reply with "12" or "It is 12"."""
    if number not in (0, len(parts) - 1) or not _UNNAMED.match(parts[number]):
        return False
    neighbours = parts[max(0, number - 1) : number + 2]
    return len({part for part in neighbours if re.fullmatch(rf"{_NUMBER}\.?", part)}) < 2


def _values(sentence: str, subject: str, turns: list[tuple[int, str]]) -> Iterator[tuple[int, int | float | None]]:
    """The values that a sentence gives to the needle asked for, each with its offset."""
    passed = skip_to = 0
    for match in _VALUE.finditer(sentence):
        while passed < len(turns) and turns[passed][0] <= match.start():
            subject = turns[passed][1]
            passed += 1
        if subject == _ASKED and match.start() >= skip_to and _is_value(sentence, match):
            rival = _ALTERNATIVE.match(sentence, match.end())
            skip_to = rival.end() if rival else 0
            yield match.start(), None if rival else _number(match["value"] or match["wrapped"])


def _subjects(sentence: str) -> Iterator[tuple[int, str]]:
    """Where the sentence turns to speak of a needle, and which."""
    for match in _SUBJECT.finditer(sentence):
        before = sentence[max(0, match.start() - 12) : match.start()]
        if match["needle"] and re.search(r"(?:[-+*/=(] ?|\bis )$", before) and "=" in match[0]:
            continue  # A step in a row of equations, which is about the row's first needle.
        if match["relative"] and re.match(r" (?:is|equals) -?\d+ [-+]", sentence[match.end() : match.end() + 24]):
            continue
        if match["relative"] and before.endswith(f"{_ASKED} is "):
            continue
        if match["relative"] and re.search(r"[-+] $", before) and _CONCLUDES.match(sentence):
            continue
        yield match.start(), _OTHER if match["thing"] else match[match.lastindex] if match.lastindex else _ASKED


def _is_value(sentence: str, match: re.Match[str]) -> bool:
    """A number that opens a sentence must be all of it, or be followed by its reason."""
    if re.match(r"[a-z=:→]|->", match[0]):
        return True
    return (
        re.match(r"[.!]?$|, (?:because|since|as)\b| is (?:the answer|\ue000)", sentence[match.end() : match.end() + 24])
        is not None
    )


def _number(text: str) -> int | float | None:
    if len(text) > _MAX_DIGITS:
        return None
    whole, _, fraction = text.replace(",", "").partition(".")
    return float(f"{whole}.{fraction}") if fraction.strip("0") else int(whole)
