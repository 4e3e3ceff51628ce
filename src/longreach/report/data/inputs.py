"""The section on what a run was given, and what of that was left out."""

from collections.abc import Mapping, Sequence
from typing import Any

from longreach.report.data.results import Section
from longreach.report.prose.figures import counted
from longreach.report.tables.table import Row, Table

_TERMINAL_ROWS = 8


def inputs_section(notes: Sequence[Mapping[str, Any]], *, redacted: bool) -> Section | None:
    """Make the section from each run's note `inputs`. Any part of that may quote the user's text."""
    sentences = list(dict.fromkeys(sentence for note in notes for sentence in note.get("sentences", ())))
    left_out = list(dict.fromkeys((row["name"], row["reason"]) for note in notes for row in note.get("left_out", ())))
    if not sentences and not left_out:
        return None
    if redacted:
        count = f"The run left out {counted(len(left_out), 'input')}. " * bool(left_out)
        sentences, left_out = [f"{count}The details are redacted, since they name files and questions."], []
    table = Table("Left out", ["name", "reason"], list(map(Row, left_out)), prose=True, terminal_rows=_TERMINAL_ROWS)
    value = {"sentences": sentences, "left_out": [{"name": name, "reason": reason} for name, reason in left_out]}
    return Section("Inputs", "inputs", value, [table] * bool(left_out), points=sentences, in_brief=True)
