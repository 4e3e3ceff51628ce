"""Secrets that are known by their name: `password: …`, `API_KEY=…`, `--token …`, "the password is …"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from longreach.sources.secrets.names import FOREIGN_PASSWORDS, Holds, holds
from longreach.sources.secrets.values import is_placeholder, is_random, is_strong, words_of

# A quotation mark may be escaped, in JSON within JSON, and a line break may be written as \n.
_QUOTE = r"""\\{0,3}["'`]"""
_BREAK = r"(?:\r?\n|\\+n)"
_NAME_END = re.compile(r"[A-Za-z0-9_]{0,40}+(?:[.-][A-Za-z0-9_]{1,20}+){0,3}")
_NAME_START = re.compile(r"(?:(?<!\\)[A-Za-z0-9_.-]|(?<=\\)[^nrt\W])*\Z")
_GAP = rf"(?:[ \t]|{_BREAK}){{0,40}}"
#: What may stand between a name and its value. The name of the group that matches says which form it is.
_LINK = re.compile(
    rf"""(?:{_QUOTE})?\]?(?:\*\*)?(?:
        (?P<entry>  # "name": "DB_PASSWORD", "value": …
            (?:,|[ ]|{_BREAK}){_GAP}(?:{_QUOTE})?(?i:(?:parameter)?value|default)(?:{_QUOTE})?[ ]?[:=][ ]?)
        |(?P<assignment>
            (?::[ ]?[\w\[\]|&? ]{{1,30}}?[ ]|[ ]string[ ])=[ ]  # With a type.
            |[ \t]{{0,40}}(?::=|=>|\?=|[!=]==?(?=[ ]?{_QUOTE})|=|:-(?![ ])|:(?!:)|：)(?:\*\*)?[ \t]{{0,40}}
            (?:[|>][-+]?{_BREAK}[ ]+  # A block of YAML.
                |\(?{_BREAK}[ \t]+(?={_QUOTE}(?![^\n]{{0,200}}{_QUOTE}:))
                |(?:\[\]byte|Secret\w*|Some|String::from|new[ ]String|Buffer\.from|bytes|str)\((?={_QUOTE}))?)
        |(?P<element>>[ ]?(?=[^<\n]{{1,500}}</))
        |(?P<cell>[ ]+\|[ ]+(?=[^|\n]{{1,200}}(?:\||\Z|\n)))
        |(?P<argument>,{_GAP}(?:default=)?(?={_QUOTE}))
        |(?P<fallback>(?:\(|\)?[ ](?:\|\||\?\?|or)[ ])(?=["']))
        |(?P<sentence>
            (?:[ ](?:for|of|on|to|in)(?:[ ][^\s,;:]{{1,40}}){{1,4}}?)?
            (?:[ ](?:is|was|ist|est|es|to)(?:[ ](?:now|still|just|(?:set|changed|reset)[ ]to))?:?|:)[ ]
            |[ ]?(?:是|为|は)[ ]?)
        |(?P<space>[ \t]{{1,40}})
    )""",
    re.X,
)
_QUOTED = re.compile(
    r"""(?:[bru@]|\*\*)?(?:(\\{1,3}["'])([^\n]{1,4000}?)\1|("{3}|'{3})\s*(\S{1,4000}?)\s*\3"""
    r"""|(["'`])((?:(?!\5)[^\\\n]|\\.){0,4000})\5|[“‘«「]([^\n”’»」]{1,200})[”’»」])"""
)
_BARE = re.compile(r"""(?:(?!\\+[nrt"']|</|&quot;|;[A-Za-z_][\w ]{0,30}=|,\s|[。，、；])[^\s"'`]){1,200}""")
_REST_OF_KEY = re.compile(r"(?:(?<=\S{200})[\w+/=.-]*)?")
_LINE_END = re.compile(rf"[ \t]*(?:\Z|{_BREAK}|[#|]|//|</|\\+\n)|[;&]\w|{_QUOTE}")
_LINE_START = re.compile(rf"(?:\A|{_BREAK}|\d[\t→:]|[\"'{{,;])[ \t]*(?:[-+*#>] ?|//|\*\*|export |set |ENV |ARG )*\Z")
_CELL_START = re.compile(r"(?:\A|\n|\| )[\w* -]{0,30}\Z")
_EXPRESSION = re.compile(
    r"[!&*@$(\[{<-]*[A-Za-z_][\w.?:>-]*[(\[<]|[!&*@$]*[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?\Z"
)
_FIRST_COLUMN = re.compile(rf"(?:\A|{_BREAK}|\d[\t→])[+-]?\Z")
_WITHOUT_SYNTAX = re.compile(r"[!#%^@$*]?[^\W_][\w!@#$%^&*+/=~.?-]*\Z")
_IDENTIFIER = re.compile(r"[&*]?[A-Za-z_]\w*\??\Z")
_SENTENCE = re.compile(r"[^a-z\d].* |.* .*[.!?:]\Z|(?i:.*\b(?:pass\w*|secret|key|token|the|is|not|must|be|to|of)\b)")
#: Words that follow a secret's name in code and in prose, and are no secret themselves.
_ORDINARY_WORDS = """
    absent any array ask async auto await bad blank bool boolean buffer byte bytes char correct default dict else empty
    error expired false fine float for found function good hash if include incorrect int integer known lambda list long
    lost nil no not number object off ok omit on optional present prompt read ready reset return right safe same self
    sent set short shown skip stdin str strong sure text that true unchanged undefined unique unknown unset valid
    varchar void weak what which yes secure insecure too here there different important mandatory necessary automatic
    """
_ORDINARY = re.compile(
    rf"(?i)(?:{'|'.join([*_ORDINARY_WORDS.split(), *FOREIGN_PASSWORDS])}|n/a|same-origin|0x0+"
    r"|[a-z]{2,}(?:ed|ing|ly|able|ible|ive))\Z"
)
_VARIABLE = re.compile(r"(?i)\A[a-z_]*(?:pass|pwd|secret|key|token|cred)[a-z_]*(?:\d|_?sha256|_?b64)?\Z")
_TYPE = re.compile(r"(?:[a-z_]+\.)*(?:[A-Z]\w*)?(?:Credentials?|PrivateKey|SecretStr|SecureString)[A-Za-z]*\Z")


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
        return self.link == "=" and (self.name.isupper() or self.is_flag or self.before.endswith((";", "&", "?")))


def named_secret(text: str, cue_start: int, cue_end: int, code: bool) -> Iterator[tuple[int, int]]:
    """Yield the range of the value that follows the name around a cue, if that value is a secret.

    In `code`, a value without quotation marks is usually an expression.
    """
    end = _NAME_END.match(text, cue_end).end()  # type: ignore[union-attr]
    if not (link := _LINK.match(text, end)):
        return
    start = _NAME_START.search(text, max(cue_start - 60, 0), cue_start).start()  # type: ignore[union-attr]
    if not (kind := holds(text[start:end])):
        return
    named = _Named(text[start:end], kind, text[max(start - 200, 0) : start], link[0], link.lastgroup or "")
    if not _introduces_value(named):
        return
    if quoted := _QUOTED.match(text, link.end()):
        group = quoted.lastindex or 0
        if _could_be_secret(quoted[group], named) and _is_quoted_secret(quoted[group], named):
            yield quoted.span(group)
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


def _introduces_value(named: _Named) -> bool:
    if named.form == "cell":
        return _CELL_START.search(named.before) is not None
    if named.form == "sentence" and named.link.endswith(" to "):
        return re.search(r"(?i)set|chang|updat|rotat", named.before[-60:] + named.link) is not None
    return named.form != "space" or named.link.isspace()


def _without_punctuation(value: str, named: _Named) -> str:
    """Drop what closes the statement, the bracket or the field of an address around a value."""
    if named.before.endswith(("?", "&")) or (named.name.islower() and re.search(r"&\w{2,}=", value)):
        value = value.partition("&")[0]
    value = value.removesuffix("**").rstrip(",;.:?" if named.form == "sentence" else ",;.:")
    while value and (at := ")]}".find(value[-1])) >= 0 and "([{"[at] not in value:
        value = value[:-1].rstrip(",;")
    return value


def _could_be_secret(value: str, named: _Named) -> bool:
    if named.kind is Holds.PERHAPS:
        return is_random(value) and not is_placeholder(value)
    if len(value) < (3 if named.kind is Holds.PASSWORD else 6) or is_placeholder(value, named.name):
        return False
    is_constant = re.fullmatch(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+", value) and not is_random(value)
    return (
        not (is_constant or _ORDINARY.match(value) or _TYPE.match(value))
        and re.search(r"[A-Za-z0-9]", value) is not None
    )


def _is_quoted_secret(value: str, named: _Named) -> bool:
    if " " in value:  # A passphrase, unless it is a label, a message or the code between two strings.
        is_text = _SENTENCE.match(value) or not value.isascii() or re.search(r"[+,(]|\A | \Z", value)
        if named.kind is Holds.KEY or is_text:
            return False
    strong = is_strong(value) and " " not in value
    if named.form == "argument":  # `["--token", "…"]` and `getenv("DB_PASSWORD", "…")`, but no list of fields.
        if named.is_flag:
            return not value.startswith("-")
        return (strong or named.name.isupper()) and re.search(rf"\( ?{_QUOTE}\Z", named.before) is not None
    if strong:
        return True
    if named.form == "fallback":
        return not named.link.startswith("(") or words_of(named.name)[0] in ("set", "with", "password")
    if named.form == "space":
        return named.is_flag or named.name.isupper() or named.starts_line
    return not named.link.endswith("(")


def _is_code(value: str, named: _Named, ends: bool, code: bool) -> bool:
    """Tell whether a value without quotation marks is an expression, a type or a variable."""
    if value[0] in "-{[(<=>|" and not is_random(value):
        return True
    if named.takes_plain_text:
        return (code and bool(_EXPRESSION.match(value))) or (named.name.endswith("PWD") and value[0] in "/~")
    if is_random(value) and len(value) > 30 and not code and not re.search(r",|\.[a-z]+\(|[a-z]{4}\.[a-z]{4}", value):
        return False
    if _EXPRESSION.match(value) or not (_WITHOUT_SYNTAX.match(value) or value[0] in "+/_-"):
        return True
    if not _IDENTIFIER.match(value):
        return False
    if _VARIABLE.search(value) and (code or not ends):
        return True
    if is_random(value) or named.form != "assignment":
        return False
    # A file of settings has its names in the first column, and a function its statements further in.
    return code or (" = " in named.link and not is_strong(value) and not _FIRST_COLUMN.search(named.before))


def _is_bare_secret(value: str, named: _Named, ends: bool, code: bool) -> bool:
    """`ends` tells whether the value is the last thing on its line, or in its sentence."""
    is_password = named.kind is Holds.PASSWORD
    if is_random(value):
        return True
    if named.form == "space":
        if named.is_flag:
            return not value.isupper() and (is_strong(value) or not code)
        return is_password and ((named.starts_line and ends and not code) or bool(re.match(r"[A-Za-z].*\d\d", value)))
    if is_strong(value) or named.takes_plain_text or named.form == "entry":
        return True
    if named.form == "sentence":
        return is_password and ends and value.isalnum() and not named.link.endswith((" to ", ": "))
    if named.form == "assignment":
        return ends and not code and (named.starts_line or (is_password and named.link.startswith((": ", "："))))
    return named.form == "element" and named.name[0].islower() and named.before.endswith("<")
