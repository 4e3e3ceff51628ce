"""A study as grids of conditions, with everything that can be checked without a model checked."""

import difflib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError, unknown
from longreach.core.lengths import Share, parse_length
from longreach.core.problem import Frame, Problem
from longreach.core.results import DIRECT, Condition, Setting
from longreach.core.seeds import Draw
from longreach.fillers.base import fillers
from longreach.fillers.loading import SHUFFLED
from longreach.fillers.parallel import PARALLEL, parallel_sample
from longreach.languages.language import ENGLISH, find_language
from longreach.prompts.layouts import parse_layout
from longreach.prompts.wording import Wording, make_wording
from longreach.sources.paths import existing_path
from longreach.store.problems import as_stored
from longreach.strategies.base import make_strategy
from longreach.strategies.compaction import Compaction
from longreach.study.definition import Part, Study
from longreach.study.languages import language_setting
from longreach.tasks import hooks
from longreach.tasks.base import Task, WholeTask, fillers_of_tasks, make_task, tasks
from longreach.tasks.multilingual import ParallelTask
from longreach.tokens.index import Meter

DEFAULT_SAMPLES = 30
MAX_CONDITIONS = 10_000
MAX_TRIALS = 10_000_000
# The keys of a study that become settings of the tasks that have them.
_GIVEN = ("docs", "questions", "logs", "rules")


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

    def tokens_per_unit(self, meter: Meter) -> float:
        """Return the prompt tokens that one unit of length stands for: 1, unless lengths count content."""
        if self.count != "content" or not isinstance(self.task, ParallelTask):
            return 1
        own, english = (parallel_sample(language) for language in (self.task.phrasebook, find_language(ENGLISH)))
        return meter.measure([own]) / meter.measure([english])

    def check_template(self) -> None:
        """Refuse a study's template that never puts the question, unless the question is always the same."""
        opening = "{opening}" if self.prefill is True else self.prefill or ""
        text, problem = f"{self.frame.system}\n{self.frame.template}\n{opening}", self.problem(0)
        if self.frame.template == self.task.frame().template or problem.question in text:
            return
        if any(f"{{{key}}}" in text for key in ("question", "opening", *problem.data)):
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


@dataclass(frozen=True)
class Grid:
    setup: Setup
    #: Empty where the task's default is to be chosen, or the task builds its whole context.
    fillers: tuple[str, ...]
    layouts: tuple[str | None, ...]
    #: Empty for the default lengths.
    lengths: tuple[int | Share, ...]
    strategies: tuple[str, ...]
    samples: int


def plan_grids(study: Study) -> list[Grid]:
    grids = [grid for part in study.grids() for grid in _grids(study, part)]
    for key in _GIVEN:
        if getattr(study, key) and not any(key in type(grid.setup.task).model_fields for grid in grids):
            if key in ("logs", "rules"):
                raise InputError(f"--{key} is for tasks on conversations, such as chat-rule.")
            hint = " To use documents as filler, give --filler." if key == "docs" else ""
            raise InputError(f"--{key} is for tasks on your own documents, such as doc-qa.{hint}")
    if study.embedder and study.embedder.startswith((".", "/", "~")):
        existing_path(study.embedder)
    if study.judge and not any(grid.setup.task.judged for grid in grids):
        raise InputError("--judge is for tasks with free-form answers, such as doc-qa; this task scores itself.")
    if study.share_context and not any(grid.setup.shared_layouts for grid in grids):
        raise InputError(
            f"The problems of {grids[0].setup.task.name}, with these settings, cannot stand in one context; leave out "
            "--share-context. It works for doc-qa, needle, needle-chain, distance, and most tasks on conversations."
        )
    sizes = [
        max(len(study.model), 1) * prod(max(len(axis), 1) for axis in (g.fillers, g.layouts, g.lengths, g.strategies))
        for g in grids
    ]
    _limit("conditions", sum(sizes), MAX_CONDITIONS)
    _limit("trials", sum(size * grid.samples for size, grid in zip(sizes, grids, strict=True)), MAX_TRIALS)
    return grids


def _grids(study: Study, part: Part) -> Iterator[Grid]:
    lengths = tuple(dict.fromkeys(map(parse_length, part.lengths)))
    layouts = tuple(dict.fromkeys(parse_layout(layout).name for layout in part.layouts))
    strategies = tuple(dict.fromkeys(part.strategy or [DIRECT]))
    if not lengths or set(lengths) != {0}:
        strategies = tuple(dict.fromkeys([DIRECT, *strategies]))  # What every remedy is compared with.
    for name in part.task:
        variants = _tasks(study, part, name)
        for task in variants:
            for text in strategies:
                if isinstance(make_strategy(text), Compaction) and not task.frame().turns:
                    raise InputError(f"{text} compacts conversations; use it with a task such as chat-recall.")
                if make_strategy(text).reorders and task.ordered:
                    raise InputError(
                        f"{text} reorders the text, and the answers of {name} depend on its order; drop one."
                    )
            sharing = hooks.for_sharing(task) if study.share_context else None
            task = sharing or task
            setup = Setup(
                task,
                study.seed,
                frame_for(task, part),
                part.prefill or False,
                part.temperature or 0.0,
                part.count or "prompt",
                part.start or "random",
            )
            if sharing:
                setup.shared_layouts = tuple(sorted(layouts or (task.default_layout(),), key=_by_depth))
            size = task.size()
            samples = min(part.samples or size or DEFAULT_SAMPLES, size or MAX_TRIALS)
            if isinstance(task, WholeTask):
                if (part.filler or layouts) and len(part.task) == 1:
                    raise InputError(f"{name} builds its whole context, so it takes no filler and no layout.")
                yield Grid(setup, (), (None,), lengths, strategies, samples)
            else:
                named = tuple(dict.fromkeys(_filler_name(task, filler) for filler in _fillers(part, variants)))
                yield Grid(setup, named, layouts or (task.default_layout(),), lengths, strategies, samples)


