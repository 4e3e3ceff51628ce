"""All that is shown of one or more runs. The terminal, Markdown and the page are made from this alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from longreach.analysis.cells import grouped
from longreach.analysis.comparable import Content
from longreach.analysis.compare import Difference
from longreach.analysis.conditions import ConditionSummary
from longreach.analysis.decision import Decision
from longreach.analysis.run_records import Records
from longreach.analysis.summary import Summary
from longreach.core.results import Condition, Trial
from longreach.report.data.verdict import ModelVerdict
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
    #: Its models, under the names that are shown.
    models: Sequence[str] = ()


@dataclass(frozen=True)
class ReportSection:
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
    records: Records = field(default_factory=Records)
    #: The models whose lengths are estimates.
    estimated: frozenset[str] = frozenset()
    #: By baseline, what a length counts where that is not the whole prompt.
    counts: Mapping[Condition, str] = field(default_factory=dict)
    #: For each task, each later model against the first that ran it.
    differences: Sequence[Difference] = ()
    sections: Sequence[ReportSection] = ()
    spending: Sequence[Spending] = ()
    warnings: Sequence[str] = ()
    #: What each condition is matched by in another run.
    contents: Mapping[Condition, Content] = field(default_factory=dict)
    #: By model, the local judge that decided some of its replies.
    local_judges: Mapping[str, str] = field(default_factory=dict)
    #: One for each model.
    verdicts: Sequence[ModelVerdict] = ()
    #: With several models, a sentence on which is the better, and those that qualify it.
    ranking: Sequence[str] = ()
    #: Among several models or strategies on the user's questions, the one to ship, and that in words.
    decision: Decision | None = None
    decision_verdict: Sequence[str] = ()
    redacted: bool = False

    @property
    def recommendation(self) -> list[str]:
        """The verdicts as lines of text, with the ranking of several models."""
        if len(self.verdicts) == 1:
            return [*self.verdicts[0].sentences(), *self.decision_verdict]
        each = (f"{v.model}: {line}" for v in self.verdicts for line in v.sentences())
        return [*each, *self.ranking, *self.decision_verdict]

    @property
    def is_decision(self) -> bool:
        """Whether the runs only chose among options, and so have no reach."""
        return bool(self.decision and not self.verdicts)

    def whole_documents(self, condition: Condition) -> tuple[list[int], bool]:
        """The tokens of those of a baseline's prompts that hold whole documents, and whether all of them do."""
        trials = [trial for trial in self.trials_of.get(condition.baseline, ()) if trial.prompt_tokens]
        sizes = sorted(trial.prompt_tokens or 0 for trial in trials if trial.is_on_whole_document)
        return sizes, bool(sizes) and len(sizes) == len(trials)

    @property
    def windows(self) -> Mapping[str, int]:
        return self.records.windows

    @property
    def is_profile(self) -> bool:
        return bool(self.verdicts) and all(self.records.is_profiled(verdict.model) for verdict in self.verdicts)

    def origin_of(self, model: str) -> Origin | None:
        return next((origin for origin in self.origins if model in origin.models), None)

    @cached_property
    def trials_of(self) -> Mapping[Condition, Sequence[Trial]]:
        return grouped(self.trials, lambda trial: trial.condition)

    @cached_property
    def numbers(self) -> Mapping[Condition, int]:
        """Each condition's place in the summary."""
        return {row.condition: number for number, row in enumerate(self.summary.conditions)}

    def lengths_of(self, axes: Condition) -> Sequence[ConditionSummary]:
        """The conditions beyond the baseline that have these other axes and a score, shortest first."""
        return self._curves.get(axes.axes, ())

    @cached_property
    def _curves(self) -> Mapping[Condition, Sequence[ConditionSummary]]:
        rows = (row for row in self.summary.conditions if row.n and row.condition.length)
        return grouped(sorted(rows, key=lambda r: r.condition.length), lambda r: r.condition.axes)

    def unit(self, condition: Condition, filler: str = "filler") -> str:
        """Say what the condition's length counts, with this word for the filler."""
        units = {"filler": f"tokens of {filler}", "prompt+reply": "tokens of prompt and reply"}
        unit = units.get(self.counts.get(condition.baseline, ""), "tokens in the prompt")
        return f"estimated {unit}" if condition.model in self.estimated else unit
