"""The prompt of a trial: its problem, set in its filler."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice

from longreach.calls.calibration import FIRST_SAMPLES
from longreach.core.errors import InputError
from longreach.core.results import Condition
from longreach.core.seeds import Draw
from longreach.core.text import Span, render
from longreach.core.turns import readable
from longreach.engine.building.shared_contexts import Sharing
from longreach.fillers.parallel import plain_sentence
from longreach.languages.language import ENGLISH, find_language
from longreach.prompts.build import Builder, Prompt, TooLittleFiller
from longreach.prompts.context import Placement
from longreach.prompts.layouts import parse_layout
from longreach.study.setup import Setup
from longreach.tasks.base import WholeTask
from longreach.tasks.multilingual import MultilingualTask
from longreach.tokens.index import units

# A probe stays well under the smallest window that a server is likely to have.
_PIECES, _PIECE, _ROUNDS = 3, 600, 3


class Prompter:
    """Builds the prompts of one setup."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    @cached_property
    def sharing(self) -> Sharing:
        return Sharing(self._setup)

    def prompt(self, condition: Condition, number: int, builder: Builder, scale: float = 1) -> Prompt:
        """`scale` corrects an estimated count."""
        setup, problem = self._setup, self._setup.problem(number)
        wording = builder.suited(setup.wording(problem))
        context = setup.task.context_for([problem], condition.filler, setup.start_of(number))
        if not condition.length:
            return context.alone(builder, wording, _aside(setup, number))
        reply = wording.max_tokens if setup.count == "prompt+reply" else 0
        length = int(max(condition.length - reply, 1) * scale * setup.tokens_per_unit(builder.meter))
        if not condition.layout:
            return context.at(builder, wording, Placement(length))
        layout = parse_layout(condition.layout)
        depths = layout.depths(len(context.pieces), Draw(setup.seed, number))
        try:
            if condition.share_context:
                return self.sharing.prompt(condition, number, builder, length)
            return context.at(
                builder, wording, Placement(length, depths, layout.kind != "scatter", setup.count == "filler")
            )
        except TooLittleFiller as error:
            filler = "the conversations" if wording.turns else condition.filler
            error.args = (f"Too little text in {filler} for length {condition.length:,}. {error}",)
            raise

    def samples(self, filler: str | None) -> Iterable[str]:
        """Short texts from all over the filler, to learn how a server counts it."""
        task = self._setup.task
        if isinstance(task, WholeTask):
            return [task.context(self._setup.problem(n), 200)[: _PIECE * _PIECES].strip() for n in range(2)]
        if filler is None:
            return []
        spread = Setup(task, self._setup.seed, self._setup.frame)

        def drawn(turn: int) -> list[str]:
            size = FIRST_SAMPLES * _PIECES
            pieces = [_beginning(spread.filler(filler, n)) for n in range(turn * size, (turn + 1) * size)]
            return [text for n in range(FIRST_SAMPLES) if (text := "".join(pieces[n::FIRST_SAMPLES]).strip())]

        texts = drawn(0)
        # Files that hold evidence surround it themselves, and may be all the files that there are.
        if not texts and "docs" not in task.paths:
            raise InputError(f"The filler {filler} has no text for this task; choose another.")
        return chain(texts, chain.from_iterable(map(drawn, range(1, _ROUNDS))))


def _aside(setup: Setup, number: int) -> str:
    """A fresh sentence to open the baseline of a question that is drawn again; empty for a first draw.

    The same prompt gets the same reply, so without it one reply's luck would set the question's bar for good.
    """
    if not setup.set_size or number < setup.set_size:
        return ""
    language = setup.task.phrasebook if isinstance(setup.task, MultilingualTask) else find_language(ENGLISH)
    return plain_sentence(language, Draw(setup.seed, number).rng("aside")).strip()


def _beginning(spans: Iterator[Span]) -> str:
    taken: list[Span] = []
    for unit in (unit for span in islice(spans, 8) for unit in units(span)):
        if sum(u.end - u.start for u in taken) > _PIECE / 2:
            break
        taken.append(unit)
    text = readable(render(taken))
    if not text.isascii() and len(text.encode()) > 1.5 * len(text):  # Several tokens to a character.
        return text[: _PIECE // 4] + " "
    return text if len(text) <= _PIECE else text[:_PIECE].rpartition(" ")[0] + " "
