"""Masks keys, tokens and passwords in the text of a log, and drops inline binary data."""

import json
import re
from collections import Counter
from dataclasses import replace
from typing import Any

from longreach.core.turns import Message, Tool

MASK = "[masked]"
SECRETS, BLOBS = "secrets", "runs of encoded data"

_TOKENS = [
    r"sk-[A-Za-z0-9_-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/=]{24,}",  # Stripe
    r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w.-]{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b|ABSK[A-Za-z0-9+/=]{40,}",
    r"AIza[\w-]{35}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    r"xox[abeprs]-[A-Za-z0-9-]{10,}|xapp-\d-[A-Za-z0-9-]{10,}|hooks\.slack\.com/services/[\w/]{20,}",
    r"(?:hf|gsk|npm|r8|dop_v1|shpat|lsv2_[a-z]{2}|pcsk|sbp)_(?=\w{0,40}[A-Z0-9])[A-Za-z0-9]{30,}\w*",
    r"(?:xai|pplx|nvapi|pypi|tvly)-[A-Za-z0-9][\w-]{30,}|SG\.[\w-]{20,}\.[\w-]{20,}|AGE-SECRET-KEY-1\w{50,}",
    r"eyJ[\w-]{8,4000}\.eyJ[\w-]{8,}\.[\w-]*",  # JSON web tokens
]
_NAME = r"(?:api[_-]?key|access[_-]?key|account[_-]?key|private[_-]?key|secret(?:[_-]?key)?|token|credentials?)"
_PASSWORD = r"(?:passw(?:or)?d|passphrase|[_-]pass|[_-]pwd)"
_IS = r"""\\?["']?[ \t]{0,3}(?:=>|[:=]|\bis\b:?)[ \t]{0,3}"""
_QUOTE = r"""\\?["'`]"""
_HAS_DIGIT = r"(?=[\w+/=.~-]{0,60}[0-9])"
# Each pattern's last group is the secret. The cues are words of which a text must hold one, since searching is slow.
_PATTERNS = [
    (cues.split(), re.compile(pattern, flags))
    for cues, pattern, flags in [
        ("private", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----((?:[^-]|-(?!----)){16,8000})", 0),
        ("", rf"(?:(?<![\w-])|(?<=\\n))({'|'.join(_TOKENS)})", 0),
        ("://", r"://[^\s/:@\"']{0,80}:(?![$<{\[])([^\s/\"']{3,200})@(?=[\w.-])", 0),
        ("bearer", rf"\bbearer[ \t]+({_HAS_DIGIT}[\w+/=.~-]{{12,}}|[\w+/=.~-]{{24,}})", re.I),
        ("authorization", rf"authorization{_IS}(?:{_QUOTE})?(?:basic|token)[ \t]+([\w+/=.~-]{{8,}})", re.I),
        ("cookie", r"\bcookie:[ \t]*([\w.-]{1,60}=[^\n\"'\\]{12,})", re.I),
        ("sig", r"[?&](?:sig|signature|x-amz-signature)=([\w%+/=-]{16,})", re.I),
        ("key secret token credential", rf"(?:{_NAME}|_key){_IS}(?:{_QUOTE})?({_HAS_DIGIT}[\w+/=.~-]{{16,}})", re.I),
        ("key secret token", rf"--{_NAME}[ \t]+(?:{_QUOTE})?({_HAS_DIGIT}[\w+/=.~-]{{16,}})", re.I),
        ("secret", rf"secret(?:[_-]?(?:access[_-]?)?key)?{_IS}{_QUOTE}(?![$<{{\[])([^\s\"'`\\]{{8,200}})", re.I),
        ("pass pwd", rf"{_PASSWORD}{_IS}{_QUOTE}(?![$<{{\[ ,)])([^\n\"'`\\]{{4,200}})(?={_QUOTE})", re.I),
        ("pass pwd", r"(?:PASSW(?:OR)?D|_PASS|_PWD|SECRET|--password)=(?![$<{\[])([^\s\"'`\\]{4,200})", 0),
        ("pass pwd", rf"{_PASSWORD}{_IS}(?![$<{{\[])(?=[^\s(\[]{{0,40}}[0-9])([^\s\"'`\\;,]{{6,200}})", re.I),
    ]
]
_BLOB = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1000,}=*")


def masked(text: str, found: Counter[str]) -> str:
    """Return the text without its secrets, which are counted in `found`."""

    def hide(match: re.Match[str]) -> str:
        found[SECRETS] += 1
        return match.string[match.start() : match.start(1)] + MASK + match.string[match.end(1) : match.end()]

    lowered = text.lower()
    for cues, pattern in _PATTERNS:
        if not cues or any(cue in lowered for cue in cues):
            text = pattern.sub(hide, text)
    text, blobs = _BLOB.subn("[encoded data]", text)
    found[BLOBS] += blobs
    return text


def masked_message(message: Message, found: Counter[str]) -> Message:
    calls = tuple(call._replace(arguments=_masked_json(call.arguments, found)) for call in message.calls)
    return replace(message, text=masked(message.text, found), calls=calls)


def masked_tool(tool: Tool, found: Counter[str]) -> Tool:
    return Tool(tool.name, masked(tool.description, found), _masked_json(tool.parameters, found))


def _masked_json(text: str, found: Counter[str]) -> str:
    """Mask each string on its own, beside the name of its key, so that the whole stays valid JSON."""

    def walk(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: walk(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [walk(item, key) for item in value]
        if not isinstance(value, str):
            return value
        name = re.sub(r"[^A-Za-z_-]", "", key)[-20:]
        return masked(f'{name}: "{value}"', found)[len(name) + 3 :].removesuffix('"')

    return json.dumps(walk(json.loads(text), ""), ensure_ascii=False)
