"""Many-label classification, learnt from the user's labelled examples in the prompt."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from typing import Literal, NamedTuple

from pydantic import Field

from longreach.core.errors import InputError, unknown
from longreach.core.inputs import Inputs
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, seeded, stable_hash
from longreach.core.text import Source, Span
from longreach.scoring.first_answer import readable
from longreach.scoring.plain_text import plain
from longreach.scoring.refusal import is_refusal
from longreach.scoring.words import contains, exact_match, normalize
from longreach.sources.materials import FileRows
from longreach.sources.paths import existing_path
from longreach.sources.tables import read_table
from longreach.tasks.base import OwnFiller, drawn_row, task
from longreach.tasks.self_scoring import SelfScoringTask
from longreach.tokens.cuts import make_source

EXAMPLES, OTHER_LABELS = "examples", "other-labels"

_TEMPLATE = """\
Each text below has a label. Learn the labels from them, then label the last text.

{context}

Give one of the labels above for this text, and nothing else.

Text: {question}
Label:"""

_COLUMNS = {
    "text": ("sentence", "utterance", "input", "content", "query", "question"),
    "label": ("category", "class", "intent", "label text", "target"),
}
_MAX_TEXT = 20_000
_LABELLED = re.compile(r"\b(?:label|answer|category)\b(?:[^:\n]{0,40}? (?:is|would be)\b:?|\"? ?:)", re.IGNORECASE)


class _Example(NamedTuple):
    """Stored fingerprints hash its `repr`, so its name and fields are part of the run format."""

    text: str
    label: str


@task("classify")
class Classify(SelfScoringTask):
    """Label a text, having only your labelled examples in the prompt to learn the labels from."""

    lookup = False
    paths = ("examples",)
    own_fillers = {EXAMPLES: "All the other examples.", OTHER_LABELS: "Examples of labels that the evidence lacks."}

    #: A table with the columns `text` and `label`.
    examples: str | None = None
    #: Showing labels as numbers keeps a model from guessing by a label's name without reading the examples.
    labels: Literal["numbers", "names"] = "numbers"
    #: The evidence has `shots` examples of the right label, and as many of each of `rivals` others.
    shots: int = Field(2, ge=1, le=100)
    rivals: int = Field(4, ge=1, le=10_000)

    def size(self) -> int:
        return len(self._asked)

    def inputs(self) -> Inputs:
        return self._table.inputs

    def fingerprint(self) -> str:
        return f"{stable_hash(self._examples):x}"

    def problem(self, draw: Draw) -> Problem:
        number = self._asked[drawn_row(draw, "examples", len(self._asked))]
        example, rng = self._examples[number], draw.rng("examples")
        others = [label for label in self._by_label if label != example.label]
        labels = [example.label, *rng.sample(others, min(self.rivals, len(others)))]
        pools = [[n for n in self._by_label[label] if n != number] for label in labels]
        shown = [n for pool in pools for n in rng.sample(pool, min(self.shots, len(pool)))]
        rng.shuffle(shown)
        return Problem(
            question=example.text,
            evidence=tuple(map(self._written, shown)),
            gold=self._shown_as[example.label],
            chance=1 / len(labels),
            opening="Label:",
            slices={"label": (example.label,)},
            data={"used": [number, *shown], "labels": labels},
        )

    def frame(self) -> Frame:
        return Frame(_TEMPLATE, max_tokens=48, joint="\n\n")

    def default_fillers(self) -> tuple[str, ...]:
        return (EXAMPLES,)

    def own_filler(self, name: str) -> OwnFiller | None:
        if name not in self.own_fillers:
            raise unknown("filler for classify, which works only among its examples:", name, self.own_fillers)

        def spans(problem: Problem, start: float) -> Iterator[Span]:
            used, barred = set(problem.data["used"]), set(problem.data["labels"] if name == OTHER_LABELS else ())
            for number in seeded("examples", start).sample(range(len(self._examples)), len(self._examples)):
                if number not in used and self._examples[number].label not in barred:
                    yield self._source(number).whole()

        return spans

    def read(self, reply: str, finished: bool) -> str | None:
        # Markup is dropped, but an underscore within a label's name is kept.
        text = readable(reply, finished).strip() + ("\n" if finished else "")
        text = re.split(r"(?<=\S)\s*\n\s*Text:", text)[0] + ("\n" if "\nText:" in text else "")
        labelled = _LABELLED.search(text)
        line, ended, _ = text[labelled.end() if labelled else 0 :].lstrip().partition("\n")
        return (line.strip(" .\"'{}") or None) if ended else None

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        answer, labels = answer or "", self._shown_as.values()
        named = [label for label in labels if answer == label] or [x for x in labels if exact_match(answer, x)]
        named = named or [label for label in labels if contains(answer, label)]
        # "card arrival" names that label, and not "card" as well.
        named = [label for label in named if not any(other != label and contains(other, label) for other in named)]
        metrics = {"valid_label": float(len(named) == 1)}
        if named == [problem.gold]:
            return Score(1, metrics)
        return Score(0, metrics, "refusal" if not named and is_refusal(reply) else "other")

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        """Return whether the whole reply names only the gold label, which `read` misses past the first line."""
        text = re.split(r"\n\s*Text:", plain(reply))[0]
        named = [label for label in self._shown_as.values() if contains(text, label)]
        only_gold = problem.gold in named and all(contains(problem.golds[0], label) for label in named)
        return only_gold and not is_refusal(text)

    def _written(self, number: int) -> str:
        example = self._examples[number]
        return f"Text: {example.text}\nLabel: {self._shown_as[example.label]}"

    @cached_property
    def _examples(self) -> list[_Example]:
        return list(self._table.items)

    @cached_property
    def _table(self) -> FileRows[_Example]:
        if not self.examples:
            raise InputError("classify needs a table with the columns text and label; give --set examples=FILE.")
        return self.study_materials.read(
            self.examples, "examples", FileRows[_Example], partial(self._read_table, self.examples)
        )

    def _read_table(self, path: str) -> FileRows[_Example]:
        """A repeated text is kept once, so that it cannot be looked up; one with two labels is dropped."""
        by_text: dict[str, list[_Example]] = {}
        spellings: dict[str, str] = {}
        rows, gate = read_table(existing_path(path), _COLUMNS), self.study_materials.gate()
        for row, masked in zip(rows, gate.masked_texts(row["text"] for row in rows), strict=True):
            text, label = " ".join(masked.split()), " ".join(row["label"].split())
            if len(text) + len(label) > _MAX_TEXT:
                raise row.error(f"it is over the limit of {_MAX_TEXT:,} characters; shorten it")
            label = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
            by_text.setdefault(normalize(text) or text, []).append(_Example(text, label))
        kept = tuple(same[0] for same in by_text.values() if len({example.label for example in same}) == 1)
        return FileRows(kept, Inputs(gate.sentences(f"the file of {self.name}")))

    @cached_property
    def _by_label(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, example in enumerate(self._examples):
            numbers.setdefault(example.label, []).append(number)
        return numbers

    @cached_property
    def _asked(self) -> list[int]:
        asked = [n for numbers in self._by_label.values() if len(numbers) > self.shots for n in numbers]
        if not asked or len(self._by_label) < 2:
            raise InputError(
                f"{self.examples} needs two labels or more, and a label with over {self.shots} different examples; "
                "add examples, or lower shots."
            )
        return asked

    @cached_property
    def _shown_as(self) -> dict[str, str]:
        labels = sorted(self._by_label)
        least = 10 ** max(len(str(len(labels))), 2)
        numbers = map(str, seeded("labels").sample(range(least, 10 * least), len(labels)))
        return dict(zip(labels, labels if self.labels == "names" else numbers, strict=True))

    @cached_property
    def _source(self) -> Callable[[int], Source]:
        return cache(lambda number: make_source(self._written(number), "documents"))
