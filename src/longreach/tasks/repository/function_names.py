"""Read which function a reply names."""

import re

from longreach.scoring.languages import ANSWER_WORDS

_LABEL = re.compile(rf"(?:\banswer|{ANSWER_WORDS})[*_\" ]*(?:[:：]|is\b:?)[*_ ]*?(?=[\s`\"'\w])", re.I)
_NAME = r"[^\W\d][\w$]*"
_QUALIFIED = re.compile(rf"(?:[\w$/-]+(?:\.|::|#|->))*({_NAME})")
# The first name before a bracket, past Go's receiver and any type parameters; or a name that is given a function.
_DEFINED = re.compile(
    rf"\bdef (?:self\.)?({_NAME})|(?<![\w@\[])(?!(?:func|function|async|pub)\b)({_NAME})(?:<[^\n(]*>|\[[^\n(]*\])?\("
    rf"|\b(?:const|let|var) ({_NAME})[^\n=]*="
    rf"|\b(?!exports\b)({_NAME})[\"']?(?:: [^\n=(]+)? ?[:=] (?:async )?(?:function\b|(?:\([^\n=]*|\w+ )=>)"
)
_FENCE = re.compile(r"```[^\n`]*\n(.*?)(?:```|\Z)", re.S)
_COMMENT = re.compile(r"^[ \t]*(?://|#|/?\*|@).*$", re.M)
_FILE = re.compile(r".*\.(?:py|go|[cm]?[jt]sx?|java|rs|c|cc|cpp|h|hpp|cs|rb|php)")
_LOOKS_LIKE_CODE = re.compile(r"[a-z][A-Z]|\w_|_\w")


def named_function(reply: str, finished: bool) -> str | None:
    """Return the name after the last "Answer:", or else the only function that the reply names or repeats.

    Several names that are offered as the answer come back together, and so match none.
    """
    *before, tail = _LABEL.split(reply[-20_000:])
    tail = tail.strip(" *") if finished else tail[: tail.rfind("\n") + 1]
    if not before:
        return _only_name(tail) if finished else None
    line = tail.lstrip().partition("\n")[0]
    if line.startswith("```"):
        return _only_name(tail.lstrip())
    if re.search(r"\w[`()*]*(?: or | and |, |/ )[`*]*\w+[`()*.]*$", line) and len(names := _names(line)) > 1:
        return " or ".join(names)
    return next(iter(_names(line)), None) or _bare(line)


def _only_name(text: str) -> str | None:
    if len(fences := _FENCE.findall(text)) == 1 and (name := _defined(fences[0]) or _bare(fences[0])):
        return name
    names = _names(_FENCE.sub("", text))
    return names[0] if len(names) == 1 else None if names else _bare(text)


def _defined(code: str) -> str | None:
    found = _DEFINED.search(_COMMENT.sub("", code))
    return next(filter(None, found.groups())) if found else None


def _bare(text: str) -> str | None:
    """Read text that is a name and no more, or a name with a remark after a dash or in brackets."""
    found = re.fullmatch(rf"{_QUALIFIED.pattern}[?!]?(?:\W* (?:[-–—(]|in |from ).*)?", text.strip(" \n*`\"'.。#"))
    return found[1] if found else None


def _names(text: str) -> list[str]:
    """List the names that are set as code, or else those that are spelt as only code is."""
    quoted = [span for span in re.findall(r"`(?:\([^()`]*\)\.)?([^`\n]+)`", text) if not _FILE.fullmatch(span)]
    names = [name for span in quoted if (name := _defined(span) or _bare(span))]
    if not names:
        text = re.sub(r"\([^()\n]*\)", lambda found: "()" if re.match(r"\w", text[found.start() - 1]) else "", text)
        words = (word for word in _QUALIFIED.finditer(text) if not _FILE.fullmatch(word[0]))
        names = [w[1] for w in words if _LOOKS_LIKE_CODE.search(w[1]) or text.startswith("(", w.end())]
    return list(dict.fromkeys(names))
