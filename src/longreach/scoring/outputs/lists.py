"""A list in which every item is wanted.

The score is the share of right items among all that were wanted or given, so an extra item costs as a missing one does.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from longreach.core.calls import Steps
from longreach.core.problem import Score
from longreach.scoring.first_answer import own_words
from longreach.scoring.judging.judge import by_points, has_judging_model
from longreach.scoring.judging.rules import decide_by_rules
from longreach.scoring.outputs.json_values import find_json
from longreach.scoring.refusal import declines
from longreach.scoring.short_answer import after_label
from longreach.scoring.words import canonical, contains, words

_BULLET = re.compile(r"\s*(?:[-*•–]|\(?(?:\d{1,2}|[a-z])[.)])\s+")
_GLOSS = re.compile(r"\s*[(（][^()（）]*[)）]")
_OTHER_NAME = re.compile(r" \(|,? (?:[afd]/[kb]/a|formerly|doing business as) ", re.IGNORECASE)
_LEGAL_FORM = r"(?:inc|llc|l\.l\.c|llp|l\.?p|ltd|limited|corp|corporation|co|plc|gmbh|ag|s\.?a|n\.?v|b\.?v|jr|sr)\.?"
#: What parts the items of a sentence. A comma within a number, a date or a company's name does not.
_JOINT = re.compile(
    rf"(?:,(?! ?\d{{3}}| {_LEGAL_FORM}(?!\w)| an? )|[、，]| (?:and|&|und|et|y|и)(?= ))+ ?", re.IGNORECASE
)
#: Two spellings with the same digits are one item from this likeness on, which one slip in a dozen letters keeps.
_ALIKE = 0.92
#: A line with more characters than this, beyond the longest wanted item, is a sentence that may hold several.
_ROOM_IN_A_LINE = 120
_MOST_ITEMS = 300


def split_items(text: str) -> list[str]:
    """Part a text at its lines and at semicolons outside brackets. Among bullets, other lines are remarks."""
    lines = [line for line in text.splitlines() if line.strip()]
    bulleted = [_BULLET.sub("", line, count=1) for line in lines if _BULLET.match(line)]
    lines = bulleted or [line for line in lines if not line.rstrip().endswith((":", "："))]
    parts = (part for line in lines for part in re.split(r"[;；](?![^()]*\))", line))
    return [item for part in parts if words(item := re.sub(r"\A\s*and ", "", part).strip())]


def distinct_items(items: Sequence[str]) -> tuple[str, ...]:
    """Keep each of a reference's items once, and drop a remark in brackets that was parted from its item."""
    named = [item for item in items if words(_GLOSS.sub("", item))] or items
    return tuple({_core(item): item for item in reversed(named)}.values())[::-1]


def list_score(right: int, wanted: int, extra: int, reason: str = "") -> Score:
    value, metrics = right / (wanted + extra), {"recall": right / wanted}
    metrics |= {"precision": right / (right + extra)} if right + extra else {}
    counts = f"{right} of {wanted} items, and {extra} that {'was' if extra == 1 else 'were'} not wanted"
    return Score(value, metrics, None if value == 1 else "other" if right + extra else "refusal", reason or counts)


def score_list(question: str, golds: Sequence[str], reply: str, judge: str | None) -> Steps[Score | str]:
    """Items are matched by their words, and where wanted and given ones are both left over, by a judge's model."""
    given = list({canonical(item): item for item in _given_items(reply, golds)}.values())[:_MOST_ITEMS]
    missing, extra = unmatched(question, golds, given)
    found = 0
    if missing and extra:
        by_a_model = yield from has_judging_model(judge)
        stated = (yield from by_points(question, missing, "\n".join(extra))) if by_a_model is True else by_a_model or []
        if isinstance(stated, str):
            return stated
        found = min(sum(stated), len(extra))
    return list_score(len(golds) - len(missing) + found, len(golds), len(extra) - found)


