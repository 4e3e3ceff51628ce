"""Secrets whose name stands on an earlier line: in a table, a block of settings, or a Kubernetes Secret."""

import re
from collections.abc import Iterator

from longreach.sources.secrets.names import Holds, holds
from longreach.sources.secrets.values import is_placeholder, is_random, is_strong

KUBERNETES_CUES = ("kind: secret", '"kind": "secret"')
INSERT = "insert into "

_LONGEST_HEADER, _LONGEST_LIST = 400, 100
_LINE = re.compile(r"[^\n]*\n?")
#: Headings between bars, or with no space around their commas, semicolons or tabs, unlike a list in code.
_HEADER = re.compile(r'[\w *#/-]*+(\|)[\w *#/|-]++|"?\w[\w #/"-]*+([,;\t])"?\w[\w #/"-]*+(?:\2"?\w[\w #/"-]*+)*+')
_BEFORE_SEPARATOR = re.compile(r'[a-z*" ]{0,12}(?:[|,;\t]|\n)', re.I)
_DATA = re.compile(r'^( *)"?(?:stringData|data)"?: ?\{?\n((?:\1 [^\n]*(?:\n|\Z))+)', re.M)
_ENTRY = re.compile(r"""^ +"?(?!(?:type|host|port|database|provider)\b)[\w.-]+"?: +["']?([^\s"'|>][^\n"']*)""", re.M)
_NEXT_OBJECT = re.compile(r'^(?:---|- apiVersion|kind: |\s*"kind": )', re.M)
_REACH = 10_000
_RULE = re.compile(r"[-+|: ]{3,}\n")
_LIST = re.compile(r"""(?i:(?:word|ential)?s)\\?["']?(?:\]\n|:\n|:? ?=? ?\{)""")
_ITEM = re.compile(r"""[\s,]{0,80}\\?["']?[\w.-]{1,60}\\?["']? ?[:=] ?\\?["']?([^\s"',\\}]{1,4000})\\?["']?""")
_COLUMNS = re.compile(r"(?i)[^\s(]{1,100} ?\(([^()]{1,1000})\)\s+values")
_ROW = re.compile(r"\s*,?\s*\(((?:'[^']{0,2000}'|\([^()']{0,200}\)|[^()']){1,2000}+)\)")
_VALUE = re.compile(r"\s*(?:'([^']*)'|(?:'[^']*'|\([^()]*\)|[^,'(])*)\s*(?:,|\Z)")


def column_secrets(text: str, cue_start: int, cue_end: int) -> Iterator[tuple[int, int]]:
    """Yield the ranges of the cells below a table's heading such as "Password", where the cue is in that heading."""
    if not _BEFORE_SEPARATOR.match(text, cue_end):
        return
    start = text.rfind("\n", max(cue_start - _LONGEST_HEADER, 0), cue_start) + 1
    end = text.find("\n", cue_end, cue_end + _LONGEST_HEADER)
    if end < 0 or cue_start - start > _LONGEST_HEADER or not (header := _HEADER.fullmatch(text, start, end)):
        return
    separator = header[1] or header[2]
    headings, column = header[0].split(separator), text.count(separator, start, cue_start)
    heading = headings[column].strip(' "*')
    if len(heading.split()) > 3 or holds(heading) not in (Holds.PASSWORD, Holds.KEY):
        return
    cell = re.compile(rf'(?:"[^"\n]*"|[^{separator}\n])*')
    for line in _LINE.finditer(text, end + 1):
        cells, at = [], line.start()
        while at <= line.start() + len(line[0].rstrip("\n")) and (found := cell.match(text, at)):
            cells.append(found)
            at = found.end() + 1
        if _RULE.fullmatch(line[0]):
            continue
        if not max(column, 1) < len(cells) <= len(headings) or line[0].strip() == header[0].strip():
            return
        value = cells[column][0].strip(' "`')
        # A list of options that has a row named "password" goes on with the names of other options.
        if " " not in value and not is_placeholder(value) and (is_strong(value) or _names_accounts(headings)):
            at = text.index(value, cells[column].start())
            yield at, at + len(value)


def _names_accounts(headings: list[str]) -> bool:
    return any(re.fullmatch(r"(?i)\W*(?:user ?(?:name)?|login|account|e-?mail|service|host)\W*", h) for h in headings)


def listed_secrets(text: str, cue_start: int, cue_end: int) -> Iterator[tuple[int, int]]:
    """Yield the ranges of the random values that are listed under a name such as `secrets` or `api_keys`."""
    opening = _LIST.match(text, cue_end)
    if not opening or not re.search(r"(?i)secret|api.?key|token|pass|cred", text[max(cue_start - 4, 0) : cue_end]):
        return
    at = opening.end()
    for _ in range(_LONGEST_LIST):
        if not (item := _ITEM.match(text, at)):
            return
        if is_random(item[1]) and not is_placeholder(item[1]):
            yield item.span(1)
        at = item.end()


def inserted_secrets(text: str, at: int) -> Iterator[tuple[int, int]]:
    """Yield the ranges of the values that SQL's `INSERT INTO`, which ends at `at`, puts into columns of secrets."""
    if not (columns := _COLUMNS.match(text, at)):
        return
    kinds = [holds(name.strip(' \n`"[]')) for name in columns[1].split(",")]
    at = columns.end()
    while {Holds.PASSWORD, Holds.KEY} & set(kinds) and (row := _ROW.match(text, at)):
        for kind, value in zip(kinds, _VALUE.finditer(text, *row.span(1)), strict=False):
            if kind in (Holds.PASSWORD, Holds.KEY) and value[1] and not is_placeholder(value[1]):
                yield value.span(1)
        at = row.end()


def kubernetes_secrets(text: str, cue_start: int, cue_end: int) -> Iterator[tuple[int, int]]:
    """Yield the ranges of the values of the Secret whose `kind` is at the cue. Its data may stand before that line."""
    if not re.match(r",?(?:\n|\Z)", text[cue_end : cue_end + 3]):
        return
    earlier = [found.end() for found in _NEXT_OBJECT.finditer(text, max(cue_start - _REACH, 0), cue_start)]
    later = _NEXT_OBJECT.search(text, cue_end, cue_end + _REACH)
    start = earlier[-1] if earlier else max(cue_start - _REACH, 0)
    for data in _DATA.finditer(text, start, later.start() if later else cue_end + _REACH):
        for entry in _ENTRY.finditer(text, *data.span(2)):
            if not is_placeholder(entry[1]):
                yield entry.span(1)
