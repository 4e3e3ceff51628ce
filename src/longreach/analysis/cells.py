"""Trials as arrays, one cell for each condition, and the pairing of cells by problem."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from longreach.analysis.intervals import Flags, Floats, Ints, Sample
from longreach.core.results import Condition, Trial

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

#: These say what a server takes, and nothing about the model.
LIMITS = frozenset({"overflow", "truncated", "skipped"})
_NOT_ASKED = LIMITS | {"pending"}


@dataclass(frozen=True, eq=False)
class Cell:
    """A condition's trials. The arrays, in order of problem, hold those that the model was asked.

    A trial that was asked and has no score (cut off, blocked, unjudged, an error) is *lost*: its score is NaN.
    """

    condition: Condition
    trials: Sequence[Trial]
    problems: Ints
    scores: Floats
    chances: Floats
    #: Trials with the same number share a document, or repeat a question.
    clusters: Ints
    #: Trials with the same number share a context. None where every trial has its own.
    contexts: Ints | None
    #: The trials short of a full score whose prompt may not have reached the model whole.
    unchecked: Flags
    #: The size of the user's question set, where the problems are drawn from one.
    set_size: int | None

    @cached_property
    def sample(self) -> Sample | None:
        scored = ~np.isnan(self.scores)
        return self.sample_of(self.scores[scored], scored) if scored.any() else None

    @cached_property
    def mean(self) -> float:
        """The mean score; NaN where no trial has one."""
        scores = self.scores[~np.isnan(self.scores)]
        return float(scores.mean()) if len(scores) else np.nan

    @property
    def unscored(self) -> float:
        """The share of the trials that were asked and got no score."""
        return float(np.isnan(self.scores).mean()) if len(self.scores) else 0.0

    @cached_property
    def error(self) -> float:
        """The standard error that the mean would have if the trials were independent."""
        scores = self.scores[~np.isnan(self.scores)]
        return float(scores.std() / np.sqrt(len(scores))) if len(scores) else np.nan

    def sample_of(self, values: Floats, rows: Flags | Ints) -> Sample:
        """Cluster one value for each of these rows as the rows' trials are clustered."""
        return Sample(values, self.clusters[rows], _rows(self.contexts, rows))

    @cached_property
    def within_set(self) -> "Cell":
        """The cell as a sample of its own question set, in which only a shared context ties trials together."""
        return replace(self, clusters=self.problems)

    @cached_property
    def questions(self) -> Ints:
        return self.problems % self.set_size if self.set_size else self.problems

    def mean_of(self, field: str) -> float | None:
        known = [value for trial in self.trials if (value := getattr(trial, field)) is not None]
        return sum(known) / len(known) if known else None

    def scores_of(self, problems: Ints) -> Floats:
        """The scores of problems that the cell holds."""
        return self.scores[np.searchsorted(self.problems, problems)]

    def holds(self, problems: Ints) -> Flags:
        return _places(self.problems, problems) >= 0

    @cached_property
    def _by_question(self) -> tuple[Ints, Floats, Ints]:
        """The questions that have a score, in order, with each one's mean score and number of scores."""
        scored = ~np.isnan(self.scores)
        questions, members, counts = np.unique(self.questions[scored], return_inverse=True, return_counts=True)
        return questions, np.bincount(members, self.scores[scored], len(questions)) / counts, counts

    @cached_property
    def over_questions(self) -> tuple[float, float]:
        """The mean score with every question weighted alike, and the number of trials that it is worth."""
        _, means, counts = self._by_question
        return (float(means.mean()), float(len(counts) ** 2 / (1 / counts).sum())) if len(means) else (0.0, 0.0)

    def _means_of(self, questions: Ints) -> Floats:
        """Each question's mean score; NaN where it has none."""
        known, means, _ = self._by_question
        return np.append(means, np.nan)[_places(known, questions)]

    def ease_of(self, questions: Ints) -> Floats:
        """How far each question's mean score is above the others', in standard deviations; 0 where it has none."""
        means = self._by_question[1]
        if not len(means) or (spread := float(means.std())) < 1e-9:
            return np.zeros(len(questions))
        return filled((self._means_of(questions) - self.over_questions[0]) / spread, 0)

    def as_baseline_of(self, cell: "Cell") -> tuple[Flags, Floats]:
        """For each of `cell`'s problems, whether this baseline was asked its question, and the baseline's score.

        Where a draw of a question has no baseline score of its own, the mean of the question's other draws stands in.
        """
        places = _places(self.problems, cell.problems)
        scores = np.append(self.scores, np.nan)[places]
        if not self.set_size or not np.isnan(scores).any():
            return places >= 0, scores
        questions = cell.problems % self.set_size
        return np.isin(questions, self.questions), np.where(np.isnan(scores), self._means_of(questions), scores)


def _places(ordered: Ints, wanted: Ints) -> Ints:
    """The index of each wanted number among the ordered ones, or -1."""
    places = np.searchsorted(ordered, wanted)
    return np.where(np.append(ordered, -1)[places] == wanted, places, -1)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def summed(counts: Iterable[Mapping[str, int]]) -> Counter[str]:
    return sum(map(Counter, counts), Counter())


