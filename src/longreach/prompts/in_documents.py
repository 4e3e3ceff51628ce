"""Builds a prompt in which each document keeps its own order, and grows around the evidence.

The evidence divides the context into gaps. A gap is filled from the documents of the evidence on either side of it, and
where those run out, from other documents. Every unbroken stretch of a document is headed by its source.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise

from longreach.core.text import Segment, Span
from longreach.prompts.build import Builder, Prompt, TooLittleFiller, TooShort, fill_to, slack_of
from longreach.prompts.context import Context, Placement
from longreach.prompts.running_text import RunningText, Taken
from longreach.prompts.surroundings import OMISSION, Surroundings
from longreach.prompts.wording import Wording

#: Evidence may stand this share of the filler before its depth, so that another document need not be cut.
_WHOLE_DOCUMENTS = 0.07
#: Where a layout leaves the places open, the text between two pieces is kept whole up to this share of the filler.
_WHOLE_GAPS = 0.8
#: No prompt is built if the evidence would miss its depth by more than this share of the filler.
_ASTRAY = 0.15
_NOTHING = Taken([], 0, whole=True)


@dataclass(frozen=True)
class InDocuments(Context):
    #: Gives the evidence's own documents and the others, none of them read yet.
    surroundings: Callable[[], Surroundings]
    #: Whether the evidence's own documents stand whole before any other joins them, as for many problems' evidence.
    whole_documents: bool = False
    keeps_order = True
    break_mark = OMISSION.rstrip()

    def alone(self, builder: Builder, wording: Wording, aside: str = "") -> Prompt:
        return builder.opened_with(aside, _Gaps(builder, wording, self.pieces, self.surroundings()).empty())

    def at(self, builder: Builder, wording: Wording, placement: Placement) -> Prompt:
        return _Gaps(builder, wording, self.pieces, self.surroundings(), self.whole_documents).filled_to(placement)


class _Gaps:
    """The gaps around the evidence, with the text that can fill them, measured for one model."""

    def __init__(
        self,
        builder: Builder,
        wording: Wording,
        evidence: Sequence[str],
        surroundings: Surroundings,
        whole_documents: bool = False,
    ) -> None:
        self._whole_documents = whole_documents
        self._builder, self._wording, self._evidence = builder, wording, evidence
        self._sites, meter = surroundings.sites, builder.meter
        #: By gap: the text after the piece on its left, and the text before the piece on its right.
        self._left = [None, *(RunningText(site.after, meter) for site in self._sites)]
        self._right = [*(RunningText(site.before, meter, backward=True) for site in self._sites), None]
        self._unread = surroundings.others
        self._others: list[tuple[str, RunningText]] = []

    def empty(self) -> Prompt:
        """Build the baseline prompt: the evidence under its headings, with no filler."""
        return replace(self._assemble([0.0] * len(self._left), 0), kind=None)

    def filled_to(self, placement: Placement) -> Prompt:
        length, depths, fixed, count_filler = placement
        alone, slack = self.empty(), slack_of(length)
        if count_filler:
            return self._assemble(self._amounts(depths, length, fixed, slack), slack)
        if alone.tokens > length:
            raise TooShort(length, alone.tokens)

        def filled(amount: float) -> Prompt:
            return self._assemble(self._amounts(depths, amount, fixed, slack), slack / 2)

        return fill_to(length, slack, replace(alone, kind="prose"), filled)

    def _amounts(self, depths: Sequence[float], total: float, fixed: bool, slack: float) -> list[float]:
        """Divide `total` filler tokens among the gaps around the pieces of evidence."""
        asked = [total * (b - a) for a, b in pairwise([0, *depths, 1])]
        amounts, own = list(asked), [self._own(gap, total) for gap in range(len(asked))]
        inner = [gap for gap, site in enumerate(self._sites) if site.continues]
        if self._whole_documents and len(inner) < len(self._sites) - 1 and sum(own) < total:
            between = [0 if gap in inner else amount for gap, amount in enumerate(asked)]
            amounts = [held + (total - sum(own)) * b / sum(between) for held, b in zip(own, between, strict=True)]
        elif not fixed and inner:
            whole = sum(own[gap] for gap in inner) <= (1 if self._whole_documents else _WHOLE_GAPS) * total
            kept = {gap: own[gap] if whole else min(own[gap], asked[gap]) for gap in inner}
            scale = (total - sum(kept.values())) / max(total - sum(asked[gap] for gap in inner), 1e-9)
            amounts = [kept.get(gap, amount * scale) for gap, amount in enumerate(asked)]
        lacking = [max(amount - held, 0) for amount, held in zip(amounts, own, strict=True)]
        short = sum(lacking) - self._others_available(sum(lacking))
        if short <= 0:
            return amounts
        spare = [max(held - amount, 0) for amount, held in zip(amounts, own, strict=True)]
        if sum(spare) < short - slack / 2:
            raise TooLittleFiller(total - short + sum(spare), total)
        if fixed and short > _ASTRAY * total:
            raise TooLittleFiller(total - short, total, " for the evidence to stand at this depth")
        moved = min(short, sum(spare)) / max(sum(spare), 1e-9)
        return [a - short * lack / sum(lacking) + moved * s for a, lack, s in zip(amounts, lacking, spare, strict=True)]

    def _own(self, gap: int, wanted: float) -> float:
        """Return how many of the wanted tokens the evidence's own documents can supply for a gap."""
        sides = [self._left[gap]] if self._is_inner(gap) else [self._left[gap], self._right[gap]]
        return min(sum(side.available(wanted) for side in sides if side), wanted)

    def _is_inner(self, gap: int) -> bool:
        return gap < len(self._sites) and self._sites[gap].continues

    def _other_documents(self) -> Iterator[tuple[str, RunningText]]:
        for number in count():
            if number == len(self._others):
                if not (section := next(self._unread, None)):
                    return
                self._others.append((section.heading, RunningText(section.spans, self._builder.meter)))
            yield self._others[number]

    def _others_available(self, wanted: float) -> float:
        found, others = 0.0, self._other_documents()
        while found < wanted and (other := next(others, None)):
            found += self._builder.meter.count(other[0]) + other[1].available(wanted - found)
        return min(found, wanted)

    def _assemble(self, amounts: Sequence[float], slack: float) -> Prompt:
        """Build a prompt with about `amounts` tokens in the gaps. The last non-empty gap makes up any shortfall."""
        context, others, total = _Assembly(), self._other_documents(), sum(amounts)
        last = max((gap for gap, amount in enumerate(amounts) if amount > slack), default=len(amounts) - 1)
        waiting, carried = None, 0.0
        if self._whole_documents:  # To each piece, the others are filler too.
            total += sum(map(self._builder.meter.count, self._evidence))
        for gap, amount in enumerate(amounts):
            exact = slack if gap >= last else float("inf")
            left, right = self._own_text(gap, amount + carried, exact)
            carried += amount - left.tokens - right.tokens
            context.add_forward(left)
            joined = False
            while left.whole and right.whole and carried > slack and (other := waiting or next(others, None)):
                heading_tokens = self._builder.meter.count(other[0])
                # The heading has used up part of the slack already.
                taken = other[1].take(carried - heading_tokens, max(exact - heading_tokens, 0))
                if not taken.spans or (not taken.whole and gap < last and carried <= _WHOLE_DOCUMENTS * total):
                    waiting = other
                    break
                context.head(other[0])
                context.add_forward(taken)
                waiting, joined, carried = None, True, carried - heading_tokens - taken.tokens
                if not taken.whole:
                    break
            if gap < len(self._sites):
                self._add_piece(context, gap, right, joined=joined, unbroken=left.whole and right.whole)
        context.close_document()
        prompt = self._builder.measured(self._wording, context.finished(), context.pieces, "prose")
        return replace(prompt, headings=tuple(context.headings))

    def _own_text(self, gap: int, amount: float, slack: float) -> tuple[Taken, Taken]:
        """Take a gap's text from the evidence's own documents: after the piece on its left, and before that on its
        right.
        """
        left, right = self._left[gap], self._right[gap]
        if left and self._is_inner(gap) and (between := left.take(amount)).whole:
            return between, _NOTHING
        for_right = right.available(max(amount / 2, amount - (left.available(amount) if left else 0))) if right else 0
        first = left.take(amount - for_right, slack if not for_right else float("inf")) if left else _NOTHING
        return first, right.take(amount - first.tokens, slack) if right else _NOTHING

    def _add_piece(self, context: "_Assembly", number: int, lead: Taken, *, joined: bool, unbroken: bool) -> None:
        site = self._sites[number]
        if joined or not site.continues:
            context.head(site.heading)
            if site.opening and (site.continues or not lead.whole):
                context.add([site.opening + OMISSION])
        elif not unbroken:
            context.end_with(OMISSION)
        context.add(lead.spans)
        context.pieces.append(len(context.segments))
        context.add([site.whole or self._evidence[number]])


class _Assembly:
    """The segments of a context that is being assembled, with the positions of its evidence and headings."""

    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self.pieces: list[int] = []
        self.headings: list[int] = []
        self._unfinished = False

    def add(self, segments: Sequence[Segment]) -> None:
        self.segments.extend(segments)
        self._unfinished = False

    def add_forward(self, taken: Taken) -> None:
        self.segments.extend(taken.spans)
        self._unfinished = bool(taken.spans) and not taken.whole

    def head(self, heading: str) -> None:
        self.close_document()
        if self.segments:
            self.end_with("\n\n")
        self.headings.append(len(self.segments))
        self.segments.append(heading)

    def end_with(self, joint: str) -> None:
        """Replace the white space at the end of the context with `joint`."""
        self.finished().append(joint)

    def close_document(self) -> None:
        """Mark a document that stops early, lest its last words pass for a whole sentence, table or file."""
        if self._unfinished:
            self.end_with(OMISSION.rstrip())
            self._unfinished = False

    def finished(self) -> list[Segment]:
        if isinstance(last := self.segments[-1], Span):
            self.segments[-1] = last.without_trailing_space()
        return self.segments
