"""QuALITY (Pang and others): multiple-choice questions that need the whole of a long article."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pydantic import Field

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs, LeftOut
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, seeded
from longreach.scoring.choice import read_choice
from longreach.scoring.plain_text import first_item, plain
from longreach.scoring.refusal import is_refusal
from longreach.scoring.words import normalize
from longreach.sources.corpora import corpus_path
from longreach.sources.decoding import read_text
from longreach.sources.materials import FileRows
from longreach.sources.secrets.gate import Gate
from longreach.sources.wrapping import unwrap
from longreach.tasks.base import task
from longreach.tasks.self_scoring import SelfScoringTask

OFFICIAL = "QuALITY.v1.0.1.htmlstripped.dev"
LETTERS = "ABCD"

# The article comes first, so that its questions share their prompt up to the question.
_TEMPLATE = """\
Read the text, then answer the multiple-choice question after it.

{context}

Question: {question}

Reply with the letter of the best option alone."""


@dataclass(frozen=True)
class _Question:
    article: str
    text: str
    options: tuple[str, ...]
    gold: str
    #: "easy" or "hard"; None where the file does not say.
    difficulty: str | None


@task("quality")
class Quality(SelfScoringTask):
    """Answer QuALITY's multiple-choice questions on long articles. Length 0 is the article alone."""

    paths = ("questions",)
    ordered = True
    own_slices = {"difficulty": ("easy", "hard")}

    #: A file in QuALITY's format. By default, the official dev split.
    questions: str | None = None
    #: At most this many questions of each article, so that a small sample covers more articles.
    per_article: int | None = Field(None, ge=1)

    def problem(self, draw: Draw) -> Problem:
        questions = self._questions(draw.seed)
        question = questions[draw.index % len(questions)]
        options = (f"{letter}. {option}" for letter, option in zip(LETTERS, question.options, strict=True))
        return Problem(
            question="\n".join([question.text, *options]),
            evidence=(question.article,),
            gold=question.gold,
            chance=1 / len(LETTERS),
            opening="Answer: (",
            cluster=hashlib.sha256(question.article.encode()).hexdigest()[:12],
            slices={"difficulty": (question.difficulty,)} if question.difficulty else {},
            data={"options": question.options},
        )

    def size(self) -> int:
        return len(self._questions(0))

    def frame(self) -> Frame:
        return Frame(_TEMPLATE, max_tokens=256, joint="\n\n")

    def default_layout(self) -> str:
        return "depth:50%"

    def read(self, reply: str, finished: bool) -> str | None:
        return read_choice(reply, finished, LETTERS)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        answer = answer or _quoted_option(problem, reply)
        right = float(answer == problem.gold)
        metrics = dict.fromkeys(problem.slices.get("difficulty", ()), right) | {"no_choice": float(answer is None)}
        return Score(right, metrics, None if right else "refusal" if not answer and is_refusal(reply) else "other")

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        """Return whether a reply in which `read` found no choice still names the right letter and no other."""
        letter = rf"(?<![A-Za-z0-9])(?<!not )(?!A [a-z])[{LETTERS}](?![A-Za-z0-9'])"
        named = set(re.findall(letter, first_item(plain(reply))))
        return answer is None and named == {problem.gold} and not is_refusal(reply)

    def inputs(self) -> Inputs:
        return self._file.inputs

    def _questions(self, seed: int) -> list[_Question]:
        return _in_order(self._file, seed, self.per_article)

    @cached_property
    def _file(self) -> FileRows[_Question]:
        def read() -> FileRows[_Question]:
            path = Path(self.questions).expanduser() if self.questions else corpus_path(OFFICIAL)
            if not path.is_file():
                raise InputError(f"There is no file at {path}; give one in QuALITY's format, such as {OFFICIAL}.")
            return _load(path, self.study_materials.gate())

        return self.study_materials.read(self.questions or OFFICIAL, "quality", FileRows[_Question], read)


def _quoted_option(problem: Problem, reply: str) -> str | None:
    """Return the letter of the option whose words are the whole reply, or None."""
    said = normalize(reply.strip().removeprefix(problem.opening))
    letters = [letter for letter, text in zip(LETTERS, problem.data["options"], strict=True) if normalize(text) == said]
    return letters[0] if said and len(letters) == 1 else None


def _load(path: Path, gate: Gate) -> FileRows[_Question]:
    questions, kept, left_out = list(_read(path)), [], []
    articles = list(dict.fromkeys(question.article for question in questions))
    masked = dict(zip(articles, gate.masked_texts(articles), strict=True))
    for number, question in enumerate(questions, 1):
        if any(map(gate.hides, (question.text, *question.options))):
            left_out.append(LeftOut(f"question {number}", "it or one of its options holds a secret"))
        else:
            kept.append(replace(question, article=masked[question.article]))
    if not kept:
        raise InputError(f"{path} holds no questions that can be asked; give a file in QuALITY's format.")
    return FileRows(tuple(kept), Inputs(gate.sentences("the articles"), tuple(left_out)))


@lru_cache(maxsize=8)
def _in_order(file: FileRows[_Question], seed: int, per_article: int | None) -> list[_Question]:
    """Return the questions with the articles shuffled. An article's questions stay together, for prompt caching."""
    by_article: dict[str, list[_Question]] = {}
    for question in file.items:
        by_article.setdefault(question.article, []).append(question)
    rng = seeded(seed, "quality")
    groups = rng.sample(list(by_article.values()), len(by_article))
    return [question for group in groups for question in rng.sample(group, len(group))[:per_article]]


def _read(path: Path) -> Iterator[_Question]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            article = unwrap(row["article"])
            yield from (_question(article, entry) for entry in row["questions"])
        except KeyError as error:
            advice = "the test split has no answers, so use dev" if "gold" in str(error) else "use QuALITY's fields"
            raise InputError(f"{path}, line {number}: {error} is missing; {advice}.") from None
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise InputError(
                f"{path}, line {number}: not in QuALITY's format. Each line is JSON with an article and questions, "
                "and each question has four options and a gold_label from 1 to 4."
            ) from None


def _question(article: str, entry: dict[str, Any]) -> _Question:
    options, label = entry["options"], entry["gold_label"]
    if not article or not isinstance(options, list) or len(options) != len(LETTERS) or str(label) not in tuple("1234"):
        raise ValueError
    difficulty = None if entry.get("difficult") is None else "hard" if int(entry["difficult"]) else "easy"
    text, *options = (" ".join(part.split()) for part in (entry["question"], *options))
    return _Question(article, text, tuple(options), LETTERS[int(label) - 1], difficulty)
