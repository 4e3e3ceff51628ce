"""Training examples: prompts as a run would build them, each with a worked answer."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from longreach.core.errors import InputError
from longreach.core.files import replacing
from longreach.core.lengths import Share, parse_length
from longreach.core.protocols import Progress, no_progress
from longreach.core.results import Setting
from longreach.core.seeds import SMALLEST_SPLIT, Draw
from longreach.core.validation import Strict
from longreach.prompts.build import Builder, Prompt, TooLittleFiller
from longreach.prompts.context import Placement
from longreach.prompts.layouts import parse_layout
from longreach.prompts.wording import make_wording
from longreach.sources.materials import Materials
from longreach.study.definition import CommaList
from longreach.study.grids import sweep
from longreach.tasks.base import Task, tasks
from longreach.tokens.estimate import Estimator
from longreach.tokens.index import Meter
from longreach.tokens.tokenizers import load_tokenizer

PAPER_NEEDLES = (2, 3, 4, 5, 6)


class Recipe(Strict):
    """The defaults are the set of "Puzzle in a Haystack", section 5.3."""

    task: str = "needle-chain"
    #: The examples take the combinations of these values in turn.
    settings: dict[str, Setting | list[Setting]] = {}
    samples: int = Field(89, ge=1, le=1_000_000)
    #: Each example draws one of these: a length, or a range such as `1k-13k`.
    lengths: CommaList = Field(("1k-13k",), min_length=1)
    filler: str | None = None
    layouts: CommaList = ()
    #: Without one, lengths are estimates.
    tokenizer: str | None = None
    seed: int = 0
    keep_secrets: bool = False


@dataclass(frozen=True)
class Written:
    examples: int
    #: Of prompts and answers together.
    tokens: int


@dataclass(frozen=True)
class _TrainingDraw(Draw):
    """Remembers whether the task drew its problem from the share that is never tested."""

    sizes: list[int] = field(default_factory=list, compare=False)

    def distinct(self, size: int) -> int:
        self.sizes.append(size)
        return super().distinct(size)


def write_examples(recipe: Recipe, out: Path, progress: Progress = no_progress) -> Written:
    """Write chat-format JSONL. The file appears whole or not at all."""
    maker, tokens = _Maker(recipe, progress), 0
    with replacing(out) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        for number in range(recipe.samples):
            prompt, answer = maker.example(number)
            messages = [*prompt.request.messages(), {"role": "assistant", "content": answer}]
            file.write(json.dumps({"messages": messages}) + "\n")
            tokens += prompt.tokens + round(maker.builder.meter.count(answer))
            progress("Writing examples", number + 1, recipe.samples)
    return Written(recipe.samples, tokens)


class _Maker:
    def __init__(self, recipe: Recipe, progress: Progress) -> None:
        self._recipe = recipe
        self._tasks = _tasks(recipe.task, recipe.settings, Materials(recipe.keep_secrets, progress))
        self._ranges = [_range(text) for text in recipe.lengths]
        self._layouts = [parse_layout(name) for name in recipe.layouts or [self._tasks[0].default_layout()]]
        self.builder = Builder(Meter(load_tokenizer(recipe.tokenizer) if recipe.tokenizer else Estimator()))

    def example(self, number: int) -> tuple[Prompt, str]:
        index, turn = divmod(number, len(self._tasks))
        task = self._tasks[turn]
        draw = _TrainingDraw(self._recipe.seed, index, "train")
        problem = task.problem(draw)
        answer = task.worked_answer(problem)
        if answer is None:
            raise InputError(f"With these settings {task.name} has no worked answers to train on.")
        # A task that reads its problems from a table splits the rows itself.
        from_rows = not draw.sizes and problem != task.problem(Draw(draw.seed, index))
        if max(draw.sizes, default=(task.size() or 0) if from_rows else 0) < SMALLEST_SPLIT:
            raise InputError(
                f"With these settings {task.name} has too few different problems to set some apart for training; "
                "choose settings that allow more, such as more needles or a longer table."
            )
        # Unlike in a run, each example has a length and a place in the filler of its own.
        place = Draw(self._recipe.seed, number, "train")
        rng = place.rng("example")
        length, start = rng.randint(*rng.choice(self._ranges)), rng.random()
        wording = make_wording(task.frame(), problem)
        if not length:
            return task.context_for([problem], None, start).alone(self.builder, wording), answer
        depths = rng.choice(self._layouts).depths(len(problem.evidence), place)
        names = (self._recipe.filler,) if self._recipe.filler else task.default_fillers()
        for name in names:
            try:
                return task.context_for([problem], name, start).at(
                    self.builder, wording, Placement(length, depths)
                ), answer
            except TooLittleFiller as error:
                short = error
        raise InputError(f"{short} Give a longer --filler, such as synthetic.")


def _tasks(name: str, settings: Mapping[str, Any], materials: Materials) -> list[Task]:
    kind = tasks.get(name)
    if kind.worked_answer is Task.worked_answer:
        able = [key for key, other in tasks.all().items() if other.worked_answer is not Task.worked_answer]
        raise InputError(f"The task {name} has no worked answers to train on; these have: {', '.join(able)}.")
    return sweep(name, {"needles": list(PAPER_NEEDLES), **settings} if name == "needle-chain" else settings, materials)


def _range(text: str) -> tuple[int, int]:
    ends = []
    for end in re.split(r"(?<=.)(?:-|\.\.)", text, maxsplit=1):
        length = parse_length(end)
        if isinstance(length, Share):
            raise InputError(f"Bad length {text!r}: training examples have no window to take a share of; write 8k.")
        ends.append(length)
    if ends[0] > ends[-1] or ends[0] == 0 < ends[-1]:
        raise InputError(f"Bad range of lengths {text!r}: it goes from above 0 upwards, as in 1k-13k.")
    return ends[0], ends[-1]
