"""What every task must pass, for the tests of longreach's own tasks and of plug-ins."""

import hashlib
import importlib
import json
import math
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any

from longreach.core.plugins import load_plugin
from longreach.core.protocols import TokenCounter
from longreach.core.results import Condition
from longreach.core.text import render
from longreach.engine.building.prompter import Prompter
from longreach.prompts.build import Builder, Prompt
from longreach.scoring.server_formats import as_written
from longreach.study.setup import Setup
from longreach.tasks.base import Task, WholeTask, make_task, tasks
from longreach.tokens.estimate import Estimator
from longreach.tokens.index import Meter
from longreach.tokens.tokenizers import load_tokenizer

__all__ = ["NotConforming", "check_task"]

# Set in the second process, where a file that calls `check_task` as it is imported would never end.
_SECOND = "LONGREACH_SECOND_PROCESS"


class NotConforming(AssertionError):
    def __init__(self, task: str, failures: Mapping[str, str]) -> None:
        super().__init__("\n  ".join([f"{task} does not conform:", *(f"{k}: {v}" for k, v in failures.items())]))
        #: For each check that failed, the first case of it.
        self.failures = dict(failures)


def check_task(
    task: str | type[Task],
    solve: Callable[[str], str],
    *,
    settings: Mapping[str, Any] | None = None,
    filler: str | None = None,
    lengths: Iterable[int] = (2_000, 5_000),
    samples: int = 20,
    tokenizer: str | None = None,
    second_process: bool = True,
) -> None:
    """Raise `NotConforming` unless the task, given by its name or its class, passes every check.

    `solve` answers from the text of a prompt alone, and should share no code with the task. Without
    a `tokenizer`, tokens are counted by longreach's estimate, which needs no download. A conversation is given to
    `solve` as a transcript, and a tool call is written as <tool_call>{"name": …, "arguments": …}</tool_call>.
    """
    if _SECOND in os.environ:
        return
    name, settings = task if isinstance(task, str) else task.name, dict(settings or {})
    subject = _TaskUnderTest.of(name, settings, filler, load_tokenizer(tokenizer) if tokenizer else Estimator())
    numbers = range(min(samples, subject.setup.task.size() or samples))
    prompts = {(length, n): subject.prompt(length, n) for length in (0, *lengths) for n in numbers}
    found = [
        *_check_seeds(subject, _TaskUnderTest.of(name, settings, filler, subject.counter), prompts),
        *_check_lengths(subject, prompts),
        *_check_scores(subject, prompts, solve),
    ]
    if second_process:
        found += _check_second_process(name, settings, filler, max(prompts)[0], len(numbers))
    if found:
        raise NotConforming(name, dict(reversed(found)))


@dataclass(frozen=True)
class _TaskUnderTest:
    setup: Setup
    filler: str | None
    builder: Builder

    @classmethod
    def of(cls, name: str, settings: Mapping[str, Any], filler: str | None, counter: TokenCounter) -> "_TaskUnderTest":
        task = make_task(name, settings)
        filler = None if isinstance(task, WholeTask) else filler or task.default_fillers()[0]
        return cls(Setup(task, 0, task.frame()), filler, Builder(Meter(counter)))

    @property
    def counter(self) -> TokenCounter:
        return self.builder.meter.counter

    def prompt(self, length: int, number: int) -> Prompt:
        task = self.setup.task
        condition = Condition("", task.name, (), self.filler, task.default_layout(), length)
        return Prompter(self.setup).prompt(condition, number, self.builder)

    def score(self, number: int, reply: str) -> float:
        task, problem = self.setup.task, self.setup.problem(number)
        reply = as_written(reply, True, self.setup.frame.tools, problem.golds).text
        return task.score(problem, task.read(reply, True), reply).value


_Prompts = Mapping[tuple[int, int], Prompt]
_Failures = Iterator[tuple[str, str]]


