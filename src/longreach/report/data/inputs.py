"""The section on what a run was given, and what of that was left out."""

from longreach.core.inputs import Inputs
from longreach.report.data.results import ReportSection
from longreach.report.tables.table import Table, TableRow

_TERMINAL_ROWS = 8


def inputs_section(inputs: Inputs) -> ReportSection | None:
    if not inputs.sentences and not inputs.left_out:
        return None
    rows = list(map(TableRow, inputs.left_out))
    tables = [Table("Left out", ["name", "reason"], rows, prose=True, terminal_rows=_TERMINAL_ROWS)] if rows else []
    return ReportSection("Inputs", "inputs", inputs.as_json(), tables, points=inputs.sentences, in_brief=True)
