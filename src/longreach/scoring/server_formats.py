"""Takes a server's formatting out of a reply, so that every task reads the same words whichever server sent them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from longreach.core.tool_text import read_written_calls
from longreach.core.turns import Tool, split_calls, with_calls
from longreach.scoring.thinking import split_thinking

#: A special token in the usual brackets, or one of the few that are spelled otherwise.
_TOKEN = (
    r"(?:<[|｜][^<>\s]{1,40}>|<\w{1,20}\|>|</?s>|<(?:eos|bos|pad|end_of_turn|start_of_turn|end_of_utterance|seed:[be]os)>"
    r"|\[/?INST\]|\[e~\[)"
)
_SPACE = r"[\s\ufeff\u200b]"
#: Tokens that open a turn or a channel, with the words that name it.
_HEADER = re.compile(
    rf"(?:{_SPACE}|{_TOKEN}(?:(?:assistant|model|final)(?=\n|{_TOKEN}))?|\Aassistant(?=\n\n|{_TOKEN}))*+"
)
_TOKENS = re.compile(rf"{_TOKEN}(?:{_SPACE}|{_TOKEN})*+")
#: The opening of the next turn, which a model goes on to write where the server does not stop at the turn's end.
_NEXT_TURN = re.compile(
    r"(?<![\"'` ])(?:<[|｜][uU]ser[|｜]>|"
    r"(?:<\|(?:im_start|start|start_header_id|header_start|start_of_role|turn)\|?>|<start_of_turn>)(?:user|system)\b)"
)


class WrittenReply(NamedTuple):
    """A reply as the model meant it."""

    text: str
    #: Whether the model ended its turn, even if the server then let it write on to the output limit.
    finished: bool
    #: Whether a tool call had to be read out of the reply's text.
    call_as_text: bool


def as_written(response: str, finished: bool, tools: Sequence[Tool] = (), golds: Sequence[str] = ()) -> WrittenReply:
    """Remove thinking, and the space and special tokens around a reply, and read any call that was left as text.

    A token that one of the `golds` holds is part of the answer, and stays.
    """
    words, calls = split_calls(split_thinking(response)[0])
    if (turn := _NEXT_TURN.search(words)) and _is_leftover(turn[0], golds):
        words, finished = words[: turn.start()], True
    text = with_calls(words, calls) if calls else words
    words, read = split_calls(read_written_calls(text, tools) if tools else text)
    words = _trimmed(words, golds, finished)
    return WrittenReply(with_calls(words, read) if read else words, finished, len(read) > len(calls))


def _trimmed(words: str, golds: Sequence[str], finished: bool) -> str:
    header = _HEADER.match(words)
    assert header
    words = words[header.end() :] if _is_leftover(header[0], golds) else words.lstrip()
    for tokens in _TOKENS.finditer(words):
        if tokens.end() == len(words) and _is_leftover(tokens[0], golds):
            return words[: tokens.start()].rstrip()
    # In a reply that was cut off, a space at the end shows that the last word is whole.
    return words.rstrip() if finished else words


def _is_leftover(text: str, golds: Sequence[str]) -> bool:
    return not any(token in gold for token in re.findall(_TOKEN, text) for gold in golds)
