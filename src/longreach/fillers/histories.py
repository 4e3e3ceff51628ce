"""Conversations as filler: those of a user's logs, or generated ones."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, islice

from longreach.core.seeds import seeded
from longreach.core.text import Span
from longreach.core.turns import Message, Tool, decode, encode, steps_of
from longreach.fillers import generated_history
from longreach.fillers.base import EndlessFiller, Filler, following, once_around
from longreach.sources.logs.loading import Logs, load_logs
from longreach.sources.materials import Materials
from longreach.sources.wrapping import BLOCK
from longreach.tokens.cuts import join_units
from longreach.tokens.index import units

SYSTEM = "You are a helpful assistant in a long working session. Follow the user's instructions."
# Evidence borrows the calls of a history, and a longer one would crowd short prompts.
_LONGEST_CALL, _MOST_CALLS = 240, 200


@dataclass(frozen=True, eq=False)
class Histories:
    """Conversations to plant evidence in, with the system prompt and the tools that they need."""

    filler: Filler
    system: str
    tools: tuple[Tool, ...]
    logs: Logs | None = None

    @cached_property
    def tool_steps(self) -> list[tuple[Message, Message]]:
        """Some short tool calls with their results, whose shape planted results take."""
        steps = (decode(str(step)) for span in islice(self.filler.spans(0), 24) for step in units(span))
        pairs = [
            (Message("assistant", "", step[-2].calls), step[-1])
            for step in steps
            if step[-1].role == "tool"
            and len(step[-2].calls) == 1
            and len(step[-2].calls[0].arguments) <= _LONGEST_CALL
        ]
        return seeded("tool steps").sample(pairs, min(len(pairs), _MOST_CALLS))


class ConversationFiller(Filler):
    """Conversations one after another. After the last it goes on with the first, up to where it began."""

    kind = "turns"

    def __init__(self, conversations: Iterable[Sequence[Message]], digest: str) -> None:
        self._blocks = list(_blocks(step for conversation in conversations for step in steps_of(conversation)))
        self._digest = digest
        self._source = cache(lambda number: join_units(map(encode, self._blocks[number]), "turns"))
        self._ends = list(accumulate(map(len, self._blocks)))

    def spans(self, start: float) -> Iterator[Span]:
        step = int(start * self._ends[-1])
        first = bisect_right(self._ends, step)
        source, others = self._source(first), map(self._source, following(first, len(self._blocks)))
        return once_around(source, source.cuts[step - self._ends[first] - 1], others)

    def fingerprint(self) -> str:
        return self._digest


def logged_histories(path: str, materials: Materials) -> Histories:
    logs = materials.read(path, "logs", Logs, lambda: load_logs(path, keep_secrets=materials.keep_secrets))

    def make() -> Histories:
        filler = ConversationFiller(logs.conversations, logs.digest)
        return Histories(filler, logs.preamble.system or SYSTEM, logs.preamble.tools, logs)

    return materials.once(("histories", path), make)


@cache
def generated_histories(kind: str) -> Histories:
    """Endless histories of a coding agent ("agent") or of a chat without tools ("chat")."""
    exchange = generated_history.agent_exchange if kind == "agent" else generated_history.chat_exchange

    def block(number: int) -> Iterator[str]:
        rng, size = seeded("history", kind, number), 0
        while size < BLOCK:
            for step in map(encode, steps_of(exchange(rng))):
                size += len(step)
                yield step

    return Histories(EndlessFiller(block, "turns"), SYSTEM, generated_history.TOOLS if kind == "agent" else ())


def _blocks(steps: Iterable[list[Message]]) -> Iterator[list[list[Message]]]:
    block: list[list[Message]] = []
    size = 0
    for step in steps:
        block.append(step)
        size += sum(len(message.text) + sum(len(call.arguments) for call in message.calls) for message in step)
        if size >= BLOCK:
            yield block
            block, size = [], 0
    if block:
        yield block
