"""The prompt of a trial: its problem, set in its filler."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

from longreach.calls.calibration import FIRST_SAMPLES
from longreach.core.errors import InputError
from longreach.core.results import Condition
from longreach.core.seeds import Draw
from longreach.core.text import Span, render
from longreach.core.turns import readable
from longreach.engine.building.dealing import Dealer
from longreach.engine.building.rotation import Rotation
from longreach.engine.building.shared_contexts import SharedPrompts
from longreach.fillers.parallel import plain_sentence
from longreach.languages.language import ENGLISH, find_language
from longreach.prompts.build import Builder, Prompt, TooLittleFiller, TooShort
from longreach.prompts.context import Placement
from longreach.prompts.layouts import parse_layout
from longreach.store.shared_contexts import SharedContext, SharedContexts
from longreach.study.setup import Setup
from longreach.tasks.base import WholeTask
from longreach.tasks.multilingual import MultilingualTask
from longreach.tokens.index import units

# A probe stays well under the smallest window that a server is likely to have.
_PIECES, _PIECE, _ROUNDS = 3, 600, 3


class Prompter:
    """Builds the prompts of one setup. `planned` are the contexts that searches have planned."""

    def __init__(self, setup: Setup, planned: SharedContexts | None = None) -> None:
        self._setup, self._planned = setup, planned
        self._shared = SharedPrompts(setup)

    @cached_property
    def _rotation(self) -> Rotation:
        return Rotation(self._setup)

    def shared_context(self, condition: Condition, number: int) -> SharedContext | None:
        """Return the context that a trial has a place in: the one that a search planned, or else a grid's."""
        if not condition.share_context or not condition.length:
            return None
        if planned := self._planned and self._planned.find(condition, number):
            return planned if planned.members[1:] and condition.length <= planned.length else None
        return self._rotation.shared_context(condition, number) if self._setup.shared_layouts else None

    def dealer(self, axes: Condition, builder: Builder) -> Dealer:
        setup, form = self._setup, self._setup.task.shared_form()
        assert form
        if not setup.task.own_filler(axes.filler or ""):  # The evidence then stands apart from its documents.
            form = form._replace(places=lambda problem: ())
        wordings = (builder.suited(setup.wording(setup.problem(number))) for number in range(8))
        wording = max(builder.tokens(each.request(())) for each in wordings)
        scattered, tokens = axes.layout == "scatter", builder.meter.count
        return Dealer(
            form, setup.problem, tokens, wording, set_size=setup.set_size, scattered=scattered, seed=setup.seed
        )

    def in_shared_context(
        self, shared: SharedContext, condition: Condition, number: int, builder: Builder, scale: float
    ) -> Prompt | None:
        """Return a member's prompt; None where its evidence is not within the length, or all of it does not fit."""
        whole, length = (self._tokens(n, number, builder, scale) for n in (shared.length, condition.length))
        try:
            return self._shared.prompt(shared, condition, number, builder, whole, length)
        except TooShort:  # Unusually long evidence: each of the group gets a context of its own.
            if not shared.turns or not shared.members[1:]:
                return None
            alone = replace(shared, members=(number,), turns=(shared.turns[shared.members.index(number)],))
            return self.in_shared_context(alone, condition, number, builder, scale)

    def _tokens(self, length: int, number: int, builder: Builder, scale: float) -> int:
        setup = self._setup
        reply = setup.wording(setup.problem(number)).max_tokens if setup.count == "prompt+reply" else 0
        return int(max(length - reply, 1) * scale * setup.tokens_per_unit(builder.meter))

    def prompt(self, condition: Condition, number: int, builder: Builder, scale: float = 1) -> Prompt:
        """`scale` corrects an estimated count."""
        setup, problem = self._setup, self._setup.problem(number)
        wording = builder.suited(setup.wording(problem))
        context = setup.task.context_for([problem], condition.filler, setup.start_of(number))
        if not condition.length:
            return context.alone(builder, wording, _aside(setup, number))
        length = self._tokens(condition.length, number, builder, scale)
        if not condition.layout:
            return context.at(builder, wording, Placement(length))
        layout = parse_layout(condition.layout)
        depths = layout.depths(len(context.pieces), Draw(setup.seed, number))
        try:
            shared = self.shared_context(condition, number)
            if shared and (prompt := self.in_shared_context(shared, condition, number, builder, scale)):
                return prompt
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
