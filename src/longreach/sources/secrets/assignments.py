"""Secrets that are known by their name: `password: …`, `API_KEY=…`, `--token …`, "the password is …"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from longreach.sources.secrets.links import BELOW, LINK, QUOTE
from longreach.sources.secrets.names import Holds, holds
from longreach.sources.secrets.values import (
    describes,
    is_ordinary,
    is_placeholder,
    is_random,
    is_scrambled,
    is_strong,
    split_words,
)

_NAME_END = re.compile(r"[A-Za-z0-9_]{0,40}+(?:[.-][A-Za-z0-9_]{1,20}+){0,3}")
_NAME_START = re.compile(r"[A-Za-z0-9_.-]*\Z")
_QUOTED = re.compile(
    r"""(?:[bru@]|\*\*)?(?:(\\{1,3}["'])([^\n]{1,4000}?)\1|("{3}|'{3})\s*(\S{1,4000}?)\s*\3"""
    r"""|(["'`])((?:(?!\5)[^\\\n]|\\.){0,4000})\5|[“‘«「]([^\n”’»」]{1,200})[”’»」])"""
)
_BARE = re.compile(r"""(?:(?!\\+["']|</|\]\]>|&quot;|;[A-Za-z_][\w ]{1,30}=|,\s|[。，、；])[^\s"'`]){1,200}""")
_PASSPHRASE = re.compile(r"[a-z]{3,12}(?: [a-z]{3,12}){2,6}(?=[ \t]*(?:\n|\Z))")
_PROSE = re.compile(
    r"\b(?:the|and|for|not|are|was|has|you|your|from|with|when|that|this|must|may|can|will|see|use|only|else|await"
    r"|pass\w*|user\w*|str\w*|char\w*|optional|\w{2,}(?:ed|ing))\b"
)
_REST_OF_KEY = re.compile(r"(?:(?<=\S{200})[\w+/=.-]*)?")
_LINE_END = re.compile(rf"[ \t]*(?:\Z|[\n#|]|//|</|\\\n| \w+=)|[;&]\w|{QUOTE}")
_LINE_START = re.compile(r"(?:\A|[\n\"'{,;])[ \t]*(?:[-+*#>] ?|//|\*\*|export |setx? |ENV |ARG )*\Z")
_FIRST_COLUMN = re.compile(r"(?:\A|\n)[+-]?\Z")
_CELL_START = re.compile(r"(?:\A|\n|\| )[\w* -]{0,30}\Z")
_EXPRESSION = re.compile(
    r"[!&*@$(\[{<-]*[A-Za-z_][\w.?:>-]*[(\[<]|[!&*@$]*[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?\Z"
)
_DOTTED_PASSWORD = re.compile(r"(?:[A-Za-z]+\d*\.)+[A-Za-z]+\d{2,}\Z|[A-Z][a-z]+\d*(?:\.[A-Z][a-z]+\d*)+\Z")
_WITHOUT_SYNTAX = re.compile(r"[!#%^@$*+/_-]?[^\W_](?:[\w!@#$%^&*+/=~.?-]|:(?=\w+\d))*\Z")
_IDENTIFIER = re.compile(r"[&*]?[A-Za-z_]\w*\??\Z")
_VARIABLE = re.compile(r"(?i)\A[a-z_]*(?:pass|pwd|secret|key|token|cred)[a-z_]*(?:\d|_?sha256|_?b64)?\Z")
_SENTENCE = re.compile(r"[^a-z\d].* |.* .*[.!?:]\Z|(?i:.*\b(?:pass\w*|secret|key|token|the|is|not|must|be|to|of)\b)")
_PLAIN_AFTER = (";", "&", "?", "literal=", "--set ")
_DIRECTIVES = ("requirepass", "masterauth", "bindpw", "rootpw")


class _Named(NamedTuple):
    """A name that may hold a secret, in its place."""

    name: str
    kind: Holds
    #: The text before the name, and that between it and its value.
    before: str
    link: str
    #: The group of `_LINK` that matched.
    form: str

    @property
    def is_flag(self) -> bool:
        return self.name.startswith("-") and not self.before.endswith("`")

    @property
    def starts_line(self) -> bool:
        return _LINE_START.search(self.before) is not None

    @property
    def takes_plain_text(self) -> bool:
        """Whether this is `NAME=`, `--name=`, or a field of an address or a connection string, and so no code."""
        if self.link == ":-":
            return True
        return self.link == "=" and (self.name.isupper() or self.is_flag or self.before.endswith(_PLAIN_AFTER))


def named_secret(text: str, cue_start: int, cue_end: int, code: bool) -> Iterator[tuple[int, int]]:
    """Yield the range of the value that follows the name around a cue, if that value is a secret.

    In `code`, a value without quotation marks is usually an expression.
    """
    end = _NAME_END.match(text, cue_end).end()  # type: ignore[union-attr]
    link, below = LINK.match(text, end), None if code else BELOW.match(text, end)
    if not (link or below):
        return
    start = _NAME_START.search(text, max(cue_start - 60, 0), cue_start).start()  # type: ignore[union-attr]
    name = text[start:end]
    if not (kind := holds(name)):
        return
    if below and _stands_alone(below["value"], kind):
        yield below.span("value")
    if not link:
        return
    named = _Named(name, kind, text[max(start - 200, 0) : start], link[0], link.lastgroup or "")
    if not _introduces_value(named):
        return
    if quoted := _QUOTED.match(text, link.end()):
        group = quoted.lastindex or 0
        if _could_be_secret(quoted[group], named) and _is_quoted_secret(quoted[group], named):
            yield quoted.span(group)
    elif not code and (phrase := _PASSPHRASE.match(text, link.end())) and _is_passphrase(phrase[0], named):
        yield phrase.span()
    elif bare := _BARE.match(text, link.end()):
        value = _without_punctuation(bare[0], named)
        if named.form == "sentence":
            ends = bare[0].endswith(".") or bool(_LINE_END.match(text, bare.end()))
        else:
            ends = value == bare[0] and bool(_LINE_END.match(text, bare.end()))
        if not _could_be_secret(value, named) or _is_code(value, named, ends, code):
            return
        if _is_bare_secret(value, named, ends, code):
            yield bare.start(), _REST_OF_KEY.match(text, bare.start() + len(value)).end()  # type: ignore[union-attr]


def _stands_alone(value: str, kind: Holds) -> bool:
    """Tell whether a line that holds only this value, below a name, gives that name's secret."""
    if re.search(r"[=:(\[<,]|\w\.\w|\A@", value.rstrip("=")) or is_placeholder(value):
        return False
    return is_random(value) or (kind is Holds.PASSWORD and is_strong(value) and not _is_snake_case(value))


def _is_passphrase(words: str, named: _Named) -> bool:
    return named.kind is Holds.PASSWORD and named.form == "assignment" and not _PROSE.search(words)


def _is_snake_case(value: str) -> bool:
    return "_" in value and value.isidentifier()


def _introduces_value(named: _Named) -> bool:
    if named.name == "PASS":  # As test runners report a test.
        return named.link == "=" or named.form == "entry"
    if named.kind is Holds.LIKELY and named.form in ("space", "sentence", "fallback"):
        return False
    if named.form == "cell":
        return _CELL_START.search(named.before) is not None
    if named.form == "sentence" and named.link.endswith(" to "):
        return re.search(r"(?i)set|chang|updat|rotat", named.before[-60:] + named.link) is not None
    return named.form != "space" or named.link.isspace()


def _without_punctuation(value: str, named: _Named) -> str:
    """Drop what closes the statement, the bracket or the field of an address around a value."""
    if named.before.endswith(("?", "&")) or (named.name.islower() and re.search(r"&[a-z_]{3,}=", value)):
        value = value.partition("&")[0]
    value = value.removesuffix("**").rstrip(",;.:?" if named.form == "sentence" else ",;.:")
    while value and (at := ")]}".find(value[-1])) >= 0 and "([{"[at] not in value:
        value = value[:-1].rstrip(",;")
    return value


def _could_be_secret(value: str, named: _Named) -> bool:
    if is_placeholder(value, named.name) or is_ordinary(value):
        return False
    if named.kind is Holds.PERHAPS:
        return is_random(value)
    if named.kind is Holds.LIKELY:
        return is_strong(value) and " " not in value
    return len(value) >= (3 if named.kind is Holds.PASSWORD else 6) and re.search(r"[A-Za-z0-9]", value) is not None


def _is_quoted_secret(value: str, named: _Named) -> bool:
    if " " in value:  # A passphrase, unless it is a label, a message or the code between two strings.
        is_text = _SENTENCE.match(value) or not value.isascii() or re.search(r"[+,(]|\A | \Z", value)
        if named.kind is Holds.KEY or is_text:
            return False
    strong = is_strong(value) and " " not in value
    if "[" in named.link[1:] and "=" not in named.link.partition("[")[2]:  # The first item of a list.
        return strong
    if named.form == "argument":  # `["--token", "…"]` and `getenv("DB_PASSWORD", "…")`, but no list of fields.
        if named.is_flag:
            return not value.startswith("-")
        in_call = re.search(rf"\( ?{QUOTE}[\w#.\[=\"']{{0,30}}\Z", named.before)
        return in_call is not None and (strong or named.name.isupper() or _sets(named.before))
    if named.link.startswith("("):
        return strong or bool({"set", "with"} & set(split_words(named.name)))
    if strong or named.form == "fallback":
        return True
    return named.form != "space" or named.is_flag or named.name.isupper() or named.starts_line


def _sets(before: str) -> bool:
    return re.search(rf"\.(?:put|setProperty|fill|type)\({QUOTE}[^(]*\Z", before) is not None


def _is_code(value: str, named: _Named, ends: bool, code: bool) -> bool:
    """Tell whether a value without quotation marks is an expression, a type or a variable."""
    if not code and (ends or named.takes_plain_text) and (is_scrambled(value) or _DOTTED_PASSWORD.match(value)):
        return False
    if value[0] in "-{[(<=>|" and not is_random(value):
        return True
    if named.takes_plain_text:
        return (code and bool(_EXPRESSION.match(value))) or (named.name.endswith("PWD") and value[0] in "/~")
    if is_random(value) and len(value) > 30 and not code and not re.search(r",|\.[a-z]+\(|[a-z]{4}\.[a-z]{4}", value):
        return False
    if _EXPRESSION.match(value) or not _WITHOUT_SYNTAX.match(value):
        return True
    if not _IDENTIFIER.match(value):
        return False
    if _VARIABLE.search(value) and (code or not ends):
        return True
    if is_random(value) or named.form != "assignment":
        return False
    # A file of settings has its names in the first column, and a function its statements further in.
    is_statement = not _FIRST_COLUMN.search(named.before) or named.name.startswith(("self.", "this."))
    return code or (" = " in named.link and is_statement and not re.search(r"[a-z]\d{2,}\Z", value))


def _is_bare_secret(value: str, named: _Named, ends: bool, code: bool) -> bool:
    """`ends` tells whether the value is the last thing on its line, or in its sentence."""
    is_password = named.kind is Holds.PASSWORD
    if is_random(value):
        return True
    if named.form == "space":
        if named.is_flag:
            return not value.isupper() and (is_strong(value) or not code)
        if named.name in _DIRECTIVES or (named.name.isupper() and named.before.endswith(("ENV ", "ARG ", "setx "))):
            return True
        return is_password and is_strong(value) and re.search(r"[a-z]", value) is not None and not _is_snake_case(value)
    if named.form == "sentence":
        if describes(value):
            return False
        return is_strong(value) or (is_password and ends and value.isalnum() and named.link.endswith((" is ", "is: ")))
    if is_strong(value) or named.takes_plain_text or named.form == "entry":
        return True
    if named.form == "assignment":
        is_set = named.starts_line or (is_password and named.link.startswith((": ", "：", "=")))
        return ends and not code and is_set
    return named.form == "element" and named.name[0].islower() and named.before.endswith(("<", 'name="'))
