"""What a word processor does not show of an RTF file: hidden text, tracked deletions and entries for an index."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(rb"\\([a-zA-Z]+)(-?\d{1,10})? ?|\\'..|\\.|[{}]|[^\\{}]+", re.S)
_MAY_HIDE = re.compile(rb"\\(?:v|deleted|xe|tc)(?![a-zA-Z])")
# Control words that write something. All others set formatting or structure, which outlasts the hidden text.
_WRITING = {
    b"u", b"tab", b"line", b"emdash", b"endash", b"bullet", b"lquote", b"rquote", b"ldblquote", b"rdblquote", b"chftn",
}  # fmt: skip
# Groups that define things, and in which `\v` hides nothing.
_DEFINITIONS = {b"stylesheet", b"listtable", b"listoverridetable", b"fldinst"}
# Groups that belong to the place where they stand, and go with it if that is hidden.
_ATTACHED = {b"footnote", b"shp", b"pict", b"object"}


class _State(NamedTuple):
    hidden: bool = False
    deleted: bool = False
    #: The group of definitions that is open, if any.
    defining: bytes = b""
    #: In a style sheet, the style that is being defined.
    style: bytes = b""
    #: Whether the whole group is left out, whatever formatting it sets.
    dropped: bool = False


def without_hidden(content: bytes) -> bytes:
    return b"".join(_shown(content)) if _MAY_HIDE.search(content) else content


def _shown(content: bytes) -> Iterator[bytes]:
    state, outer, hidden_styles, at = _State(), list[_State](), set[bytes](), 0
    while token := _TOKEN.match(content, at):
        word, number, at = token[1], token[2], token.end()
        if word == b"bin":  # Raw bytes follow, which hold no text.
            at += max(int(number or 0), 0)
        elif token[0] == b"{":
            outer.append(state)
            yield token[0]
        elif token[0] == b"}":
            state = outer.pop() if outer else state
            yield token[0]
        elif word and word not in _WRITING:
            state = _after(state, word, number or b"", hidden_styles)
            if not state.dropped:
                yield token[0].rstrip() + b" "
        elif not state.dropped and (token[0] == rb"\*" or state.defining or not (state.hidden or state.deleted)):
            yield token[0]


def _after(state: _State, word: bytes, number: bytes, hidden_styles: set[bytes]) -> _State:
    """Apply a control word. A style that is defined as hidden is added to `hidden_styles`."""
    if word in _DEFINITIONS:
        return state._replace(defining=word)
    if word in (b"s", b"cs"):
        return state._replace(style=word + number, hidden=state.hidden or word + number in hidden_styles)
    if word == b"v":
        if state.defining == b"stylesheet" and number != b"0":
            hidden_styles.add(state.style)
        return state._replace(hidden=number != b"0")
    if word == b"deleted":
        return state._replace(deleted=number != b"0")
    if word == b"plain":
        return state._replace(hidden=False, deleted=False)
    if word in (b"xe", b"tc") or (word in _ATTACHED and (state.hidden or state.deleted)):
        return state._replace(dropped=True)
    return state
