"""A study's tasks and grids of conditions, with everything that can be checked without a model checked."""

import difflib
import os
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from longreach.core.errors import InputError, unknown
from longreach.core.lengths import Share, parse_length
from longreach.core.results import AS_ASKED, DIRECT, SHUFFLED
from longreach.fillers.base import fillers
from longreach.fillers.parallel import PARALLEL
from longreach.prompts.layouts import parse_layout
from longreach.sources.materials import Materials
from longreach.sources.paths import absolute, existing_path
from longreach.strategies.compaction import Compaction
from longreach.strategies.naming import make_strategy
from longreach.study.definition import FILE_KEYS, Part, Study
from longreach.study.languages import language_setting
from longreach.study.setup import Setup, frame_for
from longreach.tasks.base import Task, WholeTask, fillers_of_tasks, make_task, tasks
from longreach.tasks.multilingual import ParallelTask

DEFAULT_SAMPLES = 30
MAX_CONDITIONS = 10_000
MAX_TRIALS = 10_000_000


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

    @property
    def other_fillers(self) -> list[str]:
        """The fillers that the task does not bring itself."""
        return [name for name in self.fillers if not self.setup.task.own_filler(name)]


@dataclass(frozen=True)
class TaskInPart:
    """One task of one of a study's parts, under each combination of the part's settings."""

    part: Part
    variants: tuple[Task, ...]


def plan_tasks(study: Study, materials: Materials) -> list[TaskInPart]:
    parts = list(study.grids())
    known = {key for part in parts for name in part.task for key in tasks.get(name).model_fields}
    given = {key: getattr(study, key) for key in FILE_KEYS if getattr(study, key)}
    return [TaskInPart(part, _variants(part, name, given, known, materials)) for part in parts for name in part.task]


def plan_grids(study: Study, asked: Sequence[TaskInPart]) -> tuple[Grid, ...]:
    grids = tuple(grid for each in asked for grid in _grids(study, each.part, each.variants))
    for key in FILE_KEYS:
        if getattr(study, key) and not any(key in type(grid.setup.task).model_fields for grid in grids):
            if key in ("logs", "rules"):
                raise InputError(f"--{key} is for tasks on conversations, such as chat-rule.")
            hint = " To use documents as filler, give --filler." if key == "docs" else ""
            raise InputError(f"--{key} is for tasks on your own documents, such as doc-qa.{hint}")
    if study.embedder and study.embedder.startswith((".", "/", "~")):
        existing_path(study.embedder)
    if study.share_context and any(AS_ASKED in grid.fillers for grid in grids):
        raise InputError(f"The filler {AS_ASKED} gives each question its own prompt; leave out --share-context.")
    if study.judge and not any(grid.setup.task.judged for grid in grids):
        raise InputError("--judge is for tasks with free-form answers, such as doc-qa; this task scores itself.")
    if study.share_context and not any(grid.setup.shared_layouts for grid in grids):
        raise InputError(
            f"The problems of {grids[0].setup.task.name}, with these settings, cannot stand in one context; leave out "
            "--share-context. It works for doc-qa, needle, needle-chain, distance, and most tasks on code or logs."
        )
    sizes = [
        max(len(study.model), 1) * prod(max(len(axis), 1) for axis in (g.fillers, g.layouts, g.lengths, g.strategies))
        for g in grids
    ]
    _limit("conditions", sum(sizes), MAX_CONDITIONS)
    _limit("trials", sum(size * grid.samples for size, grid in zip(sizes, grids, strict=True)), MAX_TRIALS)
    return grids


def _grids(study: Study, part: Part, variants: Sequence[Task]) -> Iterator[Grid]:
    lengths = tuple(dict.fromkeys(map(parse_length, part.lengths)))
    layouts = tuple(dict.fromkeys(parse_layout(layout).name for layout in part.layouts))
    strategies = tuple(dict.fromkeys(part.strategy or [DIRECT]))
    if not lengths or set(lengths) != {0}:
        strategies = tuple(dict.fromkeys([DIRECT, *strategies]))  # What every remedy is compared with.
    for task in variants:
        for text in strategies:
            if isinstance(make_strategy(text), Compaction) and not task.frame().turns:
                raise InputError(f"{text} compacts conversations; use it with a task such as chat-recall.")
            if make_strategy(text).reorders and task.ordered:
                raise InputError(
                    f"{text} reorders the text, and the answers of {task.name} depend on its order; drop one."
                )
        shared = task.shared_form() if study.share_context else None
        task = shared.task if shared else task
        setup = Setup(
            task,
            study.seed,
            frame_for(task, part),
            part.prefill or False,
            part.temperature or 0.0,
            part.count or "prompt",
            part.start or "random",
            tuple(sorted(layouts or (task.default_layout(),), key=_by_depth)) if shared else (),
        )
        size = task.size()
        samples = min(part.samples or size or DEFAULT_SAMPLES, size or MAX_TRIALS)
        if isinstance(task, WholeTask):
            if (part.filler or layouts) and len(part.task) == 1:
                raise InputError(f"{task.name} builds its whole context, so it takes no filler and no layout.")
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


def _by_depth(layout: str) -> tuple[tuple[float, ...], str]:
    return parse_layout(layout).shares, layout


def _variants(
    part: Part, name: str, given: Mapping[str, str], known: Container[str], materials: Materials
) -> tuple[Task, ...]:
    """Among several tasks, a setting applies to those that have it. `known` are the settings that any of them has."""
    kind = tasks.get(name)
    settings: dict[str, Any] = {key: value for key, value in given.items() if key in kind.model_fields}
    settings |= {key.replace("-", "_"): value for key, value in part.settings.items()}
    settings = {key: value for key, value in settings.items() if key in kind.model_fields or key not in known}
    settings |= language_setting(kind, part, settings, materials)
    return tuple(task.suited_to(part.filler) for task in sweep(name, settings, materials))


def sweep(name: str, settings: Mapping[str, Any], materials: Materials) -> list[Task]:
    """The task under each combination of its settings' values."""
    axes = {key: _values(tasks.get(name), key, value) for key, value in settings.items()}
    _limit("conditions", prod(map(len, axes.values())), MAX_CONDITIONS)
    made = [make_task(name, dict(zip(axes, values, strict=True)), materials) for values in product(*axes.values())]
    return list({repr(task.model_dump()): task for task in made}.values())


def _values(kind: type[Task], key: str, value: Any) -> Sequence[Any]:
    values = value if isinstance(value, list) else [value]
    if not values:
        raise InputError(f"The setting {key} has no value; give it one, or leave it out.")
    if key in kind.paths:
        return [absolute(v) if isinstance(v, str) else v for v in values]
    if isinstance(value, str) and key not in kind.free_text:
        return [piece.strip() for piece in value.split(",")]
    return values


def _filler_name(task: Task, name: str) -> str:
    prefix = SHUFFLED if name.startswith(SHUFFLED) else ""
    rest = name.removeprefix(prefix)
    if task.own_filler(name) or rest in fillers:
        return name
    if not os.path.exists(rest):  # noqa: PTH110
        if owners := fillers_of_tasks().get(name):
            raise InputError(f"The filler {name} is for {', '.join(k.name for k in owners)}; choose another --filler.")
        if difflib.get_close_matches(name, task.own_fillers, cutoff=0.75):
            raise unknown("filler", name, task.own_fillers)
    return prefix + absolute(rest)


def _limit(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"The study has {count:,} {what} and the limit is {limit:,}; split it into several runs.")
