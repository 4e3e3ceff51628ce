"""A comparison in words."""

from collections.abc import Sequence

from longreach.analysis.compare import NEGLIGIBLE, Comparison, Difference
from longreach.analysis.compare_reaches import ReachComparison
from longreach.core.lengths import format_tokens
from longreach.core.results import DIRECT
from longreach.report.prose.figures import counted
from longreach.report.prose.phrases import (
    ConditionNamer,
    change_in_points,
    for_questions,
    interval,
    listing,
    points,
    reach_phrase,
)

#: Prompts of equal length that differ by more than this share of their characters come from different tokenizers.
SAME_TOKENIZER = 0.02


def comparison_sentences(comparison: Comparison, first: str, second: str, *, gated: bool = False) -> list[str]:
    """Describe a comparison. Where it is `gated` by `--max-drop`, the gate alone says how many samples are needed."""
    overall, effect = comparison.overall, comparison.overall.effect
    size = change_in_points(effect)
    if overall.verdict in ("first", "second"):
        better, worse, sign = (second, first, 1) if overall.verdict == "second" else (first, second, -1)
        opening = f"{better} scores {points(abs(effect.difference))} points above {worse} ({interval(effect, sign)})."
    elif overall.verdict == "alike":
        opening = f"{second} is within {points(NEGLIGIBLE)} points of {first}: {size}."
    elif effect.doubtful and effect.worst is not None and effect.best is not None:
        opening = (
            f"it is too close to call: {second} differs from {first} by {size}, but trials without a sure score "
            f"leave that open from {points(effect.worst)} to {points(effect.best)}."
        )
    else:
        opening = f"it is too close to call: {second} differs from {first} by {size}."
    sentences = [f"{_overall_scope(comparison)}, {opening}"]
    if overall.samples_needed and not effect.doubtful and not gated:
        sentences.append(_samples_sentence(comparison))
    for verdict, name in (("first", first), ("second", second)):
        wins = sum(row.verdict == verdict for row in comparison.conditions)
        if wins and verdict != overall.verdict:
            sentences.append(f"Yet {name} is clearly better in {wins:,} of {len(comparison.conditions):,} conditions.")
    if overall.characters and abs(overall.characters - 1) > SAME_TOKENIZER:
        sentences.append(
            f"Their tokenizers differ: at equal lengths, {second} read {overall.characters:.2f} times the characters."
        )
    for name, conditions in ((first, comparison.only_first), (second, comparison.only_second)):
        if conditions:
            lengths = listing(map(format_tokens, sorted({condition.length for condition in conditions})))
            count = counted(len(conditions), "condition")
            sentences.append(f"Left out: {count} that only {name} has scores for (length {lengths}).")
    shared, *unshared = comparison.problems
    if any(unshared):
        counts = (
            f"{count:,} that only {name} has" for count, name in zip(unshared, (first, second), strict=True) if count
        )
        sentences.append(f"The comparison is on the {shared:,} problems that both have; left out: {listing(counts)}.")
    return sentences


def _overall_scope(comparison: Comparison) -> str:
    """Say which conditions the overall difference is the mean of."""
    strategies = dict.fromkeys(c.strategy for row in comparison.conditions if (c := row.effect.condition).length)
    if set(strategies) <= {DIRECT}:
        return "Over the lengths that both have"
    if DIRECT in strategies:
        return "Asked directly, over the lengths that both have"
    return f"With {listing(strategies)}, over the lengths that both have"


def _samples_sentence(comparison: Comparison) -> str:
    overall = comparison.overall
    samples = "different questions" if comparison.from_file else "samples"
    size = points(max(abs(overall.effect.difference), NEGLIGIBLE))
    sentence = (
        f"About {overall.samples_needed:,} {samples} would show a difference of {size} points, four times in five"
    )
    if comparison.set_size and (lacking := (overall.samples_needed or 0) - comparison.set_size) > 0:
        return f"{sentence}. Your set has {comparison.set_size:,}, so that takes {lacking:,} new ones."
    return f"{sentence}."


def reach_comparison_sentences(comparison: ReachComparison, first: str, second: str) -> list[str]:
    name, sentences = ConditionNamer([pair.second.condition for pair in comparison.pairs]), []
    for pair in comparison.pairs:
        better = {"first": first, "second": second}.get(pair.verdict)
        verdict = f"{better} has the longer reach" if better else "neither reach is shown to be the longer"
        reaches = f"{reach_phrase(pair.first)} for {first}, and {reach_phrase(pair.second)} for {second}"
        scope = f" Both are{for_questions(pair.second.questions)}." if pair.second.questions else ""
        sentences.append(f"On {name.task(pair.second.condition)}, {verdict}: {reaches}.{scope}")
        if pair.baseline and pair.baseline.verdict in ("first", "second"):
            sentences.append(
                f"With no filler, {first} scores {pair.baseline.first:.0%} and {second} {pair.baseline.second:.0%}, "
                "and each reach is measured against its own model's score."
            )
    for label, conditions in ((first, comparison.only_first), (second, comparison.only_second)):
        if conditions:
            tasks = listing(dict.fromkeys(map(ConditionNamer(conditions).task, conditions)))
            sentences.append(f"Left out: {tasks}, under conditions that only {label} has a reach for.")
    return sentences


def change_warnings(changed: Sequence[str]) -> list[str]:
    return [f"The {name} differs between the runs, and shares in any difference of scores." for name in changed]


def verdict_phrase(row: Difference) -> str:
    if row.verdict != "too close to call":
        return {"first": "A is better", "second": "B is better", "alike": "alike"}[row.verdict]
    return "open: unscored trials" if row.effect.doubtful else row.verdict