def make_cells(trials: Iterable[Trial]) -> dict[Condition, Cell]:
    """One cell for each condition, in the order in which they first appear."""
    numbers: dict[str, int] = {}

    def number(cluster: str) -> int:
        # A problem that comes round again is clustered under the number of its first use.
        return int(cluster) if cluster.isdecimal() and len(cluster) < 13 else numbers.setdefault(cluster, ~len(numbers))

    cells = {}
    # Most trials share their condition's object, whose identity is far quicker to hash than its fields.
    alike = grouped(grouped(trials, lambda trial: id(trial.condition)).values(), lambda same: same[0].condition)
    for condition, lists in alike.items():
        members = [trial for same in lists for trial in same]
        asked = sorted((t for t in members if t.status not in _NOT_ASKED), key=lambda t: t.problem)
        clusters = [t.problem if t.cluster is None else number(t.cluster) for t in asked]
        contexts = [t.problem if t.shared_context is None else number(t.shared_context) for t in asked]
        cells[condition] = Cell(
            condition,
            members,
            np.array([t.problem for t in asked], dtype=np.int64),
            np.array([t.score if t.status == "scored" else None for t in asked], dtype=np.float64),
            np.array([t.chance for t in asked], dtype=np.float64),
            np.array(clusters, dtype=np.int64),
            np.array(contexts, dtype=np.int64) if any(t.shared_context for t in asked) else None,
            np.array([t.delivery_unchecked and t.score is not None and t.score < 1 for t in asked], dtype=bool),
            members[0].set_size,
        )
    return cells


@dataclass(frozen=True, eq=False)
class Pairs:
    """For each shared problem, one cell's score less the mean of some others'."""

    #: NaN where a trial was lost.
    differences: Floats
    #: The differences with lost trials and unchecked misses scored against the cell, and for it.
    worst: Floats
    best: Floats
    clusters: Ints
    contexts: Ints | None = None

    @cached_property
    def sample(self) -> Sample | None:
        whole = ~np.isnan(self.differences)
        if not whole.any():
            return None
        return Sample(self.differences[whole], self.clusters[whole], _rows(self.contexts, whole), least=-1)

    @property
    def lost(self) -> int:
        """How many differences are unknown, or rest on a miss whose prompt may not have arrived whole."""
        return int((np.isnan(self.differences) | (self.worst != self.best)).sum())

    def extremes(self) -> tuple[Sample, Sample]:
        worst, best = (Sample(values, self.clusters, self.contexts, least=-1) for values in (self.worst, self.best))
        return worst, best


def pair(cell: Cell, others: Sequence[Cell]) -> Pairs:
    rows = [_reference(cell, other) for other in others]
    shared = np.all([asked for asked, _, _ in rows], axis=0)
    own, theirs = cell.scores[shared], np.array([scores[shared] for _, scores, _ in rows])
    unchecked = np.array([flags[shared] for _, _, flags in rows])
    return Pairs(
        own - theirs.mean(axis=0),
        filled(own, 0) - at_best(theirs, unchecked).mean(axis=0),
        at_best(own, cell.unchecked[shared]) - filled(theirs, 0).mean(axis=0),
        cell.clusters[shared],
        _linked_contexts([cell, *others], cell.problems[shared]),
    )


def _reference(cell: Cell, other: Cell) -> tuple[Flags, Floats, Flags]:
    """For each of `cell`'s problems: whether `other` was asked it, its score there, and whether that is unchecked."""
    unchecked = np.isin(cell.problems, other.problems[other.unchecked])
    if cell.condition.length and not other.condition.length:
        return (*other.as_baseline_of(cell), unchecked)
    asked, scores = np.isin(cell.problems, other.problems), np.full(len(cell.problems), np.nan)
    scores[asked] = other.scores_of(cell.problems[asked])
    return asked, scores, unchecked


def _linked_contexts(cells: Sequence[Cell], problems: Ints) -> Ints | None:
    """Give one number to problems that share a context in any of the cells, directly or through other problems."""
    sharing = [(cell.problems, cell.contexts) for cell in cells if cell.contexts is not None]
    if not sharing:
        return None
    ways = [np.unique(contexts[np.searchsorted(own, problems)], return_inverse=True)[1] for own, contexts in sharing]
    linked, before = problems, problems - 1
    while (linked != before).any():
        before = linked
        for members in ways:
            least = np.full(len(problems), np.iinfo(np.int64).max)
            np.minimum.at(least, members, linked)
            linked = least[members]
    return linked


def _rows(numbers: Ints | None, rows: Flags | Ints) -> Ints | None:
    return None if numbers is None else numbers[rows]


def at_best(scores: Floats, unchecked: Flags) -> Floats:
    """Count lost trials and unchecked misses as right."""
    return np.where(unchecked, 1.0, filled(scores, 1))


def filled(scores: Floats, value: float) -> Floats:
    return np.where(np.isnan(scores), value, scores)
