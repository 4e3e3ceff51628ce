"""A task as a study asks it: with its settings, its seed and its wording."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from longreach.core.errors import InputError
from longreach.core.problem import Frame, Problem
from longreach.core.results import Condition, Setting
from longreach.core.seeds import Draw
from longreach.core.text import Span
from longreach.fillers.parallel import parallel_sample
from longreach.languages.language import ENGLISH, find_language
from longreach.prompts.wording import Wording, make_wording
from longreach.store.problems import as_stored
from longreach.study.definition import Part
from longreach.tasks.base import Task
from longreach.tasks.multilingual import ParallelTask
from longreach.tokens.index import Meter


@dataclass(eq=False)
class Setup:
    """A task with its settings, and how the study words it."""

    task: Task
    seed: int
    frame: Frame
    prefill: bool | str = False
    temperature: float = 0.0
    count: str = "prompt"
    start: str = "random"
    #: The layouts among which shared contexts rotate; empty where contexts are not shared.
    shared_layouts: tuple[str, ...] = ()
    settings: tuple[tuple[str, Setting], ...] = field(init=False)

    def __post_init__(self) -> None:
        self.settings = tuple(sorted(self.task.model_dump(mode="json").items()))
        self._problem = lru_cache(maxsize=64)(lambda number: as_stored(self.task.problem(Draw(self.seed, number))))

    def problem(self, number: int) -> Problem:
        """Past the end of a question set, its problems come round again in order, clustered with their first use.

        Depth and filler follow the problem's number, so a question that is drawn again gets a fresh placement.
        """
        size = self.task.size()
        if size is None or number < size:
            return self._problem(number)
        problem = self._problem(number % size)
        return replace(problem, cluster=problem.cluster or str(number % size))

    @property
    def set_size(self) -> int | None:
        """How many questions the user asks about their own documents; None for any other task.

        Those questions are all that the user cares about, whereas a benchmark's stand for questions in general.
        """
        return self.task.size() if {"docs", "questions"} <= type(self.task).model_fields.keys() else None

    def wording(self, problem: Problem) -> Wording:
        return make_wording(self.frame, problem, self.prefill, self.temperature)

    def start_of(self, number: int) -> float:
        """Where in its filler a problem starts, from 0 up to 1."""
        return 0.0 if self.start == "fixed" else Draw(self.seed, number).rng("start").random()

    def filler(self, name: str, number: int) -> Iterator[Span]:
        return self.task.filler_spans(name, self.problem(number), self.start_of(number))

    def tokens_per_unit(self, meter: Meter) -> float:
        """Return the prompt tokens that one unit of length stands for: 1, unless lengths count content."""
        if self.count != "content" or not isinstance(self.task, ParallelTask):
            return 1
        own, english = (parallel_sample(language) for language in (self.task.phrasebook, find_language(ENGLISH)))
        return meter.measure([own]) / meter.measure([english])

    def check_template(self) -> None:
        """Refuse a study's template that never puts the question, unless the question is always the same."""
        self.wording(self.problem(0))
        opening = "{opening}" if self.prefill is True else self.prefill or ""
        text, problem = f"{self.frame.system}\n{self.frame.template}\n{opening}", self.problem(0)
        if self.frame.template == self.task.frame().template or problem.question in text:
            return
        if any(f"{{{key}}}" in text for key in ("question", "opening", *problem.data.keys() - {"instruction"})):
            return
        others = map(self.problem, range(1, min(self.task.size() or 8, 8)))
        if "{question}" in text.lower() or any(other.question != problem.question for other in others):
            raise InputError(
                f"The template has no {{question}}, so the model would not be asked the question of {self.task.name}; "
                "add {question}, in lower case."
            )

    def baseline(self, model: str) -> Condition:
        return Condition(model, self.task.name, self.settings)

    def identity(self) -> dict[str, Any]:
        """What must not change within a run."""
        return {
            "version": self.task.version,
            "scorer version": self.task.scorer_version,
            "template": self.frame.template,
            "system prompt": self.frame.system,
            "max_tokens": self.frame.max_tokens,
            "prefill": self.prefill,
            "temperature": self.temperature,
            "count": self.count,
            "start": self.start,
            "content of the files": self.task.fingerprint(),
        } | ({"list of layouts in a shared context": self.shared_layouts} if self.shared_layouts else {})


def frame_for(task: Task, part: Part) -> Frame:
    """The task's frame, with the study's own words laid over it."""
    changes = {key: getattr(part, key) for key in ("system", "template", "max_tokens")}
    if part.template is None and "{context}" in (part.system or "") and not task.frame().turns:
        head, tail = task.frame().template.split("{context}")
        changes["template"] = "\n\n".join(filter(None, [re.sub(r"\bbelow\b", "above", head).strip(), tail.strip()]))
    return replace(task.frame(), **{key: value for key, value in changes.items() if value is not None})
