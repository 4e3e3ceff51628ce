"""The prompts of trials that share a context, which is then read in full only once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from longreach.core.errors import InputError
from longreach.core.problem import Problem
from longreach.core.results import Condition
from longreach.core.seeds import Draw
from longreach.core.text import Segment, Source
from longreach.prompts.build import Builder, Prompt
from longreach.prompts.context import Context, Placement
from longreach.prompts.layouts import parse_layout
from longreach.prompts.wording import Wording
from longreach.store.shared_contexts import SharedContext
from longreach.study.setup import Setup
from longreach.tokens.cuts import sentence_cuts


class _Design(NamedTuple):
    context: Context
    #: That of the longest question.
    wording: Wording
    placement: Placement


class _Built(NamedTuple):
    prompt: Prompt
    #: The prompt's segments with all evidence as spans, which a run stores once and not with every question.
    segments: tuple[Segment, ...]


class SharedPrompts:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._built = lru_cache(maxsize=256)(self._build)
        # A prompt is needed to plan its trial, to price it and to send it.
        self._asked = lru_cache(maxsize=2048)(self._ask)

    def prompt(
        self, shared: SharedContext, condition: Condition, number: int, builder: Builder, whole: int, length: int
    ) -> Prompt | None:
        """Ask a member's question after the first `length` tokens of a context of `whole` tokens.

        Returns None where those do not hold all of its evidence.
        """
        prompt = self._asked(shared, condition, number, builder, whole, length)
        return prompt and replace(prompt)  # The copy, and not the cache, then holds the request's text.

    def _ask(
        self, shared: SharedContext, condition: Condition, number: int, builder: Builder, whole: int, length: int
    ) -> Prompt | None:
        filler, layout, problem = condition.filler or "", self._layout(shared, condition), self._setup.problem(number)
        built = self._built(shared, filler, layout, builder, whole, length)
        own = self._context(shared, [problem], filler, layout).pieces
        if not (found := _with_own_pieces(built, own)):
            return None
        segments, pieces, headings = found
        prompt = builder.measured(builder.suited(self._setup.wording(problem)), segments, pieces, built.prompt.kind)
        return replace(prompt, headings=headings)

    @staticmethod
    def _layout(shared: SharedContext, condition: Condition) -> str:
        """In a grid, one context serves all the layouts."""
        return "" if shared.turns else condition.layout or ""

    def _context(self, shared: SharedContext, problems: Sequence[Problem], filler: str, layout: str) -> Context:
        start = self._setup.start_of(shared.members[0])
        return self._setup.task.context_for(problems, filler, start, shared=layout != "scatter")

    def _build(
        self, shared: SharedContext, filler: str, layout: str, builder: Builder, whole: int, length: int
    ) -> _Built:
        context, wording, placement = self._design(shared, filler, layout, builder, whole)
        # The other questions are shorter, and their prompts must be near the length too.
        tight = replace(builder, tight=True)
        if length < whole:
            longer = self._built(shared, filler, layout, builder, whole, whole).prompt
            prompt = context.beginning(tight, longer, placement, length)
        else:
            prompt = context.at(tight, wording, placement)
        segments = list(prompt.context)
        for piece in prompt.pieces:
            text = str(segments[piece])
            source = Source(text, (0, len(text)), "turns") if wording.turns else Source(text, sentence_cuts(text))
            segments[piece] = source.whole()
        return _Built(prompt, tuple(segments))

    def _design(self, shared: SharedContext, filler: str, layout: str, builder: Builder, length: int) -> _Design:
        setup = self._setup
        problems = [setup.problem(number) for number in shared.members]
        wordings = [builder.suited(setup.wording(problem)) for problem in problems]
        if len({(wording.head, wording.system) for wording in wordings}) > 1:
            raise InputError("--share-context needs a template with the question after the context alone.")
        longest = max(wordings, key=lambda wording: builder.tokens(wording.request(())))
        context, count_filler = self._context(shared, problems, filler, layout), setup.count == "filler"
        if context.keeps_order:
            shares = parse_layout(layout).depths(len(context.pieces), Draw(setup.seed, shared.members[0]))
            if shared.ends:
                first, last = shared.ends
                shares = [first + (last - first) * n / max(len(shares) - 1, 1) for n in range(len(shares))]
            return _Design(context, longest, Placement(length, shares, False, count_filler))
        layouts = [setup.shared_layouts[(turn + shared.rotation) % len(setup.shared_layouts)] for turn in shared.turns]
        depths: dict[str, float] = {}
        for number, problem, name in zip(shared.members, problems, layouts or [layout] * len(problems), strict=True):
            pieces = self._context(shared, [problem], filler, layout).pieces
            for piece, depth in zip(
                pieces, parse_layout(name).depths(len(pieces), Draw(setup.seed, number)), strict=True
            ):
                depths.setdefault(piece, depth)
        evidence = sorted(depths, key=depths.__getitem__)
        context = replace(context, pieces=evidence)
        room = length if count_filler else length - context.alone(builder, longest).tokens
        sizes = [builder.meter.count(piece) for piece in evidence]
        shares = _filler_shares([depths[piece] for piece in evidence], sizes, room)
        return _Design(context, longest, Placement(length, shares, count_filler=count_filler))


def _with_own_pieces(built: _Built, own: Sequence[str]) -> tuple[list[Segment], list[int], tuple[int, ...]] | None:
    """Set one problem's evidence apart from the rest, which to it is filler. Neighbours' passages may have merged.

    Returns the segments, and which of them are its evidence and which are headings.
    """
    texts = {index: str(built.prompt.context[index]) for index in built.prompt.pieces}
    whole = {text: index for index, text in texts.items()}
    ranges: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for piece in own:
        index = whole.get(piece, next((index for index, text in texts.items() if piece in text), None))
        if index is None:
            return None
        ranges[index].append((start := texts[index].index(piece), start + len(piece)))
    segments: list[Segment] = []
    pieces, headings, heads = [], [], set(built.prompt.headings)
    for index, segment in enumerate(built.segments):
        if index in heads:
            headings.append(len(segments))
        if index not in ranges or isinstance(segment, str):
            segments.append(segment)
            continue
        at = 0
        for start, end in sorted(ranges[index]):
            if start >= at:
                segments += [segment._replace(start=at, end=start)] if start > at else []
                pieces.append(len(segments))
                segments.append(texts[index][start:end])
                at = end
        segments += [segment._replace(start=at)] if at < segment.end else []
    return segments, pieces, tuple(headings)


def _filler_shares(depths: Sequence[float], sizes: Sequence[float], filler: float) -> list[float]:
    """To each piece, the evidence at other depths is filler too, and counts towards its depth."""
    blocks: dict[float, float] = defaultdict(float)
    for depth, size in zip(depths, sizes, strict=True):
        blocks[depth] += size
    shares, before, share = {}, 0.0, 0.0
    for depth, block in blocks.items():
        wanted = depth * (filler + sum(sizes) - block) - before
        share = shares[depth] = min(max(wanted / max(filler, 1), share), 1.0)
        before += block
    return [shares[depth] for depth in depths]
