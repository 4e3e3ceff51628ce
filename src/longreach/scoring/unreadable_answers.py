"""Tell a reply that may hold the gold in a form that no reader follows from a reply that is plainly wrong."""

import re
from collections.abc import Sequence

from longreach.languages.language import cues
from longreach.scoring.chain_conclusion import NEEDLE_NAME
from longreach.scoring.first_answer import readable
from longreach.scoring.judging.rules import decide_by_rules
from longreach.scoring.languages import SPELLED, is_english
from longreach.scoring.number_words import spelled_as_digits
from longreach.scoring.plain_text import first_item, plain, sentences
from longreach.scoring.refusal import declines
from longreach.scoring.words import ascii_digits, canonical, contains

#: The reason of a trial that is left `unjudged` for this.
UNREAD = "the reply may hold the right answer, in a form that could not be read; `longreach show` prints it"

_OR = f"(?:or|o|か|或者|या|{cues('either')})"
_CANDIDATES = re.compile(
    rf"\d[\"']?,? ?{_OR} ?(?:maybe |possibly )?[\"']?-?\d|\A\W*\d[\d,.]*(?:[\s,;/*•-]+(?:and )?\d[\d,.]*)+\W*\Z"
)
_OPERATOR = r"(?:[+*/×]| - |\bplus\b|\bminus\b)"
_HAN_NUMERAL = re.compile("[零〇一二三四五六七八九十百千万]+(?:です|である|になります|[。.]|\\Z)")
_LAID_OUT = re.compile(r"\|.*\||\{\s*[\"']|<\w+>|\t")


def may_hold_number(reply: str, gold: str, answer: str | None) -> bool:
    """Tell whether the reply may give the gold, though the reader found `answer` in it.

    The readers follow English prose, so there a number that was read stands, and only an opening or closing sentence
    can hold one that was missed. A refusal and a choice of numbers hold none.
    """
    text = NEEDLE_NAME.sub("needle", ascii_digits(first_item(readable(reply, True))))
    text = re.sub(r"(?m)^ ?\d{1,2}[.)] (?=\S)|\bstep \d+", "", text)
    prose = is_english(text) and not _LAID_OUT.search(text)
    if (prose and answer is not None) or _CANDIDATES.search(text[-2_000:]):
        return False
    if answer is None and _HAN_NUMERAL.search(text):
        return True
    if answer is not None and (read := list(re.finditer(rf"(?<![0-9]){re.escape(answer)}(?![0-9])", text))):
        text = text[read[-1].start() :]  # What comes before the number that was read is working.
    parts = sentences(text)
    if answer is None and any(map(declines, parts if prose else parts[-2:])):
        return False
    numbered = [part for part in parts if re.search(r"\d", part)]
    if prose or answer is not None:
        opening = numbered[:1] if answer is None else []
        parts = opening + numbered[-1:] + parts[-1:]
    return any(
        _has_number(spelled_as_digits(part[-2_000:], language), gold) for part in parts[-200:] for language in SPELLED
    )


def _has_number(sentence: str, gold: str) -> bool:
    """Tell whether the gold stands in a sentence other than as a term of a sum."""
    digits = "[,. ']?".join(gold.lstrip("-"))
    sign = r"(?:[-–]|minus |negative |マイナス|负) ?" if gold.startswith("-") else r"(?<![-–])"
    for match in re.finditer(rf"{sign}(?<![0-9])(?<![0-9][.,]){digits}(?:\.0+)?(?![0-9]|[.,][0-9])", sentence):
        before, after = sentence[max(0, match.start() - 8) : match.start()], sentence[match.end() :]
        if not re.search(rf"{_OPERATOR} ?\Z|\bnot \Z", before) and not re.match(rf" ?{_OPERATOR}", after):
            return True
    return False


def score_phrase(question: str, golds: Sequence[str], reply: str) -> float | None:
    """Score an answer in words by the judge's sure rules. None means that it holds a gold and they are not sure."""
    if verdict := decide_by_rules(question, golds, reply):
        return verdict.score
    naming = [part for part in sentences(first_item(plain(reply))) if any(contains(part, canonical(g)) for g in golds)]
    several = re.compile(rf" {_OR} |(?:[,;、][^,;、]{{1,40}}){{2}}[,;、]|[,;][^,;]{{1,40}}[,;]? and ")
    return None if any(not declines(part) and not several.search(part) for part in naming) else 0.0