def _fillers(part: Part, variants: Sequence[Task]) -> tuple[str, ...]:
    """Languages are compared in a filler that says the same in each, unless the study names another."""
    parallel = [task for task in variants if isinstance(task, ParallelTask)]
    if part.count == "content":
        if not parallel or part.filler not in ((), (PARALLEL,)):
            raise InputError(
                f"Equal content needs the same text in each language: needle, needle-chain or distance, "
                f"in the filler {PARALLEL}. Leave out --filler, or --count."
            )
        return (PARALLEL,)
    compared = len({task.language for task in parallel}) > 1 and any(PARALLEL in t.default_fillers() for t in parallel)
    return part.filler or ((PARALLEL,) if compared else ())


def frame_for(task: Task, part: Part) -> Frame:
    """The task's frame, with the study's own words laid over it."""
    changes = {key: getattr(part, key) for key in ("system", "template", "max_tokens")}
    if part.template is None and "{context}" in (part.system or "") and not task.frame().turns:
        head, tail = task.frame().template.split("{context}")
        changes["template"] = "\n\n".join(filter(None, [re.sub(r"\bbelow\b", "above", head).strip(), tail.strip()]))
    return replace(task.frame(), **{key: value for key, value in changes.items() if value is not None})


def _by_depth(layout: str) -> tuple[tuple[float, ...], str]:
    return parse_layout(layout).shares, layout


def _tasks(study: Study, part: Part, name: str) -> list[Task]:
    kind = tasks.get(name)
    given: dict[str, Any] = {key: getattr(study, key) for key in _GIVEN if getattr(study, key)}
    settings = {key: value for key, value in given.items() if key in kind.model_fields}
    settings["keep_secrets"] = study.keep_secrets
    settings |= {key.replace("-", "_"): value for key, value in part.settings.items()}
    # Among several tasks, a setting applies to those that have it.
    others = {key for grid in study.grids() for other in grid.task for key in tasks.get(other).model_fields}
    settings = {key: value for key, value in settings.items() if key in kind.model_fields or key not in others}
    return [hooks.suited(task, part.filler) for task in sweep(name, settings | language_setting(kind, part, settings))]


def sweep(name: str, settings: Mapping[str, Any]) -> list[Task]:
    """The task under each combination of its settings' values."""
    axes = {key: _values(tasks.get(name), key, value) for key, value in settings.items()}
    _limit("conditions", prod(map(len, axes.values())), MAX_CONDITIONS)
    made = [make_task(name, dict(zip(axes, values, strict=True))) for values in product(*axes.values())]
    return list({task.model_dump_json(): task for task in made}.values())


def _values(kind: type[Task], key: str, value: Any) -> Sequence[Any]:
    values = value if isinstance(value, list) else [value]
    if not values:
        raise InputError(f"The setting {key} has no value; give it one, or leave it out.")
    if key in kind.paths:
        return [_absolute(v) if isinstance(v, str) else v for v in values]
    if isinstance(value, str) and key not in kind.free_text:
        return [piece.strip() for piece in value.split(",")]
    return values


def _filler_name(task: Task, name: str) -> str:
    prefix = SHUFFLED if name.startswith(SHUFFLED) else ""
    rest = name.removeprefix(prefix)
    if hooks.own_filler(task, name) or rest in fillers:
        return name
    if not os.path.exists(rest):  # noqa: PTH110
        if owners := fillers_of_tasks().get(name):
            raise InputError(f"The filler {name} is for {', '.join(k.name for k in owners)}; choose another --filler.")
        if difflib.get_close_matches(name, task.own_fillers, cutoff=0.75):
            raise unknown("filler", name, task.own_fillers)
    return prefix + _absolute(rest)


def _absolute(name: str) -> str:
    """So that the run resumes from any folder. What is not on the disk is a name, and stays as it is."""
    path = os.path.expanduser(name)  # noqa: PTH111
    return str(Path(path).resolve()) if os.path.exists(path) else name  # noqa: PTH110


def _limit(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"The study has {count:,} {what} and the limit is {limit:,}; split it into several runs.")