def _check_seeds(subject: _TaskUnderTest, fresh: _TaskUnderTest, prompts: _Prompts) -> _Failures:
    setup, numbers = subject.setup, sorted({number for _, number in prompts})
    for length, number in sorted(prompts, reverse=True)[: len(numbers)]:
        same = fresh.setup.problem(number) == setup.problem(number)
        if not same or fresh.prompt(length, number).request.content != prompts[length, number].request.content:
            yield "same seed", f"problem {number} came out otherwise the second time; take all randomness from `draw`"
    texts = [prompts[0, number].request.content for number in numbers]
    if (different := len(set(texts))) < len(texts):
        yield "different problems", f"only {different} of {len(texts)} differ; pick them with `draw.distinct`"
    reseeded = replace(subject, setup=Setup(setup.task, 1, setup.frame))
    if setup.task.size() is None and texts == [reseeded.prompt(0, number).request.content for number in numbers]:
        yield "different problems", "another seed gives the same problems; take randomness from `draw`"


def _check_lengths(subject: _TaskUnderTest, prompts: _Prompts) -> _Failures:
    for (length, number), prompt in prompts.items():
        text = prompt.request.content
        # The whole text is counted anew, without the index that built it.
        tokens = round(sum(subject.counter.count([prompt.request.system, text])))
        if prompt.request.is_conversation:
            text = render(prompt.request.prompt)
            tokens = subject.builder.tokens(replace(prompt.request, prompt=(text,)))
        if length and not length - max(32, length / 100) <= tokens <= length:
            yield "lengths", f"problem {number} has {tokens:,} tokens at length {length:,}"
        if not all(piece in text for piece in subject.setup.problem(number).evidence):
            yield "lengths", f"problem {number} lacks some of its evidence at length {length:,}"


def _check_scores(subject: _TaskUnderTest, prompts: _Prompts, solve: Callable[[str], str]) -> _Failures:
    unearned: dict[tuple[str, int], list[tuple[float, float]]] = defaultdict(list)
    for (length, number), prompt in prompts.items():
        problem, text = subject.setup.problem(number), prompt.request.content
        if (score := subject.score(number, reply := solve(text))) != 1:
            case = f"problem {number} at length {length:,}"
            yield "solver", f"{reply[:200]!r} scores {score:g} on {case}, whose gold is {problem.gold!r}"
        replies = {"empty reply": "", "echo": text, "evidence removed": solve(_without_evidence(subject, prompt))}
        for check, reply in replies.items():
            unearned[check, length].append((subject.score(number, reply), problem.chance))
    for (check, length), pairs in unearned.items():
        score, chance = map(fmean, zip(*pairs, strict=True))
        luck = 3 * math.sqrt(sum(c * (1 - c) for _, c in pairs)) / len(pairs)
        if score > chance + luck + 1e-9:
            yield check, f"it scores {score:.0%} at length {length:,}, where `Problem.chance` is {chance:.0%}"


def _without_evidence(subject: _TaskUnderTest, prompt: Prompt) -> str:
    """Where a task builds its whole context, all of that is the evidence."""
    kept = [segment for place, segment in enumerate(prompt.context) if place not in prompt.pieces]
    return prompt.wording.request(() if isinstance(subject.setup.task, WholeTask) else tuple(kept)).content


def _check_second_process(
    name: str, settings: Mapping[str, Any], filler: str | None, length: int, samples: int
) -> _Failures:
    """`hash` and the order of a set differ between processes, and only there does it show."""
    kind = tasks.get(name)
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    # A class in a function cannot be imported, and importing a script would do all of its work again.
    if not file or kind.__module__ == "__main__" or "<locals>" in kind.__qualname__:
        return
    case = (name, settings, filler, length, samples)
    done = subprocess.run(
        [sys.executable, "-c", f"import {__name__} as c; c._second_process()"],
        input=json.dumps([kind.__module__, file, case], default=str),
        env=os.environ | {_SECOND: "1", "PYTHONHASHSEED": "random", "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        yield "same seed", f"it could not be loaded in another process ({done.stderr.strip()[-200:]})"
    elif _digest(*case) not in done.stdout:
        yield "same seed", "another process makes other problems; do not rely on `hash` or on the order of a set"


def _second_process() -> None:
    module, file, case = json.load(sys.stdin)
    with suppress(ImportError):
        importlib.import_module(module)
    if case[0] not in tasks:
        load_plugin(file)
    sys.stdout.write(_digest(*case))


def _digest(name: str, settings: Mapping[str, Any], filler: str | None, length: int, samples: int) -> str:
    subject = _TaskUnderTest.of(name, settings, filler, Estimator())
    made = [[asdict(subject.setup.problem(n)) for n in range(samples)], subject.prompt(length, 0).request.content]
    return hashlib.sha256(json.dumps(made, sort_keys=True).encode()).hexdigest()
