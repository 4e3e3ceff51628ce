"""needle, needle-chain and distance in the languages other than English, solved from their files' sentence patterns."""

import re
import tomllib
from functools import cache
from pathlib import Path

from standin.solution import Solution

_FILES = Path(__file__).parents[3] / "src/longreach/languages"


@cache
def _languages():
    return [tomllib.loads(file.read_text("utf-8")) for file in _FILES.glob("*.toml") if file.stem != "en"]


def _pattern(template, **gaps):
    pieces = re.split(r"\{(\w+)\}", template)
    return "".join(gaps[piece] if n % 2 else re.escape(piece) for n, piece in enumerate(pieces))


def _question(prompt, template):
    head, _, tail = template.partition("{context}")
    if not (head.partition("{")[0] in prompt and tail.partition("{")[0] in prompt):
        return None
    found = re.findall(_pattern(tail, question="(.+)"), prompt)
    return found[-1] if found else None


def _needle(prompt, question, words):
    key = re.fullmatch(_pattern(words["question"], key="(.+)"), question)
    found = key and re.search(_pattern(words["sentence"], key=re.escape(key[1]), value=r"\d+"), prompt)
    return found and Solution(found[0], (found.start(),))


def _chain(prompt, question, words):
    def name(label):
        return _pattern(words["name"], label=label)

    label, total, used = "0", 0, []
    steps = {
        sign: _pattern(words[key], name=name(r"(?P<next>\d+)"), amount=r"(?P<amount>\d+)")
        for sign, key in ((1, "plus"), (-1, "minus"))
    }
    while label:
        for sign, value in (*steps.items(), (1, r"(?P<amount>\d+)(?P<next>)")):
            if found := re.search(_pattern(words["fact"], name=name(label), value=value), prompt):
                label, total = found["next"], total + sign * int(found["amount"])
                used.append(found.start())
                break
        else:
            return None
    return Solution(words["fact"].format(name=words["name"].format(label=0), value=total), tuple(used))


def _distance(prompt, question, words, ordinals):
    ways = {
        "child_of": ("person", "child"),
        "parent_of": ("child", "person"),
        "effect_of": ("event", "effect"),
        "cause_of": ("effect", "event"),
        "known_as": ("person", "person"),
        "name_of": ("person", "person"),
    }
    ordinal = f"({'|'.join(word.strip() for word in ordinals.split(','))})"
    for key, (start, end) in ways.items():
        asked = re.fullmatch(_pattern(words[key], given="(.+)"), question)
        first = asked and re.search(_pattern(words[start], ordinal=ordinal, half=re.escape(asked[1])), prompt)
        if first:
            pattern = _pattern(words[end], ordinal=re.escape(first[1]), half="([^.。।]+?)")
            # The sentence for a child or an effect may hold the pattern of the plain sentence.
            for second in re.finditer(rf"(?:(?<=[.。।] )|(?<=\n)){pattern}", prompt):
                if asked[1] not in second[0]:
                    opening = words[f"{key}_opening"].format(given=asked[1])
                    return Solution(f"{opening} {second[1]}", (first.start(), second.start()))
    return None


def solve(prompt):
    for language in _languages():
        if question := _question(prompt, language["needle"]["template"]):
            return _needle(prompt, question, language["needle"]) or Solution(Solution.wrong)
        if question := _question(prompt, language["chain"]["template"]):
            return _chain(prompt, question, language["chain"]) or Solution(Solution.wrong)
        if question := _question(prompt, language["distance"]["template"]):
            found = _distance(prompt, question, language["distance"], language["words"]["ordinal"])
            return found or Solution(Solution.wrong)
    return None
