"""Which axes tell a set of conditions apart, and which they share."""

import re
from collections.abc import Container, Iterable, Sequence

from longreach.core.results import DIRECT, Condition, Setting

_LONGEST = 40
#: Their values say what they are without the axis's name.
_PLAIN = ("model", "task", "layout", "strategy", "context", "metric")


def setting_text(value: Setting) -> str:
    return str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())


def axes_of(condition: Condition) -> dict[str, str]:
    """Every axis but length. The baseline has no filler, layout or strategy, since it stands for all of them."""
    axes = {"model": condition.model, "task": condition.task}
    for name, value in condition.settings:
        if value is not None:
            axes[f"{name} setting" if name in (*_PLAIN, "filler", "length") else name] = setting_text(value)
    if condition != condition.baseline:
        axes |= {"filler": condition.filler or "", "layout": condition.layout or "", "strategy": condition.strategy}
        axes["context"] = "shared context" if condition.share_context else "own context"
    return {axis: value for axis, value in axes.items() if value}


def shortened(text: str, most: int = _LONGEST) -> str:
    """The middle goes, since paths and models' names differ at their ends."""
    head = (most - 1) // 3
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"


class Axes:
    def __init__(self, conditions: Iterable[Condition]) -> None:
        self._values: dict[str, dict[str, None]] = {}
        self._axes = {condition: axes_of(condition) for condition in conditions}
        for axes in self._axes.values():
            for axis, value in axes.items():
                self._values.setdefault(axis, {})[value] = None
        # A setting that some conditions of a task leave out tells them apart too.
        for task in self._values.get("task", ()):
            settings = {condition.settings for condition in self._axes if condition.task == task}
            for name in {name for pairs in settings for name, value in pairs if value is None} & {*self._values}:
                self._values[name][""] = None
        self.varied = [axis for axis, values in self._values.items() if len(values) > 1]
        self._short = {axis: _distinct(list(values)) for axis, values in self._values.items()}
        self._ranks = {axis: {v: n for n, v in enumerate(values) if v} for axis, values in self._values.items()}

    def value(self, condition: Condition, axis: str) -> str:
        return self._short[axis].get(self._axes[condition].get(axis, ""), "")

    def label(self, condition: Condition, *without: str, plain: Container[str] = ()) -> str:
        """Say what tells this condition from the others. The values of the `plain` axes stand without their name."""
        values = ((axis, self.value(condition, axis)) for axis in self.varied if axis not in without)
        return ", ".join(value if axis in plain else named(axis, value) for axis, value in values if value)

    def common(self) -> dict[str, str]:
        """The axes on which all the conditions agree, with their values. The defaults are left out."""
        values = {axis: next(iter(short.values())) for axis, short in self._short.items() if len(short) == 1}
        return {axis: value for axis, value in values.items() if value not in (DIRECT, "own context")}

    def shared(self, *without: str) -> str:
        return ", ".join(named(axis, value) for axis, value in self.common().items() if axis not in without)

    def rank(self, condition: Condition) -> tuple[int, ...]:
        """Sorts by each axis in the order of the study, with a baseline before its conditions."""
        axes = self._axes[condition]
        return (*(self._ranks[axis].get(axes.get(axis, ""), -1) for axis in self.varied), condition.length)


def named(axis: str, value: str) -> str:
    return value if axis in _PLAIN else f"{value} filler" if axis == "filler" else f"{axis}={value}"


def _distinct(values: Sequence[str]) -> dict[str, str]:
    """Shorten each value. A path becomes its last part, where that tells it from the others."""
    short = [re.sub(r"\A(?:/|[A-Za-z]:\\).*[/\\](?=.)", "", value) for value in values]
    short = [shortened(value) for value in (short if len(set(short)) == len(short) else values)]
    alike = len(set(short)) < len(short)
    return {value: f"{s} #{n}" if alike else s for n, (value, s) in enumerate(zip(values, short, strict=True), 1)}
