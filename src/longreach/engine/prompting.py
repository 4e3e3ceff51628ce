"""The prompt of a trial: its problem, set in its filler."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from longreach.calls.calibration import FIRST_SAMPLES
from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.problem import Problem
from longreach.core.protocols import Progress
from longreach.core.results import Condition
from longreach.core.seeds import Draw
from longreach.core.text import Span, render
from longreach.core.turns import readable
from longreach.engine.sharing import Sharing
from longreach.fillers.base import Filler
from longreach.fillers.loading import format_1_filler, load_filler
from longreach.fillers.parallel import plain_sentence
from longreach.languages.language import ENGLISH, find_language
from longreach.prompts.build import Builder, Prompt, TooLittleFiller
from longreach.prompts.conversation import build_conversation, conversation_alone
from longreach.prompts.in_order import InOrder
from longreach.prompts.layouts import parse_layout
from longreach.prompts.wording import Wording
from longreach.study.plan import Setup
from longreach.tasks import hooks
from longreach.tasks.base import DocumentTask, Task, WholeTask, pieces_to_place
from longreach.tasks.multilingual import MultilingualTask
from longreach.tokens.index import units

# A probe stays well under the smallest window that a server is likely to have.
_PIECES, _PIECE, _ROUNDS = 3, 600, 3


class Prompter:
    def __init__(self, progress: Progress, keep_secrets: bool = False) -> None:
        self._progress, self._keep_secrets = progress, keep_secrets
        self._fillers: dict[str, Filler] = {}
        self._sharing: dict[Setup, Sharing] = {}

    def filler(self, name: str) -> Filler:
        if name not in self._fillers:
            self._fillers[name] = load_filler(name, self._progress, keep_secrets=self._keep_secrets)
        return self._fillers[name]

    def keep_text(self, name: str, fingerprint: str | None) -> None:
        """Go on with the text that a run of format 1 began with, where today's readers give its files another."""
        today = self.filler(name)
        earlier = (
            format_1_filler(name, self._keep_secrets) if fingerprint and fingerprint != today.fingerprint() else None
        )
        if earlier and earlier.kind == today.kind and earlier.fingerprint() == fingerprint:
            self._fillers[name] = earlier

    def inputs(self, tasks: Iterable[Task]) -> Inputs:
        """What these tasks and the fillers loaded so far were given, and what of that they mask or leave out."""
        return Inputs.joined([*(task.inputs() for task in tasks), *(f.withheld for f in self._fillers.values())])

    def sharing(self, setup: Setup) -> Sharing:
        if setup not in self._sharing:
            self._sharing[setup] = Sharing(setup, partial(self.spans, setup))
        return self._sharing[setup]

    def spans(self, setup: Setup, filler: str, number: int, problem: Problem | None = None) -> Iterator[Span]:
        start = _start(setup, number)
        if own := hooks.own_filler(setup.task, filler):
            return own(problem or setup.problem(number), start)
        return hooks.adapted(setup.task, self.filler(filler)).spans(start)

    def prompt(self, setup: Setup, condition: Condition, number: int, builder: Builder, scale: float = 1) -> Prompt:
        """`scale` corrects an estimated count."""
        task, problem = setup.task, setup.problem(number)
        wording = setup.wording(problem)
        reply = wording.max_tokens if setup.count == "prompt+reply" else 0
        length = int(max(condition.length - reply, 1) * scale * setup.tokens_per_unit(builder.meter))
        if isinstance(task, WholeTask):
            return builder.whole(
                wording, lambda n: task.context(problem, n), length if condition.length else task.baseline_length
            )
        if wording.turns and not condition.share_context:
            wording = replace(wording, tools_as_text=builder.meter.turns.tools_as_text)
            return self._conversation(setup, condition, number, builder, wording, length)
        evidence, around = pieces_to_place(task, problem), None
        if isinstance(task, DocumentTask) and not condition.share_context:
            around = task.surroundings(problem, condition.filler, _start(setup, number))
        in_order = around and InOrder(builder, wording, problem.evidence, around)
        if not condition.length:
            alone = in_order.alone() if in_order else builder.alone(wording, evidence)
            aside = _aside(setup, number)
            return builder.opened_with(aside, alone) if aside else alone
        assert condition.filler and condition.layout
        layout, count_filler = parse_layout(condition.layout), setup.count == "filler"
        depths = layout.depths(len(evidence), Draw(setup.seed, number))
        try:
            if in_order:
                return in_order.build(depths, length, fixed=layout.kind != "scatter", count_filler=count_filler)
            if condition.share_context:
                return self.sharing(setup).prompt(condition, number, builder, length)
            spans = self.spans(setup, condition.filler, number)
            return builder.build(wording, evidence, depths, spans, length, count_filler=count_filler)
        except TooLittleFiller as error:
            error.args = (f"Too little text in {condition.filler} for length {condition.length:,}. {error}",)
            raise

    def _conversation(
        self, setup: Setup, condition: Condition, number: int, builder: Builder, wording: Wording, length: int
    ) -> Prompt:
        evidence = setup.problem(number).evidence
        if not condition.length:
            return conversation_alone(builder, wording, evidence, _aside(setup, number))
        assert condition.filler and condition.layout
        depths = parse_layout(condition.layout).depths(len(evidence), Draw(setup.seed, number))
        spans, count_filler = self.spans(setup, condition.filler, number), setup.count == "filler"
        try:
            return build_conversation(builder, wording, evidence, depths, spans, length, count_filler=count_filler)
        except TooLittleFiller as error:
            error.args = (f"Too little text in the conversations for length {condition.length:,}. {error}",)
            raise

    def samples(self, setup: Setup, filler: str | None) -> Iterable[str]:
        """Short texts from all over the filler, to learn how a server counts it."""
        if isinstance(setup.task, WholeTask):
            return [setup.task.context(setup.problem(n), 200)[: _PIECE * _PIECES].strip() for n in range(2)]
        if filler is None:
            return []
        spread = Setup(setup.task, setup.seed, setup.frame)

        def drawn(turn: int) -> list[str]:
            size = FIRST_SAMPLES * _PIECES
            pieces = [_beginning(self.spans(spread, filler, n)) for n in range(turn * size, (turn + 1) * size)]
            return [text for n in range(FIRST_SAMPLES) if (text := "".join(pieces[n::FIRST_SAMPLES]).strip())]

        texts = drawn(0)
        # Files that hold evidence surround it themselves, and may be all the files that there are.
        if not texts and not isinstance(setup.task, DocumentTask):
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


def _start(setup: Setup, number: int) -> float:
    """Where in its filler a problem starts, from 0 up to 1."""
    return 0.0 if setup.start == "fixed" else Draw(setup.seed, number).rng("start").random()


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
