"""Reads what `--logs` names: tells each file's format, drops repeats, mends the conversations and masks secrets."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs, LeftOut
from longreach.core.turns import Message, encode, sendable
from longreach.sources.limits import FileError
from longreach.sources.logs import files
from longreach.sources.logs.conversation import LoggedContext, Omitted
from longreach.sources.logs.formats.base import LogFormat, by_precedence
from longreach.sources.logs.masking import masked_conversations
from longreach.sources.logs.mending import mended, tool_name
from longreach.sources.logs.preamble import Opening, Preamble, choose_preamble
from longreach.sources.paths import existing_path
from longreach.sources.secrets.gate import Gate

#: Conversations are kept up to this many characters, about eight million tokens. Larger logs are sampled.
MAX_KEPT = 32_000_000

# A trace may start with many spans that are not a model's.
_LOOKED_AT = 10_000


@dataclass(frozen=True, eq=False)
class Logs:
    #: Whole exchanges, with secrets masked.
    conversations: tuple[tuple[Message, ...], ...]
    preamble: Preamble
    #: The format that holds most of the text.
    format: str
    #: How conversations of that format began, where the log records the tokens of their first call.
    openings: tuple[Opening, ...]
    inputs: Inputs
    digest: str
    gate: Gate


def load_logs(spec: str, *, keep_secrets: bool = False) -> Logs:
    """Read a file, a folder or an archive. A process reads it again only if it has changed."""
    path = existing_path(spec)
    changed = [p.stat().st_mtime_ns for p in (path.rglob("*") if path.is_dir() else [path]) if p.is_file()]
    return _load(path.resolve(), (len(changed), max(changed, default=0)), keep_secrets)


def read_conversations(path: Path, omitted: Omitted, left_out: list[LeftOut]) -> Iterator[LoggedContext]:
    """Yield every context as its log has it, before mending and masking."""
    formats = by_precedence()
    for found in files.streams(path):
        if isinstance(found, LeftOut):
            left_out.append(found)
            continue
        name, stream = found
        count, own = 0, Counter[str]()
        try:
            for conversation in _read_file(formats, files.values(stream, name, own), own):
                if conversation.messages:
                    count += 1
                    yield conversation
            if not count:
                left_out.append(LeftOut(name, files.unread_reason(own)))
        except FileError as error:
            left_out.append(LeftOut(name, error.reason))
        except files.DAMAGE:
            left_out.append(LeftOut(name, "it is damaged, and was read only as far as possible"))
        omitted.update(own if count else {})


def is_log(path: Path) -> bool:
    """Tell whether a file, or one of the first in a folder, begins like a log of conversations."""
    formats = by_precedence()
    for found in islice(files.streams(path), 8):
        with suppress(FileError, *files.DAMAGE):
            values = () if isinstance(found, LeftOut) else islice(files.values(found[1], found[0], Counter()), 20)
            if any(known.recognises(value) for value in values for known in formats):
                return True
    return False


def _read_file(formats: list[LogFormat], values: Iterator[Any], omitted: Omitted) -> Iterator[LoggedContext]:
    for value in islice(values, _LOOKED_AT):
        if found := next((known for known in formats if known.recognises(value)), None):
            yield from found.read(chain([value], values), omitted)
            return


class _ContextSample:
    """Keeps conversations up to a size, chosen by a hash of how they begin, and none that another one continues."""

    def __init__(self) -> None:
        self.read, self.repeats, self.characters = 0, 0, 0
        self._kept: dict[int, LoggedContext] = {}
        self._ranks: list[tuple[int, int]] = []
        self._size, self._cutoff = 0, 2**64
        self._beginnings: set[int] = set()
        self._ends: dict[int, int] = {}

    def add(self, conversation: LoggedContext) -> None:
        self.read += 1
        # A logged reply and its copy in the next request may differ in their ids.
        keys = ((m.role, m.text.strip(), tuple(call[:2] for call in m.calls)) for m in conversation.messages)
        beginnings = list(accumulate(map(hash, keys), lambda before, key: hash((before, key))))
        if beginnings[-1] in self._beginnings:
            self.repeats += 1
            return
        for beginning in beginnings:
            if (size := self._ends.pop(beginning, None)) is not None:
                self.repeats += 1
                self.characters -= size
                if shorter := self._drop(beginning):
                    conversation.usage = shorter.usage | conversation.usage
        self._beginnings.update(beginnings)
        self._ends[beginnings[-1]] = conversation.characters
        self.characters += conversation.characters
        opening = encode(conversation.messages[:4]).encode()
        if (rank := int.from_bytes(hashlib.blake2b(opening, digest_size=8).digest())) < self._cutoff:
            self._kept[beginnings[-1]] = conversation
            self._size += conversation.characters
            heapq.heappush(self._ranks, (-rank, beginnings[-1]))
        while self._size > MAX_KEPT and len(self._kept) > 1:
            rank, key = heapq.heappop(self._ranks)
            self._cutoff = -rank
            self._drop(key)

    def _drop(self, key: int) -> LoggedContext | None:
        if dropped := self._kept.pop(key, None):
            self._size -= dropped.characters
        return dropped

    def kept(self) -> list[LoggedContext]:
        """Return the conversations in an order that depends on their content alone, and not on files' names."""
        return sorted(self._kept.values(), key=lambda c: hashlib.sha256(encode(c.messages).encode()).digest())


