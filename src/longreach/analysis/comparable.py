"""The one test of "are these comparable?": which conditions and problems of two models' trials are the same.

Conditions and problems are known by their content. The paths of files and the numbers of problems play no part.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from longreach.analysis.cells import grouped
from longreach.core.errors import InputError
from longreach.core.lengths import format_tokens
from longreach.core.results import DIRECT, Condition, Setting, Trial


class NotComparable(InputError):
    """Two sets of trials have no condition, or no problem, in common."""


@dataclass(frozen=True)
class Content:
    """A condition without its model and its paths. Two conditions are comparable when their contents are equal."""

    task: str
    settings: tuple[tuple[str, Setting], ...] = ()
    #: The fingerprint of the task's own files, such as the documents.
    files: str | None = None
    judge: str | None = None
    scorer_version: int | None = None
    #: What a length counts: the whole prompt, the filler alone, or the prompt and the reply.
    count: str | None = None
    length: int = 0
    #: The fingerprint of the filler's text, or the name of a task's own filler.
    filler: str | None = None
    layout: str | None = None
    strategy: str = DIRECT
    share_context: bool = False
    #: Whether a file holds the problems. Otherwise they are generated, and any seed draws from the same population.
    from_file: bool = field(default=False, compare=False)
    #: The template, the temperature and the like, by name. A change of these may be what a comparison is about.
    choices: Mapping[str, object] = field(default_factory=dict, compare=False)

    @classmethod
    def named(cls, condition: Condition) -> "Content":
        """Take a condition's names for its content, where no run says more about it."""
        return cls(**{axis: value for axis, value in vars(condition).items() if axis != "model"})


@dataclass(frozen=True)
class Measured:
    """One model's trials, with the content of their conditions."""

    trials: Sequence[Trial]
    contents: Mapping[Condition, Content] = field(default_factory=dict)

    def content(self, condition: Condition) -> Content:
        return self.contents.get(condition) or Content.named(condition)


@dataclass(frozen=True)
class SharedSetup:
    """A task with its settings that both sides ran."""

    first: list[Trial]
    second: list[Trial]
    #: The first side's trials again, renumbered so that a problem has the number that it has on the second side.
    aligned: list[Trial]
    #: The numbers of the problems that both sides have.
    shared: frozenset[int]
    #: Whether some number stood for different problems on the two sides: another question set, or another seed.
    redrawn: bool


def shared_setups(first: Measured, second: Measured) -> list[SharedSetup]:
    """Match each setup of the first side with the comparable one of the second that shares most problems with it."""
    candidates = grouped(_setups(second).items(), lambda setup: second.content(setup[0]))
    matched = []
    for baseline, ours in _setups(first).items():
        if found := candidates.get(first.content(baseline)):
            options = [_align(ours, theirs) for _, theirs in found]
            best = max(
                range(len(found)), key=lambda n: (len(options[n].shared), found[n][0].settings == baseline.settings)
            )
            matched.append(options[best])
            del found[best]
    return matched


def _setups(side: Measured) -> dict[Condition, list[Trial]]:
    by_condition = grouped(side.trials, lambda trial: trial.condition)
    by_baseline = grouped(by_condition, lambda condition: condition.baseline)
    return {baseline: [t for c in members for t in by_condition[c]] for baseline, members in by_baseline.items()}


def _align(ours: list[Trial], theirs: list[Trial]) -> SharedSetup:
    our_keys, their_keys = _problem_keys(ours), _problem_keys(theirs)
    their_numbers = {key: number for number, key in their_keys.items()}
    shared = {number: their_numbers[key] for number, key in our_keys.items() if key in their_numbers}
    beyond = max(trial.problem for trial in theirs) + 1
    numbers = {trial.problem: shared.get(trial.problem, beyond + trial.problem) for trial in ours}
    return SharedSetup(
        ours,
        theirs,
        [t if numbers[t.problem] == t.problem else replace(t, problem=numbers[t.problem]) for t in ours],
        frozenset(shared.values()),
        redrawn=any(their_keys.get(number, key) != key for number, key in our_keys.items()),
    )


