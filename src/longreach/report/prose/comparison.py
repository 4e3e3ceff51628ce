"""A comparison in words."""

from longreach.analysis.compare import NEGLIGIBLE, Comparison, Difference
from longreach.core.lengths import format_tokens
from longreach.report.prose.phrases import interval, listing, points

#: Prompts of equal length that differ by more than this share of their characters come from different tokenizers.
SAME_TOKENIZER = 0.02


def comparison_sentences(comparison: Comparison, first: str, second: str) -> list[str]:
    overall, effect = comparison.overall, comparison.overall.effect
    size = f"{'+' * (effect.difference > 0)}{points(effect.difference)} points ({interval(effect)})"
    if overall.verdict in ("first", "second"):
        better, worse, sign = (second, first, 1) if overall.verdict == "second" else (first, second, -1)
        opening = f"{better} scores {points(abs(effect.difference))} points above {worse} ({interval(effect, sign)})."
    elif overall.verdict == "alike":
        opening = f"{second} is within {points(NEGLIGIBLE)} points of {first}: {size}."
    elif effect.doubtful and effect.worst is not None and effect.best is not None:
        opening = (
            f"it is too close to call: {second} differs from {first} by {size}, but trials without a score "
            f"leave that open from {points(effect.worst)} to {points(effect.best)}."
        )
    else:
        opening = (
            f"it is too close to call: {second} differs from {first} by {size}. "
            f"About {overall.samples_needed:,} samples would settle it."
        )
    sentences = [f"Over the lengths that both have, {opening}"]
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
            count = "1 condition" if len(conditions) == 1 else f"{len(conditions):,} conditions"
            sentences.append(f"Left out: {count} that only {name} has scores for (length {lengths}).")
    return sentences


def verdict_phrase(row: Difference) -> str:
    if row.verdict != "too close to call":
        return {"first": "A is better", "second": "B is better", "alike": "alike"}[row.verdict]
    return "open: unscored trials" if row.effect.doubtful else f"too close to call (needs {row.samples_needed:,})"
