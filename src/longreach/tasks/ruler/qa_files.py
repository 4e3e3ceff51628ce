"""SQuAD (Rajpurkar and others) and HotpotQA (Yang and others), in their makers' JSON."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs, LeftOut
from longreach.core.seeds import seeded
from longreach.core.text import Source, Span
from longreach.fillers.base import without
from longreach.sources.decoding import clean, read_text
from longreach.sources.secrets.gate import Gate
from longreach.tokens.cuts import join_units

_BLOCK = 40


@dataclass(frozen=True)
class PublishedQuestion:
    text: str
    answers: tuple[str, ...]
    evidence: tuple[str, ...]
    #: The paragraphs that come with the question, including its evidence: its article, or its own distractors.
    related: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class DataSet:
    """The questions of SQuAD or HotpotQA, and all their paragraphs as filler."""

    questions: tuple[PublishedQuestion, ...]
    #: In one order for all problems, so that they share what a run tokenizes and stores.
    paragraphs: tuple[str, ...]
    inputs: Inputs

    @classmethod
    def masked(cls, questions: Sequence[PublishedQuestion], paragraphs: Sequence[str], gate: Gate) -> "DataSet":
        distinct = list(dict.fromkeys(paragraphs))
        masked = dict(zip(distinct, gate.masked_texts(distinct), strict=True))
        kept, left_out = [], []
        for number, question in enumerate(questions, 1):
            if any(map(gate.hides, (question.text, *question.answers))):
                left_out.append(LeftOut(f"question {number}", "it or its answer holds a secret"))
            else:
                evidence, related = (
                    tuple(masked[text] for text in own) for own in (question.evidence, question.related)
                )
                kept.append(PublishedQuestion(question.text, question.answers, evidence, related))
        ordered = sorted(set(masked.values()))
        seeded("paragraphs").shuffle(ordered)
        return cls(tuple(kept), tuple(ordered), Inputs(gate.sentences("the paragraphs"), tuple(left_out)))

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256("\0".join(self.paragraphs).encode()).hexdigest()[:32]

    def spans(self, question: PublishedQuestion, start: float) -> Iterator[Span]:
        """Yield the filler for a question: its related paragraphs, and then all the others."""
        near = [paragraph for paragraph in dict.fromkeys(question.related) if paragraph not in question.evidence]
        seeded("related", start).shuffle(near)
        yield join_units(near, "documents").whole()
        blocks, used = -(-len(self.paragraphs) // _BLOCK), set(question.related)
        others = (self._block((int(start * blocks) + step) % blocks).whole() for step in range(blocks))
        yield from without(others, lambda unit: unit.rstrip() in used)

    @cached_property
    def _block(self) -> Callable[[int], Source]:
        return cache(lambda number: join_units(self.paragraphs[number * _BLOCK : (number + 1) * _BLOCK], "documents"))


def _document(text: str) -> str:
    return f"Document:\n{clean(text).strip()}"


def _answers(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(clean(text).strip() for text in texts if text.strip()))


def _squad(data: Any, gate: Gate) -> DataSet:
    questions: list[PublishedQuestion] = []
    paragraphs: list[str] = []
    for article in data["data"]:
        related = tuple(_document(paragraph["context"]) for paragraph in article["paragraphs"])
        paragraphs += related
        for paragraph, text in zip(article["paragraphs"], related, strict=True):
            for entry in paragraph["qas"]:
                answers = _answers(answer["text"] for answer in entry["answers"])
                if answers and not entry.get("is_impossible"):
                    questions.append(PublishedQuestion(clean(entry["question"]).strip(), answers, (text,), related))
    return DataSet.masked(questions, paragraphs, gate)


def _hotpotqa(data: Any, gate: Gate) -> DataSet:
    questions: list[PublishedQuestion] = []
    paragraphs: list[str] = []
    for entry in data:
        related = {title: _document(f"{title}\n{''.join(sentences)}") for title, sentences in entry["context"]}
        paragraphs += related.values()
        titles = dict.fromkeys(title for title, _ in entry["supporting_facts"])
        answers = _answers([entry["answer"]])
        # In the "fullwiki" file, a question's paragraphs may lack its evidence.
        if answers and titles and titles.keys() <= related.keys():
            evidence = tuple(related[title] for title in titles)
            questions.append(
                PublishedQuestion(clean(entry["question"]).strip(), answers, evidence, tuple(related.values()))
            )
    return DataSet.masked(questions, paragraphs, gate)


_READERS: dict[str, Callable[[Any, Gate], DataSet]] = {"SQuAD": _squad, "HotpotQA": _hotpotqa}


def read_data_set(kind: str, path: Path, gate: Gate) -> DataSet:
    text = read_text(path)
    try:
        data_set = _READERS[kind](json.loads(text, strict=False), gate)
    except (KeyError, ValueError, TypeError, AttributeError, RecursionError) as error:
        missing = f" ({error} is missing)" if isinstance(error, KeyError) else ""
        raise InputError(f"{path} is not in {kind}'s JSON format{missing}; give the makers' own dev file.") from None
    if not data_set.questions:
        raise InputError(f"{path} holds no question with an answer; give {kind}'s dev file.")
    return data_set
