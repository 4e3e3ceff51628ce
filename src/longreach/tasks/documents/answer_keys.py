"""How each question's answers are read: as alternatives, a list, JSON, yes or no, "not found", or key points."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from statistics import fmean, median

from longreach.core.errors import InputError
from longreach.languages.language import Language
from longreach.scoring.outputs.absence import says_not_found
from longreach.scoring.outputs.json_fields import fields_of, form_of
from longreach.scoring.outputs.json_values import follows
from longreach.scoring.outputs.key_points import key_points
from longreach.scoring.outputs.lists import distinct_items, split_items
from longreach.scoring.outputs.yes_no import is_yes
from longreach.scoring.words import canonical, contains, words
from longreach.sources.questions.question import Question
from longreach.tasks.documents.question_cues import asks_for, form_by_wording

#: Each way to read the answers, as a run's summary words it.
READINGS = {
    "any": "one right answer",
    "yes-no": "yes or no",
    "all": "a list in which every item is wanted",
    "json": "JSON, by field",
    "not-found": "not in the document",
    "summary": "a summary, by its key points",
    "choice": "a choice among options",
}
#: A question that is asked of so many documents has a commonest answer of its own, which guessing would give.
_REPEATED = 10
#: An answer of fewer words is no summary, whatever the question says.
_FEWEST_SUMMARY_WORDS = 12


@dataclass(frozen=True)
class AnswerKey:
    #: One of `READINGS`.
    scoring: str
    #: The alternatives, the items, the key points, or the one JSON text.
    golds: tuple[str, ...]
    #: The kind of answer that the prompt asks for. It never shows that a document lacks the answer.
    form: str = "any"
    #: For JSON, the schema or the outline that the prompt shows.
    outline: str = ""
    #: For a summary, the most words that the prompt asks for.
    words: int = 0
    #: What a reply scores that is made without the document: the commonest answer, or one item of a list.
    chance: float = 0.0


def check_answers(question: Question) -> None:
    """Raise why a row's answers cannot be read as the row says."""
    if question.scoring == "yes-no" and is_yes(question.answers[0]) is None:
        raise InputError("its scoring is yes-no, and its answer is neither")
    if question.scoring == "json":
        try:
            value = json.loads(question.answers[0])
        except ValueError:
            raise InputError("its scoring is json, and its answer is not valid JSON") from None
        if question.schema and not follows(value, question.schema):
            raise InputError("its answer does not follow its schema")


def answer_keys(questions: Sequence[Question], language: Language) -> list[AnswerKey]:
    """Read a set's answers. Rows that put the same question to several documents are read alike."""
    groups: dict[str, list[int]] = defaultdict(list)
    for number, question in enumerate(questions):
        groups[canonical(question.text)].append(number)
    keys: dict[int, AnswerKey] = {}
    for numbers in groups.values():
        keys |= zip(numbers, _keys_of_one_question([questions[n] for n in numbers], language), strict=True)
    repeated = [numbers for numbers in groups.values() if len(numbers) >= _REPEATED]
    others = [n for numbers in groups.values() if len(numbers) < _REPEATED for n in numbers]
    yes_no = [n for n in others if keys[n].form == "yes-no"]
    # Among different questions, only "yes", "no" and "not found" are answers that one could always give.
    pools = [*((numbers, True) for numbers in [*repeated, yes_no]), (sorted({*others} - {*yes_no}), False)]
    for numbers, any_answer in pools:
        guess = _commonest_share([keys[n] for n in numbers], any_answer=any_answer)
        keys |= {n: replace(keys[n], chance=max(keys[n].chance, guess)) for n in numbers if guess}
    return [keys[number] for number in range(len(questions))]


