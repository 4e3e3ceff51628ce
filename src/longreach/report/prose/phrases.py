"""Numbers and conditions in words."""

from collections.abc import Iterable, Sequence

from longreach.analysis.effects import Effect
from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.core.results import DIRECT, Condition


def reach_phrase(reach: Reach) -> str:
    """A reach with its interval, short enough for a table's cell."""
    low, high = format_tokens(reach.low or 0), format_tokens(reach.high or 0)
    if reach.state == "withheld":
        return "withheld"
    if reach.state == "below" or (reach.state == "bounded" and not (reach.estimate or reach.low_shown)):
        return f"under {high} tokens"
    if reach.state == "at_least" and reach.estimate:
        bound = f"95% interval: at least {low}" if reach.low_shown else "no bound shown"
        return f"about {format_tokens(reach.estimate.tokens)} tokens ({bound})"
    if reach.state == "at_least":
        return f"at least {low} tokens" if reach.low_shown else "not yet bounded"
    interval = f"{low} to {high}" if reach.low_shown else f"under {high}"
    return f"about {format_tokens(reach.tokens or 0)} tokens (95% interval: {interval})"


def for_questions(questions: int | None) -> str:
    """Name the questions that a figure is for, after a space; nothing where the figure is for problems in general."""
    if not questions:
        return ""
    return " for this one question" if questions == 1 else f" for these {questions:,} questions"


def points(share: float) -> str:
    """A difference of scores in points out of 100, with a decimal only where it would otherwise vanish."""
    return f"{share * 100:.1f}" if 0.0005 <= abs(share) < 0.01 else str(round(share * 100))


def interval(effect: Effect, sign: int = 1) -> str:
    low, high = sorted((sign * effect.low, sign * effect.high))
    return f"95% interval {points(low)} to {points(high)}, n = {effect.n:,}"


def change_in_points(effect: Effect) -> str:
    """As in "+5 points (95% interval 1 to 9, n = 40)"."""
    return f"{'+' if effect.difference > 0 else ''}{points(effect.difference)} points ({interval(effect)})"


def length_label(condition: Condition) -> str:
    """A condition's length, short enough for a table's cell."""
    if condition.is_as_asked:
        return f"up to {format_tokens(condition.limit)}" if condition.limit else "no limit"
    return format_tokens(condition.length)


def at_length(condition: Condition) -> str:
    if condition.is_as_asked:
        return f"with up to {format_tokens(condition.limit)} tokens" if condition.limit else "with no limit on length"
    return f"at {format_tokens(condition.length)} tokens" if condition.length else "with no filler"


def length_range(effect: Effect, unit: str = " tokens") -> str:
    """The length of an effect, or the lengths that it takes in."""
    shortest = effect.condition.length
    if effect.longest and effect.longest != shortest:
        return f"from {format_tokens(shortest)} to {format_tokens(effect.longest)}{unit}"
    if not shortest or effect.condition.is_as_asked:
        return at_length(effect.condition)
    return f"at {format_tokens(shortest)}{unit}"


def place_words(share: float) -> str:
    return {0: "at the start", 0.5: "in the middle", 1: "at the end"}.get(share, f"{share:.0%} of the way through")


def depth_range(depths: tuple[float, float]) -> str:
    low, high = depths
    if low == 0 or high == 1:
        return f"in the {'first' if low == 0 else 'last'} {high - low:.0%} of the text"
    span = f"{low:.0%} to {high:.0%} of the way through"
    return f"in the middle, {span}" if low < 0.5 < high else span


def times(ratio: float, what: str) -> str:
    """Compare an amount with the usual one, as in "12% of the tokens", "the same tokens" or "3 times the tokens"."""
    if ratio < 0.95:
        return f"{ratio:.0%} of the {what}" if ratio >= 0.01 else f"under 1% of the {what}"
    return f"the same {what}" if ratio < 1.05 else f"{float(f'{ratio:.2g}'):g} times the {what}"


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def sentence(clause: str) -> str:
    return f"{capitalised(clause)}."


def paragraph(clauses: Iterable[str]) -> str:
    return " ".join(map(sentence, clauses))


def listing(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


class ConditionNamer:
    """Names a condition by its model, its task, and those other axes on which a run's conditions differ."""

    def __init__(self, conditions: Sequence[Condition], *, brief: bool = False) -> None:
        """With `brief`, a lone model is not named, for sentences that stand together under its name."""
        self._models = not brief or len({condition.model for condition in conditions}) > 1
        seen: dict[tuple[str, str], set[str]] = {}
        for condition in conditions:
            for axis, value in _axes(condition).items():
                seen.setdefault((condition.task, axis), set()).add(value)
        self._varied = {key for key, values in seen.items() if len(values) > 1}

    def __call__(self, condition: Condition, *without: str) -> str:
        return self.subject(condition.model, condition.task) + self._details(condition, without)

    def subject(self, model: str, task: str) -> str:
        return f"{model} on {task}" if self._models else f"the {task} task"

    def task(self, condition: Condition) -> str:
        return condition.task + self._details(condition, ())

    def _details(self, condition: Condition, without: Sequence[str]) -> str:
        details = [
            value
            for axis, value in _axes(condition).items()
            if (condition.task, axis) in self._varied and axis not in without and value != DIRECT
        ]
        return f" ({', '.join(details)})" if details else ""


def _axes(condition: Condition) -> dict[str, str]:
    axes = {name: f"{name}={_short(str(value))}" for name, value in condition.settings}
    if condition.length or condition.filler:
        axes |= {"filler": condition.filler or "", "layout": condition.layout or ""}
        axes["share_context"] = "shared context" if condition.share_context else "own context"
    return {axis: value for axis, value in {**axes, "strategy": condition.strategy}.items() if value}


def _short(text: str) -> str:
    return text if len(text) <= 40 else f"{text[:39]}…"
