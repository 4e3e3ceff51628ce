"""Secrets whose name stands on an earlier line: a table's column of passwords, and the data of a Kubernetes Secret."""

import re
from collections.abc import Iterator

from longreach.sources.secrets.names import Holds, holds
from longreach.sources.secrets.values import is_placeholder, is_strong

KUBERNETES_CUES = ("kind: secret", '"kind": "secret"')

_LONGEST_HEADER = 400
_LINE = re.compile(r"[^\n]*\n?")
#: Headings between bars, or with no space around their commas, semicolons or tabs, unlike a list in code.
_HEADER = re.compile(r'[\w *#/-]*+(\|)[\w *#/|-]++|"?\w[\w #/"-]*+([,;\t])"?\w[\w #/"-]*+(?:\2"?\w[\w #/"-]*+)*+')
_BEFORE_SEPARATOR = re.compile(r'[a-z*" ]{0,12}(?:[|,;\t]|\n)', re.I)
_DATA = re.compile(r'^( *)"?(?:stringData|data)"?: ?\{?\n((?:\1 [^\n]*(?:\n|\Z))+)', re.M)
_ENTRY = re.compile(r"""^ +"?(?!(?:type|host|port|database|provider)\b)[\w.-]+"?: +["']?([^\s"'|>][^\n"']*)""", re.M)
_NEXT_OBJECT = re.compile(r'^(?:---|- apiVersion|kind: |\s*"kind": )', re.M)
_REACH = 10_000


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
        if not max(column, 1) < len(cells) <= len(headings) or line[0].strip() == header[0].strip():
            return
        value = cells[column][0].strip(' "`')
        # A list of options that has a row named "password" goes on with the names of other options.
        if " " not in value and not is_placeholder(value) and (is_strong(value) or _names_accounts(headings)):
            at = text.index(value, cells[column].start())
            yield at, at + len(value)


def _names_accounts(headings: list[str]) -> bool:
    return any(re.fullmatch(r"(?i)\W*(?:user ?(?:name)?|login|account|e-?mail|service|host)\W*", h) for h in headings)


def kubernetes_secrets(text: str, cue_start: int, cue_end: int) -> Iterator[tuple[int, int]]:
    """Yield the ranges of the values of the Secret whose `kind` is at the cue. Its data may stand before that line."""
    if not re.match(r",?\r?(?:\n|\Z)", text[cue_end : cue_end + 3]):
        return
    earlier = [found.end() for found in _NEXT_OBJECT.finditer(text, max(cue_start - _REACH, 0), cue_start)]
    later = _NEXT_OBJECT.search(text, cue_end, cue_end + _REACH)
    start = earlier[-1] if earlier else max(cue_start - _REACH, 0)
    for data in _DATA.finditer(text, start, later.start() if later else cue_end + _REACH):
        for entry in _ENTRY.finditer(text, *data.span(2)):
            if not is_placeholder(entry[1]):
                yield entry.span(1)
