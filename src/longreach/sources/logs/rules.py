"""A user's own rules for an agent: a text or Markdown file with one rule a line."""

import re
from typing import NamedTuple

from longreach.core.errors import InputError
from longreach.sources.decoding import read_text
from longreach.sources.paths import existing_path
from longreach.sources.secrets.gate import Gate

MAX_RULES = 500
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+")
_CODE = re.compile(r"^```.*?^```", re.M | re.S)


class Rule(NamedTuple):
    text: str
    #: A request to which the rule applies, written after `=>`. Empty for a rule that applies to any.
    request: str


def read_rules(path: str, gate: Gate) -> list[Rule]:
    """Read the rules. Headings and code blocks are not rules, and an indented line continues the line before."""
    text = _CODE.sub("", gate.masked_texts([read_text(existing_path(path))])[0])
    lines = [line.strip() for line in re.sub(r"\n[ \t]+(?![-*+•\s]|\d{1,3}[.)])", " ", text).splitlines()]
    entries = [_BULLET.sub("", line, 1) if _BULLET.match(line) else line for line in lines if not line.startswith("#")]
    pairs = (re.split(r"\s=>\s", entry, maxsplit=1) for entry in entries if re.search(r"\w", entry))
    rules = list(dict.fromkeys(Rule(pair[0].strip(), "".join(pair[1:]).strip()) for pair in pairs))
    if not rules:
        raise InputError(f"{path} holds no rule; write one a line, as in: Never use emojis.")
    if len(rules) > MAX_RULES:
        raise InputError(f"{path} holds {len(rules):,} rules and the limit is {MAX_RULES}; give a part of them.")
    return rules
