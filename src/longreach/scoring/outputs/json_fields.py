"""An answer in JSON, scored field by field. A field that is empty on both sides counts for nothing."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from longreach.core.calls import Steps
from longreach.core.errors import InputError
from longreach.core.problem import Score
from longreach.scoring.judging.judge import decide_by_rules, judge_reply
from longreach.scoring.outputs.json_values import find_json, follows
from longreach.scoring.outputs.lists import unmatched
from longreach.scoring.outputs.yes_no import is_yes
from longreach.scoring.refusal import is_refusal
from longreach.scoring.words import exact_match, normalize

_TYPES = ((bool, "true or false"), (int | float, "number"), (str, "string"))
_NAMED_IN_A_REASON = 5


def fields_of(value: Any, path: str = "") -> dict[str, Any]:
    """By dotted path, each value that is not empty: a text, or a list of texts or of objects."""
    if isinstance(value, dict):
        named = ((f"{path}.{key}" if path else str(key), item) for key, item in value.items())
        return {name: field for name_of, item in named for name, field in fields_of(item, name_of).items()}
    if isinstance(value, list):
        items = [item if isinstance(item, dict) else _text(item) for item in value]
        return {path: kept} if (kept := [item for item in items if item]) else {}
    return {path: text} if (text := _text(value)) else {}


def form_of(values: Sequence[Any]) -> str:
    """Describe the keys and types that these answers have, for a prompt. It shows none of their values."""
    if objects := [value for value in values if isinstance(value, dict)]:
        keys = dict.fromkeys(key for each in objects for key in each)
        forms = (f"{json.dumps(key, ensure_ascii=False)}: {form_of([o.get(key) for o in objects])}" for key in keys)
        return "{" + ", ".join(forms) + "}"
    if lists := [value for value in values if isinstance(value, list)]:
        return f"[{form_of([item for each in lists for item in each])}, ...]"
    kinds = dict.fromkeys(
        name for v in values for name in [next((n for t, n in _TYPES if isinstance(v, t)), "")] if name
    )
    # Every field may be null, or the form would tell which ones the document has.
    return f"<{' or '.join([*(kinds or ['string']), 'null'])}>"


def score_json(question: str, gold: str, schema: str, reply: str, judge: str | None) -> Steps[Score | str]:
    wanted = json.loads(gold)
    value = find_json(reply, starts="{" if isinstance(wanted, dict) else "[{")
    if value is None:
        return Score(0, {"valid": 0}, "refusal" if is_refusal(reply) else "other", "the reply holds no JSON")
    valid = not schema
    with suppress(InputError):
        valid = valid or follows(value, schema)
    if isinstance(wanted, list) and isinstance(value, dict) and len(value) == 1:
        value = next(iter(value.values()))
    marks = yield from _marks(question, wanted, value, judge)
    if isinstance(marks, str):
        return marks
    score = sum(mark for _, mark in marks) / len(marks) if marks else 1.0
    wrong = list(dict.fromkeys(name or "the list" for name, mark in marks if mark < 1))
    reason = f"wrong or missing: {', '.join(wrong[:_NAMED_IN_A_REASON])}" if wrong else "every field is right"
    return Score(score, {"valid": float(valid), "all_fields": float(not wrong)}, "other" if wrong else None, reason)


def _marks(question: str, wanted: Any, given: Any, judge: str | None) -> Steps[list[tuple[str, float]] | str]:
    """Mark each field that either side has, from 0 to 1. Keys match whatever their case and punctuation."""
    ours, theirs = fields_of(wanted), {_key(name): (name, field) for name, field in fields_of(given).items()}
    marks = []
    for name, field in ours.items():
        mark = yield from _mark(f"{question} ({name})", field, theirs.pop(_key(name), ("", None))[1], judge)
        if isinstance(mark, str):
            return mark
        marks.append((name, mark))
    # A value where the document has none is wrong. A key that nobody asked for is a matter of the schema.
    asked = set(map(_key, _paths(wanted)))
    return marks + [(name, 0.0) for key, (name, _) in theirs.items() if key in asked]


def _mark(question: str, wanted: Any, given: Any, judge: str | None) -> Steps[float | str]:
    if given is None:
        return 0.0
    given = given if isinstance(given, list) else [given]
    if isinstance(wanted, list) and isinstance(wanted[0], dict):
        return (yield from _mark_objects(question, wanted, given, judge))
    texts = [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in given]
    if isinstance(wanted, list):
        missing, extra = unmatched(question, list(map(str, wanted)), texts)
        return (len(wanted) - len(missing)) / (len(wanted) + len(extra))
    if texts[1:] or is_yes(wanted) is not None or exact_match(texts[0], wanted):
        return float(not texts[1:] and (exact_match(texts[0], wanted) or is_yes(texts[0]) == is_yes(wanted)))
    verdict = decide_by_rules(question, [wanted], texts[0]) or (
        yield from judge_reply(question, [wanted], texts[0], judge)
    )
    return verdict if isinstance(verdict, str) else verdict.score


def _mark_objects(question: str, wanted: Sequence[Any], given: Sequence[Any], judge: str | None) -> Steps[float | str]:
    """Pair each wanted object with the given one that has most of its values, in any order."""

    def values(item: Any) -> set[str]:
        return {normalize(str(field)) for field in fields_of(item).values()}

    ours, theirs = [values(item) for item in wanted], [values(item) for item in given]
    pairs = sorted(
        ((a, b) for a in range(len(ours)) for b in range(len(theirs))), key=lambda p: -len(ours[p[0]] & theirs[p[1]])
    )
    total, paired, taken = 0.0, set[int](), set[int]()
    for a, b in pairs:
        if a not in paired and b not in taken:
            paired.add(a)
            taken.add(b)
            marks = yield from _marks(question, wanted[a], given[b], judge)
            if isinstance(marks, str):
                return marks
            total += sum(mark for _, mark in marks) / len(marks) if marks else 1
    return total / max(len(wanted), len(given))


def _paths(value: Any, path: str = "") -> Iterator[str]:
    if not isinstance(value, dict):
        yield path
        return
    for key, item in value.items():
        yield from _paths(item, f"{path}.{key}")


def _key(path: str) -> str:
    return "".join(character for character in path.casefold() if character.isalnum())


def _text(value: Any) -> str:
    text = value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "" if text.casefold() in ("null", "none", "n/a", "not found", "unknown", "not specified") else text
