"""A prompt as a strategy sees it: a question and passages, with nothing to mark the evidence."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from longreach.core.calls import Reply, Request
from longreach.core.problem import Frame, Problem
from longreach.core.text import Segment, Span, Text, characters, render
from longreach.prompts.build import Builder, Prompt, append_joined
from longreach.prompts.wording import Wording, make_wording
from longreach.tokens.cuts import make_source, sentence_cuts
from longreach.tokens.index import units

# Running text is grouped into passages of about this many characters, or into eight if it is short.
_PASSAGE = 800
# Documents under headings are cut into sections, each under its heading: into eight, but within these sizes.
_SECTION = (1_500, 4_000)


@dataclass
class Inquiry:
    """All that a strategy may know. Neither the gold nor the place of the evidence is in it.

    Passages that come back unchanged stay spans of their filler.
    """

    question: str
    #: Seeded by the problem, so that a resumed trial makes the same requests.
    rng: random.Random
    _prompt: Prompt
    _builder: Builder
    #: The most prompt tokens that one call may have.
    _limit: int | None
    _read: Callable[[str, bool], str | None]
    #: The names of the documents that the question says it is about, and then the question without those words.
    about: tuple[str, ...] = ()
    bare_question: str = ""

    @property
    def query(self) -> str:
        """The question's own words, to search with."""
        return self.bare_question or self.question

    @cached_property
    def passages(self) -> Sequence[str]:
        """The context in order: whole documents, or stretches of running text."""
        return tuple(render(passage) for passage in self._split)

    @cached_property
    def documents(self) -> Sequence[str]:
        """The context in order, with each document whole. Running text is one document."""
        prompt = self._prompt
        starts = prompt.headings or (() if prompt.kind else prompt.pieces)
        if prompt.kind in ("documents", "turns") and not starts:
            return self.passages
        parts = (render(prompt.context[a:b]).strip() for a, b in pairwise([0, *starts, len(prompt.context)]))
        return tuple(filter(None, parts))

    @cached_property
    def room(self) -> int | None:
        """Tokens of passages that fit in one call; None where the window is unknown."""
        if self._limit is None:
            return None
        # A strategy's own instructions, and the joints between passages, need some of it.
        return int((self._limit - self._builder.tokens(self.request([], question_first=True))) * 0.97) - 64

    def heading(self, passage: str) -> str:
        """The line that names a passage's source, with which the passage starts. Empty where it has none."""
        first = passage[: passage.find("\n") + 1]
        return first if first in self._headings else ""

    def count(self, text: str) -> int:
        """Tokens in a text, as the model counts them."""
        return round(self._builder.meter.count(text))

    def request(
        self, passages: Sequence[str] | None = None, *, question_first: bool = False, remark: str = ""
    ) -> Request:
        """The task's own prompt over these passages (any strings), or over the context as it stands.

        A `remark` is added at its end.
        """
        wording = replace(self._prompt.wording, tail=self._prompt.wording.tail + remark)
        if question_first:
            wording = replace(wording, head=f"Question: {self.question}\n\n{wording.head}")
        return self._request(wording, passages, self.question)

    def instruct(self, template: str, passages: Sequence[str] | None = None, *, max_tokens: int) -> Request:
        """A prompt in the strategy's own words; `template` holds `{context}` and `{question}`."""
        wording = self._own_wording(template, max_tokens)
        return self._request(wording, passages, f"{wording.head.strip()}\n\n{wording.tail.strip()}".strip())

    def read(self, reply: Reply) -> str | None:
        """The answer that the task reads in a reply."""
        return self._read(reply.text, reply.finished)

    def _own_wording(self, template: str, max_tokens: int) -> Wording:
        frame, problem = Frame(template, max_tokens=max_tokens), Problem(self.question, (), "")
        return make_wording(frame, problem, False, self._prompt.wording.temperature)

    def _request(self, wording: Wording, passages: Sequence[str] | None, question: str) -> Request:
        def material() -> tuple[str, list[str]]:
            return question, list(self.documents if passages is None else passages)

        return replace(wording.request(self._context(passages)), material=material)

    def _context(self, passages: Sequence[str] | None) -> Text:
        if passages is None:
            return self._prompt.context
        joint = "\n" if self._prompt.kind == "lines" else "\n\n"
        return tuple(s for passage in passages for s in (*self._segments.get(passage, (passage,)), joint))[:-1]

    @cached_property
    def _segments(self) -> dict[str, Text]:
        return dict(zip(self.passages, self._split, strict=True))

    @cached_property
    def _headings(self) -> set[Segment]:
        return {self._prompt.context[number] for number in self._prompt.headings}

    def _sections(self) -> Iterator[list[Segment]]:
        prompt = self._prompt
        size = min(max(characters(prompt.context) // 8, _SECTION[0]), _SECTION[1])
        for first, following in pairwise([*prompt.headings, len(prompt.context)]):
            heading, *segments = prompt.context[first:following]
            section = [heading]
            for unit in (unit for segment in segments for unit in _sentences(segment)):
                if characters(section) >= size and str(unit).strip():
                    yield section
                    section = [heading]
                append_joined(section, unit)
            yield section

    @cached_property
    def _split(self) -> list[Text]:
        prompt = self._prompt
        if prompt.headings:
            return [_stripped(section) for section in self._sections()]
        size = 1 if prompt.kind == "documents" else min(_PASSAGE, characters(prompt.context) // 8)
        passages: list[list[Segment]] = [[]]
        for unit in self._units():
            if characters(passages[-1]) >= max(size, 1) and not (isinstance(unit, str) and unit.isspace()):
                passages.append([])
            append_joined(passages[-1], unit)
        return [stripped for passage in passages if (stripped := _stripped(passage))]

    def _units(self) -> Iterator[Segment]:
        prompt = self._prompt
        if prompt.kind is None and not prompt.pieces:
            text = render(prompt.context)
            yield from units(make_source(text, "lines" if text.count("\n") > len(text) / 400 else "prose").whole())
            return
        for segment in prompt.context:
            yield from units(segment) if isinstance(segment, Span) else [segment]


def _sentences(segment: Segment) -> Sequence[Segment]:
    """Evidence is cut like the text around it, so that no section's bounds give the evidence away."""
    if isinstance(segment, Span):
        return units(segment)
    return [segment[start:end] for start, end in pairwise(sentence_cuts(segment))]


def _stripped(passage: list[Segment]) -> Text:
    while passage and not str(passage[-1]).strip():
        passage.pop()
    if passage and isinstance(last := passage[-1], Span):
        passage[-1] = Span(last.source, last.start, last.start + len(str(last).rstrip()))
    return tuple(passage)
