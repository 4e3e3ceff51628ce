"""All that a report may know of one run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from longreach.analysis.comparable import Content
from longreach.analysis.corrected_scores import Corrected
from longreach.analysis.run_records import Records
from longreach.core.inputs import Inputs
from longreach.core.results import Condition, Trial
from longreach.report.data.results import Origin
from longreach.store.calls import Spending
from longreach.store.run import Store


@dataclass(frozen=True)
class ReportedRun:
    """One run, with its models and conditions under the names that are shown."""

    origin: Origin
    trials: list[Trial]
    #: What each condition is matched by in another run.
    contents: Mapping[Condition, Content]
    records: Records
    #: The models whose lengths are estimates.
    estimated: Sequence[str] = ()
    spending: Sequence[Spending] = ()
    warnings: Sequence[str] = ()
    inputs: Inputs = field(default_factory=Inputs)
    #: By model, the local judge that decided some of its replies.
    local_judges: Mapping[str, str] = field(default_factory=dict)
    reviewed: Sequence[Corrected] = ()
    #: Where its questions, prompts and replies are. A redacted run has none.
    store: Store | None = None