@lru_cache(maxsize=2)
def _load(path: Path, version: object, keep_secrets: bool) -> Logs:
    omitted, gate, sample = Counter[str](), Gate(keep_secrets), _ContextSample()
    left_out: list[LeftOut] = []
    for conversation in read_conversations(path, omitted, left_out):
        sample.add(conversation)
    kept, openings = [], []
    for raw in sample.kept():
        if not any(message.role == "assistant" and (message.text or message.calls) for message in raw.messages):
            omitted["conversations without a reply"] += 1
            continue
        tools = [tool._replace(name=tool_name(tool.name)) for tool in raw.tools]
        kept.append(
            replace(raw, messages=list(mended(raw.messages, omitted)), system=sendable(raw.system), tools=tools)
        )
        if (
            raw.fresh
            and raw.usage
            and min(raw.usage) <= next(n for n, m in enumerate(raw.messages) if m.role == "assistant")
        ):
            openings.append((raw.format, Opening(encode(raw.messages[: min(raw.usage)]), raw.usage[min(raw.usage)])))
    if not kept:
        cause = f" {left_out[0].name}: {left_out[0].reason}." if left_out else ""
        *names, last = (name for known in by_precedence() for name in (known.name, *known.dialects))
        raise InputError(f"There is no conversation in {path}.{cause} --logs reads {', '.join(names)} or {last}.")
    kept = masked_conversations(kept, gate, omitted)
    preamble = choose_preamble(kept)
    conversations = tuple(tuple(preamble.within(c.messages, omitted)) for c in kept)
    sizes = Counter[str]()
    for conversation in kept:
        sizes[conversation.format] += conversation.characters
    main = sizes.most_common(1)[0][0]
    digest = hashlib.sha256(repr(preamble).encode())
    for messages_ in conversations:
        digest.update(encode(messages_).encode())
    omitted["repeats of a conversation's beginning"] += sample.repeats
    sentences = (*_sentences(kept, sample, omitted, gate), preamble.description)
    uncounted = gate.fork()
    own_openings = tuple(Opening(uncounted.masked(text), tokens) for name, (text, tokens) in openings if name == main)
    inputs = Inputs(sentences, tuple(left_out))
    return Logs(conversations, preamble, main, own_openings, inputs, digest.hexdigest()[:32], gate)


def _sentences(kept: list[LoggedContext], sample: _ContextSample, omitted: Omitted, gate: Gate) -> Iterator[str]:
    formats = ", ".join(f"{n:,} {name}" for name, n in Counter(c.format for c in kept).most_common())
    turns, calls = sum(len(c.messages) for c in kept), sum(len(m.calls) for c in kept for m in c.messages)
    noun = "conversation" if len(kept) == 1 else "conversations"
    yield f"Read {len(kept):,} {noun} ({formats}), with {turns:,} messages and {calls:,} tool calls."
    if sample.characters > MAX_KEPT:
        yield (
            f"They are a sample: the logs hold {sample.read - sample.repeats:,} conversations and "
            f"{sample.characters:,} characters, which is more than any prompt needs."
        )
    yield from gate.sentences("the logs")
    if dropped := +omitted:
        yield f"Left out of the logs: {', '.join(f'{name} ({count:,})' for name, count in dropped.most_common())}."