def _keys_of_one_question(rows: Sequence[Question], language: Language) -> list[AnswerKey]:
    absent = cache(lambda answer: len(answer) < 100 and says_not_found(rows[0].text, answer))
    answered = [
        row for row in rows if row.scoring != "not-found" and (row.scoring or not all(map(absent, row.answers)))
    ]
    usual = _usual_scoring(answered, language) if answered else form_by_wording(rows[0].text, language)
    scorings = {id(row): row.scoring or usual for row in answered}
    form = Counter(scorings.values()).most_common(1)[0][0] if answered else usual
    values = [json.loads(row.answers[0]) for row in answered if row.scoring == "json"]
    outline = form_of(values) if values else ""
    sizes = [sum(len(words(p)) for p in key_points(r.answers)) for r in answered if scorings[id(r)] == "summary"]
    usual_words = median(sizes or [100])
    keys = []
    for row in rows:
        scoring = scorings.get(id(row), "not-found")
        key = AnswerKey(scoring, row.answers, form if scoring == "not-found" else scoring, row.schema or outline)
        if scoring == "all":
            items = distinct_items(_items(row, commas=True))
            key = replace(key, golds=items, chance=1 / len(items) if items[1:] else 0)
        elif scoring == "choice":
            key = replace(key, chance=1 / max(len(re.findall(r"(?m)^[A-Z]\. ", row.text)), 2))
        elif key.form == "summary":
            points = key_points(row.answers) if scoring == "summary" else row.answers
            size = max(usual_words, sum(len(words(point)) for point in points))
            key = replace(key, golds=points, words=50 * math.ceil(1.5 * size / 50))
        keys.append(key)
    return keys


def _usual_scoring(rows: Sequence[Question], language: Language) -> str:
    """Choose how to read the rows of one question that do not say so themselves."""
    text = rows[0].text
    if all(len({is_yes(answer) for answer in row.answers} | {True, False}) == 2 for row in rows):
        return "yes-no"
    worded = form_by_wording(text, language)
    if worded == "summary" and median(sum(len(words(a)) for a in row.answers) for row in rows) >= _FEWEST_SUMMARY_WORDS:
        return "summary"
    lists = [items for row in rows if (items := _items(row, commas=worded == "all"))[1:]]
    if worded == "all":
        # "Acme" beside "Acme Ltd" is another way to write one answer.
        return "all" if any(not _all_nested(items) for items in lists) else "any"
    if rows[0].is_header:
        return "all" if 2 * len(lists) > len(rows) and not all(map(_share_words, lists)) else "any"
    several = lists and asks_for("asks_several", text, language)
    return "all" if several and not all(map(_share_words, lists)) else "any"


def _items(row: Question, *, commas: bool) -> list[str]:
    """A row's answers as the items of a list. A lone one is parted at lines and semicolons, or else at commas."""
    if row.answers[1:]:
        return list(row.answers)
    items = split_items(row.answers[0]) or list(row.answers)
    if commas and not items[1:] and "(" not in items[0]:
        parts = re.split(r",? and |, (?!(?:Inc|LLC|Ltd|Jr|\d{4})\b)|[、，]", items[0].rstrip("."))
        items = parts if re.search(r"[,、，]", items[0]) and all(map(words, parts)) else items
    return items


def _all_nested(items: Sequence[str]) -> bool:
    return all(contains(a, b) or contains(b, a) for a, b in combinations(items[:20], 2))


def _share_words(items: Sequence[str]) -> bool:
    """Tell whether two answers have most of their words in common, as several people's answers to one question do."""
    sets = [set(words(canonical(item))) for item in items[:20]]
    return any(2 * len(a & b) > min(len(a), len(b)) for a, b in combinations(sets, 2))


def _commonest_share(keys: Sequence[AnswerKey], *, any_answer: bool) -> float:
    """What always giving the commonest answer scores. A few rows cannot show that it would always be right."""
    answers: Counter[object] = Counter()
    for key in keys:
        if key.scoring in ("not-found", "yes-no"):
            answers[key.scoring == "yes-no" and (is_yes(key.golds[0]), "said")] += 1
        elif any_answer and key.scoring == "any":
            answers.update({canonical(gold) for gold in key.golds})
    share = max(answers.values(), default=0) / len(keys) if keys else 0
    if any_answer and (objects := [fields_of(json.loads(key.golds[0])) for key in keys if key.scoring == "json"]):
        share = max(share, _commonest_fields(objects) * len(objects) / len(keys))
    return min(share, (len(keys) + 1) / (len(keys) + 2))


def _commonest_fields(objects: Sequence[dict[str, object]]) -> float:
    counts = Counter((name, str(value)) for fields in objects for name, value in fields.items())
    guess = {name: value for (name, value), count in reversed(counts.most_common()) if count > 1}
    right = [
        sum(guess.get(name) == str(value) for name, value in own.items()) / len({*own, *guess} or "-")
        for own in objects
    ]
    return fmean(right)
