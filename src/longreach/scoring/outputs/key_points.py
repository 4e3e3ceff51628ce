"""A summary, scored by the share of the reference's key points that it states."""

import re
from collections.abc import Sequence
from itertools import islice

from longreach.core.calls import Steps, entail
from longreach.core.problem import Score
from longreach.languages.detection import detect_language
from longreach.languages.language import ENGLISH
from longreach.scoring.first_answer import own_words
from longreach.scoring.judging import local
from longreach.scoring.judging.judge import RULES, by_points, has_judging_model
from longreach.scoring.judging.rules import only_declines
from longreach.scoring.plain_text import sentences
from longreach.scoring.words import WORD, contains, words

#: A reference of more sentences than this has them joined, so that one reply takes few verdicts.
MOST_POINTS = 20
#: Only so many times the words that were asked for are read, or a copy of the document would state every point.
_READ = 1.5
#: Without a model, a point is stated where this share of its longer words stands in the sentences nearest to it.
_MOST_WORDS, _NEAREST = 0.6, 3


def key_points(answers: Sequence[str]) -> tuple[str, ...]:
    """Several short answers are the points themselves. Otherwise they are the sentences of the first."""
    if answers[1:] and all(len(sentences(answer)) == 1 for answer in answers):
        return tuple(answers)
    lines = [re.sub(r"\A(?:[-*•]|\d{1,2}[.)])\s*", "", sentence) for sentence in sentences(answers[0])]
    points = [line for line in lines if len(words(line)) > 2 and not line.endswith(":")] or [answers[0]]
    step = -(-len(points) // MOST_POINTS)
    return tuple(" ".join(points[at : at + step]) for at in range(0, len(points), step))


def score_summary(
    question: str, points: Sequence[str], limit: int, reply: str, judge: str | None
) -> Steps[Score | str]:
    """`limit` is the most words that the prompt asked for."""
    text = own_words(reply)
    beyond = next(islice(WORD.finditer(text), int(limit * _READ), None), None)
    text = text[: beyond.start()] if beyond else text
    if not text or only_declines(question, text):
        return Score(0, {"recall": 0}, "refusal", "the reply gives no summary")
    open_points, by = [point for point in points if not contains(text, point)], ""
    stated: Sequence[bool] | str
    if judge in RULES or not open_points:
        stated = [_word_recall(point, _nearest(point, text)) >= _MOST_WORDS for point in open_points]
    elif isinstance(by_a_model := (yield from has_judging_model(judge)), str):
        return by_a_model
    elif by_a_model:
        stated = yield from by_points(question, open_points, text)
    else:
        stated, by = (yield from _entailed(open_points, text)), f"{local.DECIDED} that "
    if isinstance(stated, str):
        return stated
    count = len(points) - len(open_points) + sum(stated)
    value, reason = count / len(points), f"{by}the reply states {count} of {len(points)} key points"
    return Score(value, {"recall": value}, None if value == 1 else "other", reason)


def _entailed(points: Sequence[str], text: str) -> Steps[list[bool] | str]:
    if detect_language(list(points)) != ENGLISH:
        return local.unmeasured("summaries in this language")
    found = yield from entail([(_nearest(point, text), point) for point in points])
    return found if isinstance(found, str) else [each.entailed > 0.5 for each in found]


def _nearest(point: str, text: str) -> str:
    """The few sentences of a text that share most words with a point, in their order."""
    every = sentences(text)
    best = sorted(range(len(every)), key=lambda number: -_word_recall(point, every[number]))[:_NEAREST]
    return " ".join(every[number] for number in sorted(best))


def _word_recall(point: str, text: str) -> float:
    """The share of a point's telling words that a text has, by their first five letters; half, for a lost number."""
    wanted = {w if w[0].isdigit() else w[:5] for w in words(point) if len(w) > 3 or not w.isascii() or w[0].isdigit()}
    missing = wanted - {w if w[0].isdigit() else w[:5] for w in words(text)}
    share = 1 - len(missing) / len(wanted) if wanted else 0.0
    return share / 2 if any(word[0].isdigit() for word in missing) else share
