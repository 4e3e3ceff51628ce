"""`longreach summary`."""

import json as jsonlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from longreach.cli.options import BarOptions
from longreach.cli.terminal import print_lines, quoted, tell
from longreach.cli.verification import print_verification
from longreach.core.errors import InputError, LongreachError
from longreach.core.warnings import warn

if TYPE_CHECKING:
    from longreach.report.data.reported_run import ReportedRun
    from longreach.report.data.results import Results
    from longreach.report.prose.gates import GateResult


def summary(
    run: Path, /, *, json: bool = False, markdown: bool = False, by: str | None = None, bar: BarOptions | None = None
) -> int:
    """Show a run's scores, reach and effects.

    Parameters
    ----------
    run
        The run's folder.
    json
        Print JSON.
    markdown
        Print Markdown.
    by
        Slice the scores by tag, folder, type or length of the document.
    """
    if json and markdown:
        raise InputError("Give either --json or --markdown, not both.")
    from longreach.workflows.verify.results import read_result

    if (verified := read_result(run)) is not None:
        print_verification(verified, as_json=json, as_markdown=markdown)
    else:
        print_summary(run, bar, as_json=json, as_markdown=markdown, by=by)
    return gate_runs([run], bar)


def print_summary(
    folder: Path,
    bar: BarOptions | None,
    *,
    as_json: bool = False,
    as_markdown: bool = False,
    by: str | None = None,
    write_report: bool = False,
) -> None:
    """Print a run's results. A search is shown with the bar that it aimed at, unless `bar` sets another."""
    from longreach.report.data.reading import read_results, read_runs
    from longreach.report.terminal.markdown import summary_markdown
    from longreach.report.terminal.plain import summary_lines
    from longreach.store.run import Store
    from longreach.workflows.results import summary_json

    bar = bar or BarOptions()
    bar.check()
    with Store.read(folder) as store:
        parts = read_runs([store])
        results = read_results(parts, threshold=bar.threshold, absolute=bar.absolute, by=by)
        if as_json:
            print(jsonlib.dumps(summary_json(results), indent=2))
        elif as_markdown:
            print(summary_markdown(results), end="")
        elif write_report and results.is_profile:
            print_lines(partial(summary_lines, results, brief=True))
            tell(f"\nScores and findings: longreach summary {quoted(folder)}")
        else:
            print_lines(partial(summary_lines, results))
        if write_report:
            _write_report(results, parts, folder)


def _write_report(results: "Results", parts: "list[ReportedRun]", folder: Path) -> None:
    """Write the run's page. A failure is only a warning, so that it hides neither the results nor how to resume."""
    from longreach.cli.progress import Display
    from longreach.workflows.results import write_brief_report

    try:
        tell(f"\nReport: {write_brief_report(results, parts, folder)}")
    except Exception as error:
        cause = str(error) if isinstance(error, LongreachError) else f"{type(error).__name__}: {error}."
        with Display():
            warn(f"no report was written. {cause} The results are kept; try: longreach report {quoted(folder)}")


def gate_runs(folders: Sequence[Path], bar: BarOptions | None) -> int:
    """Apply `--min-reach`, if it was given, to every model of these stored runs. Returns the exit status."""
    gate = bar.reach_gate() if bar else None
    return max(announce(gate.on_run(folder)) for folder in folders) if gate else 0


def announce(result: "GateResult") -> int:
    """Say why a gate passes or fails, and return the exit status."""
    for line in result.lines:
        tell(line)
    return 1 if result.failures else 0
