"""Reading what a judge said, without mistaking the reply that it quotes for its own words."""

import json
import re
from dataclasses import dataclass
from typing import Any

from longreach.scoring.plain_text import plain

_WORDS = {"correct": True, "right": True, "true": True, "yes": True, "pass": True}
_WORDS |= {"incorrect": False, "wrong": False, "false": False, "no": False, "fail": False, "not correct": False}
_WORD = "|".join(_WORDS)
# What follows must not qualify the word, or offer the other as well.
_ALONE = r"""\b(?!["']?\s{0,3}(?:or\b|/|\||\?|-ish))"""
_LABELLED = re.compile(
    rf"""\b(?:verdict|grade|judge?ment)["']?(?: is|\s{{0,3}}[:=])[\s"']{{0,6}}({_WORD}){_ALONE}""", re.I
)
_BARE = re.compile(
    rf"""(?:\A\W{{0,3}}|^)(?:(?:the|this) (?:reply|answer|response) is )?({_WORD}){_ALONE}"""
    r"""(?=["']?(?:[.,:;!]| ?$| [-–—(]| because))""",
    re.IGNORECASE | re.MULTILINE,
)
_REASON = re.compile(r'"reason"\s{0,3}:\s{0,3}"((?:[^"\\]|\\.){0,2000})')
_MAX_REASON = 500
_MAX_READ = 20_000


@dataclass(frozen=True)
class Verdict:
    #: 0 or 1; only `f1` gives what lies between.
    score: float
    reason: str


def read_verdict(said: str, reply: str, finished: bool = True) -> tuple[bool, str] | None:
    """Whether the judge found the reply correct, and why. None where it says neither, or both."""
    said = said[:_MAX_READ]
    own = _without(said, reply)
    records = [record for record in json_objects(own) if {"verdict", "correct"} & record.keys()]
    if records:
        found = {_WORDS.get(str(r.get("verdict", r.get("correct"))).strip(" .").lower()) for r in records}
        reason = str(records[-1].get("reason") or records[-1].get("explanation") or "")
    else:
        text = plain(own).strip()
        words = _LABELLED.findall(text) or (_BARE.findall(text) if finished else [])
        found = {_WORDS[word.lower()] for word in words}
        reason = match[1] if (match := _REASON.search(said)) else plain(said)
    if len(found) != 1 or (verdict := found.pop()) is None:
        return None
    return verdict, " ".join(reason.encode(errors="replace").decode().split())[:_MAX_REASON]


def json_objects(text: str) -> list[dict[str, Any]]:
    """The outermost JSON objects in a text that may have words or a code fence around them. Keys are in lower case."""
    objects, at = [], 0
    decoder = json.JSONDecoder(strict=False, parse_float=str, parse_int=str)
    for _ in range(50):
        if (at := text.find("{", at)) < 0:
            break
        try:
            record, at = decoder.raw_decode(text, at)
            objects.append({key.lower(): value for key, value in record.items()})
        except (ValueError, RecursionError):
            at += 1
    return objects


def _without(said: str, reply: str) -> str:
    """A reply that grades itself, and that the judge repeats, must not count as the verdict."""
    for line in (reply.strip(), *map(str.strip, reply.splitlines())):
        if _LABELLED.search(line) or '"correct"' in line:
            said = said.replace(json.dumps(line, ensure_ascii=False)[1:-1], " ").replace(line, " ")
    return said