def _problem_keys(trials: Sequence[Trial]) -> dict[int, Hashable]:
    """Identify each problem by its digest, and by how often the same problem was drawn before it."""
    digests = {trial.problem: trial.problem_digest for trial in trials if trial.problem_digest}
    if not digests:  # Trials that come from no store have only their numbers.
        return {trial.problem: trial.problem for trial in trials}
    draws: Counter[str] = Counter()
    keys: dict[int, Hashable] = {}
    for number, digest in sorted(digests.items()):
        keys[number] = digest, draws[digest]
        draws[digest] += 1
    return keys


def changed_choices(first: Measured, second: Measured, conditions: Iterable[tuple[Condition, Condition]]) -> list[str]:
    """Name the choices, such as the template, that differ between the conditions of each pair."""
    both = [(first.content(ours).choices, second.content(theirs).choices) for ours, theirs in conditions]
    return sorted({name for ours, theirs in both for name in ours.keys() & theirs.keys() if ours[name] != theirs[name]})


_SAME_CONDITIONS = "Run both under the same conditions."
#: For each field of `Content`, how to say that it differs, and the way out.
_DIFFERENCES = {
    "task": ("the task differs ({} against {})", _SAME_CONDITIONS),
    "settings": ("the settings differ ({} against {})", _SAME_CONDITIONS),
    "files": ("the documents or other files of the task differ in content", "Run both on the same files."),
    "judge": ("the judge differs ({} against {})", "Give both the same one with `longreach rescore RUN --judge`."),
    "scorer_version": ("different versions of the scorer scored the runs", "Run `longreach rescore` on the older one."),
    "count": ("the lengths count different things ({} against {})", _SAME_CONDITIONS),
    "length": ("the length differs ({} against {})", _SAME_CONDITIONS),
    "filler": ("the text of the filler differs", "Run both with the same --filler."),
    "layout": ("the layout differs ({} against {})", _SAME_CONDITIONS),
    "strategy": ("the strategy differs ({} against {})", _SAME_CONDITIONS),
    "share_context": ("only one run used --share-context", _SAME_CONDITIONS),
}


def not_comparable(first: Measured, second: Measured, *, any_length: bool = False) -> NotComparable:
    """Explain why two sides have nothing to compare. With `any_length`, their lengths were free to differ."""
    sides = [[side.content(c) for c in {t.condition for t in side.trials} if c.length] for side in (first, second)]
    for name, (difference, way_out) in _DIFFERENCES.items():
        ours, theirs = ({getattr(content, name) for content in side} for side in sides)
        if ours and theirs and not ours & theirs and not (any_length and name == "length"):
            return NotComparable(f"Nothing to compare: {difference.format(*_spelled(name, ours, theirs))}. {way_out}")
    setups = shared_setups(first, second)
    if setups and not any(setup.shared for setup in setups) and any(setup.redrawn for setup in setups):
        return NotComparable(
            "Nothing to compare: the runs share no problem, since their question sets or their seeds differ. "
            "Run both with the same questions and --seed."
        )
    return NotComparable(
        f"Nothing to compare: no problem has a score on both sides beyond the baseline. {_SAME_CONDITIONS}"
    )


def _spelled(name: str, ours: set[Any], theirs: set[Any]) -> Iterator[str]:
    if name == "settings":
        ours, theirs = ({f"{key}={value}" for pairs in side for key, value in pairs} for side in (ours, theirs))
        ours, theirs = ours - theirs, theirs - ours
    for side in (ours, theirs):
        values = map(format_tokens, sorted(side)) if name == "length" else sorted(str(v) for v in side if v is not None)
        yield ", ".join(list(values)[:6]) or "the default"
