"""Two searches compared by their reaches, since each chose lengths and problems of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from longreach.analysis.comparable import (
    Measured,
    NotComparable,
    SharedSetup,
    changed_choices,
    not_comparable,
    shared_setups,
)
from longreach.analysis.compare import Difference, compare
from longreach.analysis.reach import Reach
from longreach.analysis.summary import summarize
from longreach.core.results import Condition, Trial


@dataclass(frozen=True)
class ReachPair:
    """The reaches of one task, filler, layout and strategy on both sides."""

    first: Reach
    second: Reach
    #: The second's reach against the higher of the two sides' bars. A lower baseline would otherwise lower the bar.
    second_at_equal_bar: Reach
    #: The scores with no filler, where some problem has both.
    baseline: Difference | None

    @property
    def reference_at_most(self) -> int | None:
        """The longest that the first's reach may be, as far as the lengths that it was tried at go."""
        return None if self.first.state == "withheld" else self.first.high or self.first.longest

    @property
    def candidate_at_least(self) -> int:
        """The longest length at which the second is shown to keep both sides' bars."""
        return min(reach.shown_low or 0 for reach in (self.second, self.second_at_equal_bar))

    @property
    def verdict(self) -> str:
        if self.first.high and self.candidate_at_least >= self.first.high:
            return "second"
        if self.second.high and (self.first.shown_low or 0) >= self.second.high:
            return "first"
        return "too close to call"


@dataclass(frozen=True)
class ReachComparison:
    pairs: tuple[ReachPair, ...]
    #: The conditions, without their lengths, that only the first has a reach for, and only the second.
    only_first: tuple[Condition, ...]
    only_second: tuple[Condition, ...]
    #: The choices besides the model, such as the template, that differ.
    changed: tuple[str, ...]

    def as_json(self, reach_json: Callable[[Reach], dict[str, Any]]) -> dict[str, Any]:
        return {
            "reaches": [
                {"first": reach_json(pair.first), "second": reach_json(pair.second), "verdict": pair.verdict}
                for pair in self.pairs
            ],
            "only_first": [condition.as_json() for condition in self.only_first],
            "only_second": [condition.as_json() for condition in self.only_second],
        }


def compare_reaches(first: Measured, second: Measured, threshold: float, absolute: float | None) -> ReachComparison:
    """Pair the reaches of conditions with the same content. Raises `NotComparable` where there are none."""
    pairs = [p for setup in shared_setups(first, second) for p in _pairs(first, second, setup, threshold, absolute)]
    if not pairs:
        raise not_comparable(first, second, any_length=True)
    changed = changed_choices(first, second, ((pair.first.condition, pair.second.condition) for pair in pairs))
    if any(pair.first.condition.share_context != pair.second.condition.share_context for pair in pairs):
        changed.append("sharing of contexts")
    return ReachComparison(
        tuple(pairs),
        _left_out(first, {pair.first.condition for pair in pairs}),
        _left_out(second, {pair.second.condition for pair in pairs}),
        tuple(changed),
    )


def _pairs(
    first: Measured, second: Measured, setup: SharedSetup, threshold: float, absolute: float | None
) -> Iterator[ReachPair]:
    ours, theirs = setup.first, setup.second
    # Generated problems come from one population whatever the seed. Two question sets have only their overlap.
    if first.content(ours[0].condition).from_file and (setup.redrawn or ours[0].set_size != theirs[0].set_size):
        shared = sorted({t.problem_digest for t in ours} & {t.problem_digest for t in theirs} - {""})
        ours, theirs = (_as_question_set(trials, shared) for trials in (ours, theirs))
    our_reaches, their_reaches = (summarize(t, threshold=threshold, absolute=absolute).reach for t in (ours, theirs))
    counterparts = {second.content(reach.condition): reach for reach in their_reaches}
    baseline = _baseline_difference(first, second, ours, theirs)
    for reference in our_reaches:
        # Whether a search shares its contexts may be up to its server.
        content = first.content(reference.condition)
        otherwise = replace(content, share_context=not content.share_context)
        if candidate := counterparts.get(content) or counterparts.get(otherwise):
            yield ReachPair(reference, candidate, _at_equal_bar(reference, candidate, theirs), baseline)


def _as_question_set(trials: Sequence[Trial], digests: Sequence[str]) -> list[Trial]:
    """Keep the trials of these questions, numbered as if their set had held no others."""
    places = {digest: place for place, digest in enumerate(digests)}
    return [
        replace(
            trial,
            problem=(trial.problem // trial.set_size if trial.set_size else 0) * len(places) + places[digest],
            set_size=trial.set_size and len(places),
            # A question with no document is clustered under the number of its first draw, which changes here.
            cluster=f"question {digest}" if trial.cluster in (None, str(trial.question)) else trial.cluster,
        )
        for trial in trials
        if (digest := trial.problem_digest) in places
    ]


def _at_equal_bar(reference: Reach, candidate: Reach, trials: Sequence[Trial]) -> Reach:
    if reference.bar is None or candidate.bar is None or candidate.bar >= reference.bar:
        return candidate
    return next(r for r in summarize(trials, absolute=reference.bar).reach if r.condition == candidate.condition)


def _baseline_difference(
    first: Measured, second: Measured, ours: Sequence[Trial], theirs: Sequence[Trial]
) -> Difference | None:
    ours, theirs = ([t for t in trials if not t.condition.length] for trials in (ours, theirs))
    try:
        return compare(replace(first, trials=ours), replace(second, trials=theirs)).overall
    except NotComparable:
        return None


def _left_out(side: Measured, matched: set[Condition]) -> tuple[Condition, ...]:
    scored = dict.fromkeys(t.condition for t in side.trials if t.status == "scored" and t.condition.length)
    return tuple(axes for axes in dict.fromkeys(c.axes for c in scored) if axes not in matched)
