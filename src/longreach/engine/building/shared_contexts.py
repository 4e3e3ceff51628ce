"""One context that carries the evidence of many problems, so that it is read in full only once.

Problems are taken in groups. With K layouts a group has K contexts, and the layouts rotate: in
context j, the group's problem p stands under layout (p + j) mod K. So every problem meets every
layout, and every context has evidence at all of them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import mean

from longreach.core.errors import InputError
from longreach.core.problem import Problem
from longreach.core.results import Condition
from longreach.core.seeds import Draw
from longreach.prompts.build import Builder, Prompt, TooShort
from longreach.prompts.context import Placement
from longreach.prompts.layouts import parse_layout
from longreach.study.setup import Setup

# Sizes are judged in characters, so that every model gets the same groups.
_CHARACTERS_PER_TOKEN = 4
# The share of a context that the evidence under one layout may take, which is how far depths blur; and all of it.
_SHARE_OF_A_LAYOUT, _SHARE_OF_ALL = 0.1, 0.5


@dataclass(frozen=True)
class SharedContext:
    """Which context a trial is in."""

    #: The problems that the context carries, each with its turn among the layouts.
    members: tuple[tuple[int, int], ...]
    rotation: int

    @property
    def name(self) -> str:
        return f"context {self.members[0][0]}.{self.rotation}"


def group_size(layouts: int) -> int:
    """The most problems in one context. More would leave too few contexts for an interval."""
    return min(max(4 * layouts, 8), 48)


class Sharing:
    def __init__(self, setup: Setup) -> None:
        form = setup.task.shared_form()
        assert form
        self._setup, self._subjects = setup, form.subjects
        self._layouts = setup.shared_layouts
        sample = [setup.problem(number) for number in range(min(setup.task.size() or 32, 32))]
        self._evidence = mean(sum(map(len, problem.evidence)) for problem in sample) / _CHARACTERS_PER_TOKEN
        self._members = lru_cache(maxsize=64)(self._find_members)
        self._context = lru_cache(maxsize=256)(self._build)

    def size(self, length: int) -> int:
        """Problems to a context. It divides `group_size`, so the groups of all lengths end together."""
        most = group_size(len(self._layouts))
        room = length * min(_SHARE_OF_A_LAYOUT * len(self._layouts), _SHARE_OF_ALL) / max(self._evidence, 1)
        return max(size for size in range(1, most + 1) if most % size == 0 and (size <= room or size == 1))

    def shared_context(self, condition: Condition, number: int) -> SharedContext:
        size = self.size(condition.length)
        members = self._members(number - number % size, size)
        if number not in dict(members):
            members = ((number, 0),)
        return SharedContext(
            members, (self._layouts.index(condition.layout or "") - dict(members)[number]) % len(self._layouts)
        )

    def prompt(self, condition: Condition, number: int, builder: Builder, length: int) -> Prompt:
        slot, filler = self.shared_context(condition, number), condition.filler or ""
        try:
            shared = self._context(slot, filler, builder, length)
        except TooShort:  # Unusually long evidence: each of the group gets a context of its own.
            shared = self._context(
                SharedContext(((number, dict(slot.members)[number]),), slot.rotation), filler, builder, length
            )
        problem = self._setup.problem(number)
        pieces = self._pieces(problem)
        own = [piece for piece in shared.pieces if shared.context[piece] in pieces]
        return builder.measured(builder.suited(self._setup.wording(problem)), shared.context, own, shared.kind)

    def _find_members(self, first: int, size: int) -> tuple[tuple[int, int], ...]:
        """Problems with the same evidence take one turn. One whose evidence overlaps another's is left out."""
        turns: dict[tuple[str, ...], int] = {}
        taken: list[Problem] = []
        members = []
        for number in range(first, min(first + size, self._setup.task.size() or first + size)):
            problem = self._setup.problem(number)
            if problem.evidence in turns or not any(self._clash(problem, other) for other in taken):
                members.append((number, turns.setdefault(problem.evidence, first + len(turns))))
                taken.append(problem)
        return tuple(members)

    def _clash(self, one: Problem, other: Problem) -> bool:
        return _overlap(one, other) or not self._subjects(one).isdisjoint(self._subjects(other))

    def _pieces(self, problem: Problem) -> Sequence[str]:
        return self._setup.task.context_for([problem], None, 0, shared=True).pieces

    def _build(self, slot: SharedContext, filler: str, builder: Builder, length: int) -> Prompt:
        setup = self._setup
        problems = [setup.problem(number) for number, _ in slot.members]
        wordings = [builder.suited(setup.wording(problem)) for problem in problems]
        if len({(wording.head, wording.system) for wording in wordings}) > 1:
            raise InputError("--share-context needs a template with the question after the context alone.")
        depths: dict[str, float] = {}
        for (number, turn), problem in zip(slot.members, problems, strict=True):
            layout = parse_layout(self._layouts[(turn + slot.rotation) % len(self._layouts)])
            for piece, depth in zip(
                self._pieces(problem),
                layout.depths(len(problem.evidence), Draw(setup.seed, number)),
                strict=True,
            ):
                depths.setdefault(piece, depth)
        evidence = sorted(depths, key=depths.__getitem__)
        sizes = [builder.meter.count(piece) for piece in evidence]
        longest = max(wordings, key=lambda wording: builder.tokens(wording.request(())))
        context = setup.task.context_for(problems, filler, setup.start_of(slot.members[0][0]), shared=True)
        context = replace(context, pieces=evidence)
        room = length if setup.count == "filler" else length - context.alone(builder, longest).tokens
        shares = _filler_shares([depths[piece] for piece in evidence], sizes, room)
        # The other questions are shorter, and their prompts must be near the length too.
        placement = Placement(length, shares, count_filler=setup.count == "filler")
        return context.at(replace(builder, tight=True), longest, placement)


def _overlap(a: Problem, b: Problem) -> bool:
    return (a.cluster is not None and a.cluster == b.cluster) or any(
        x in y or y in x for x in a.evidence for y in b.evidence
    )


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
