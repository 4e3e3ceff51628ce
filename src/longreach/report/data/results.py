"""All that is shown of one or more runs. The terminal, Markdown and the page are made from this alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from longreach.analysis.cells import grouped
from longreach.analysis.compare import Difference
from longreach.analysis.conditions import ConditionSummary
from longreach.analysis.summary import Summary
from longreach.core.results import Condition, Trial
from longreach.report.tables.table import Table
from longreach.store.calls import Spending
from longreach.study.definition import Published


@dataclass(frozen=True)
class Origin:
    """How one run was made."""

    folder: str
    version: str | None
    #: As stored: the keys of a study file.
    studies: Sequence[Mapping[str, Any]]
    #: The search or profile that chose its trials, if one did.
    job: Mapping[str, Any] | None


@dataclass(frozen=True)
class Section:
    """Results that only some runs have, such as a benchmark's averages."""

    #: Its heading on the page.
    name: str
    #: Its key and its value in `summary --json`.
    key: str
    value: Any
    tables: Sequence[Table]
    #: They join the findings.
    sentences: Sequence[str] = ()
    #: They stand under the section's own heading, above its tables.
    points: Sequence[str] = ()
    #: Whether a terminal shows it beside a recommendation too.
    in_brief: bool = False


@dataclass(frozen=True)
class Results:
    trials: Sequence[Trial]
    summary: Summary
    origins: Sequence[Origin] = ()
    title: str | None = None
    description: str | None = None
    #: The metric that tables show first.
    metric: str | None = None
    published: Sequence[Published] = ()
    #: Each model's claimed window, where it is known.
    windows: Mapping[str, int] = field(default_factory=dict)
    #: The models whose lengths are estimates.
    estimated: frozenset[str] = frozenset()
    #: By baseline, what a length counts where that is not the whole prompt.
    counts: Mapping[Condition, str] = field(default_factory=dict)
    #: For each task, each later model against the first that ran it.
    differences: Sequence[Difference] = ()
    sections: Sequence[Section] = ()
    spending: Sequence[Spending] = ()
    warnings: Sequence[str] = ()
    recommendation: Sequence[str] = ()
    redacted: bool = False

    @cached_property
    def trials_of(self) -> Mapping[Condition, Sequence[Trial]]:
        return grouped(self.trials, lambda trial: trial.condition)

    @cached_property
    def numbers(self) -> Mapping[Condition, int]:
        """Each condition's place in the summary."""
        return {row.condition: number for number, row in enumerate(self.summary.conditions)}

    def lengths_of(self, axes: Condition) -> Sequence[ConditionSummary]:
        """The conditions beyond the baseline that have these other axes and a score, shortest first."""
        return self._curves.get(replace(axes, length=0), ())

    @cached_property
    def _curves(self) -> Mapping[Condition, Sequence[ConditionSummary]]:
        rows = (row for row in self.summary.conditions if row.n and row.condition.length)
        return grouped(sorted(rows, key=lambda r: r.condition.length), lambda r: replace(r.condition, length=0))

    def unit(self, condition: Condition) -> str:
        """What the condition's length counts."""
        units = {"filler": "tokens of filler", "prompt+reply": "tokens of prompt and reply"}
        unit = units.get(self.counts.get(condition.baseline, ""), "tokens in the prompt")
        return f"estimated {unit}" if condition.model in self.estimated else unit