def unmatched(question: str, golds: Sequence[str], given: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the wanted items that were not given, and the given ones that were not wanted."""
    spelt_alike = set(map(canonical, golds)) & set(map(canonical, given))
    left, missing = [item for item in given if canonical(item) not in spelt_alike], []
    # The longest first, so that "Acme" does not take the item that names "Acme Holdings".
    for gold in sorted((g for g in golds if canonical(g) not in spelt_alike), key=lambda gold: -len(_core(gold))):
        if matches := [item for item in left if _is_item(question, gold, item)]:
            left.remove(min(matches, key=len))
        else:
            missing.append(gold)
    # A wanted item under its short name, or a second time, is no further item.
    names = {canonical(name) for gold in golds for gloss in _GLOSS.findall(gold) for name in gloss.split(",")}
    names |= set(map(_core, golds))
    return missing, [item for item in left if _core(item) not in names]


def _given_items(reply: str, golds: Sequence[str]) -> list[str]:
    value = (
        find_json(reply, starts="[{") if re.match(r"\s*(?:```\w*\s*)?(?:\{|\[\s*(?:[\"{\d]|\]\W*\Z))", reply) else None
    )
    value = next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value
    if isinstance(value, list):
        return [", ".join(map(str, item.values())) if isinstance(item, dict) else str(item) for item in value]
    items = [item for item in split_items(after_label(own_words(reply))) if not declines(item)]
    longest = max(map(len, golds)) + _ROOM_IN_A_LINE
    return [
        part
        for item in items
        for part in (_in_sentence(item, golds) if _is_sentence(item, items, golds, longest) else [item])
    ]


def _is_sentence(item: str, items: Sequence[str], golds: Sequence[str], longest: int) -> bool:
    if canonical(item) in map(canonical, golds):
        return False
    return len(items) == 1 or len(item) > longest or sum(contains(_core(item), _core(gold)) for gold in golds) > 1


def _in_sentence(sentence: str, golds: Sequence[str]) -> list[str]:
    """Part a sentence at its commas and "and"s, but not within a wanted item."""
    parts = [part.strip() for part in _JOINT.split(_GLOSS.sub("", sentence)) if words(part)][:_MOST_ITEMS]
    parts = [part for part in parts if not re.fullmatch(rf"(?i)(?:{_LEGAL_FORM}\W*)+", part)]
    cores = [_core(_JOINT.sub(" ", _GLOSS.sub("", gold))) for gold in golds if _JOINT.search(_GLOSS.sub("", gold))]
    items: list[str] = []
    while parts:
        size = next((n for n in range(min(len(parts), 6), 1, -1) if any(_spans(parts[:n], core) for core in cores)), 1)
        items.append(" and ".join(parts[:size]))
        del parts[:size]
    return items


def _spans(parts: Sequence[str], core: str) -> bool:
    """Tell whether a wanted item begins in the first of these parts and ends in the last."""
    return contains(" ".join(parts), core) and not any(
        contains(" ".join(some), core) for some in (parts[1:], parts[:-1])
    )


def _is_item(question: str, gold: str, item: str) -> bool:
    wanted, given = _core(gold), _core(item)
    if contains(given, wanted):
        return True
    if re.findall(r"\d+", wanted) == re.findall(r"\d+", given):
        spellings = SequenceMatcher(None, wanted, given)
        if spellings.quick_ratio() >= _ALIKE and spellings.ratio() >= _ALIKE:
            return True
    verdict = decide_by_rules(question, [gold], item) if re.search(r"\d", gold) else None
    return bool(verdict and verdict.score)


def _core(item: str) -> str:
    """An item's words, without its remarks in brackets, its "and" and a company's legal form."""
    # What follows a short name in quotation marks describes the item.
    bare = re.split(r"(?<=\S) ?\([^()]*[\"“]", item, maxsplit=1)[0]
    while _GLOSS.search(bare):
        bare = _GLOSS.sub("", bare)
    bare = re.sub(rf"(?i)(?:,? {_LEGAL_FORM})+\W*\Z| and(?= )", "", _OTHER_NAME.split(bare)[0].strip())
    return canonical(bare) or canonical(item)
