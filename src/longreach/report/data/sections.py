"""Results that only some runs have. A new kind is one more function that returns a `ReportSection`."""

from collections.abc import Sequence

from longreach.analysis.corrected_scores import Corrected
from longreach.core.inputs import Inputs
from longreach.report.data.axes import Axes
from longreach.report.data.compaction import compaction_section
from longreach.report.data.inputs import inputs_section
from longreach.report.data.own_lengths import own_lengths_section
from longreach.report.data.results import ReportSection, Results
from longreach.report.data.retrieval import retrieval_section
from longreach.report.data.serving import serving_section
from longreach.report.prose.figures import with_interval
from longreach.report.tables.ruler import ruler_section
from longreach.report.tables.scores import length_text
from longreach.report.tables.table import Table, TableRow


def sections(results: Results, reviewed: Sequence[Corrected], inputs: Inputs) -> list[ReportSection]:
    made = [
        inputs_section(inputs),
        serving_section(results),
        _review_section(results, reviewed),
        own_lengths_section(results),
        ruler_section(results),
        None if results.is_decision else retrieval_section(results),
        compaction_section(results),
    ]
    return list(filter(None, made))


def _review_section(results: Results, reviewed: Sequence[Corrected]) -> ReportSection | None:
    if not reviewed:
        return None
    axes = Axes(row.condition for row in reviewed if row.condition)
    rows, sentences = [], []
    for row in reviewed:
        condition = row.condition
        keys = ["all judged trials", ""]
        if condition:
            keys = [axes.label(condition) or ("" if condition.length else "baseline"), length_text(results, condition)]
        figures = map(with_interval, (row.agreement, row.judged, row.corrected))
        rows.append(TableRow([*keys, f"{row.agreement.n:,} of {row.judged.n:,}", *figures], condition, not condition))
        if not condition:
            sentences.append(
                f"The judge agrees with the review on {with_interval(row.agreement)} of {row.agreement.n:,} verdicts: "
                f"it passed {row.wrongly_passed:,} wrong and failed {row.wrongly_failed:,} right. Corrected for that, "
                f"the score over all {row.judged.n:,} judged trials is {with_interval(row.corrected)}."
            )
    columns = ["condition", "length", "reviewed", "judge agrees", "judge's score", "corrected score"]
    note = "With 95% intervals. The reach and the effects allow for the reviews too; other scores are the judge's."
    table = Table("Scores corrected by review", columns, rows, 2, notes=[note])
    return ReportSection("Review", "review", [row.as_json() for row in reviewed], [table], sentences)
