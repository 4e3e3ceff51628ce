"""A run as a notebook shows it: the verdict and the main chart, with no script and no style that reaches the page."""

import re
from importlib import resources
from itertools import chain

from markupsafe import Markup

from longreach.report.data.results import Results
from longreach.report.html.charts.decision import decision_charts
from longreach.report.html.charts.length import length_charts
from longreach.report.html.charts.remedies import remedy_charts
from longreach.report.tables.scores import status_sentence

_FRAME = Markup(
    '<div class="longreach tex2jax_ignore mathjax_ignore"><style>.longreach {{ {style} }}</style>'
    '<div style="flex: 1 1 320px"><h3 style="font-size: 19px">{first}</h3>{others}{warnings}<p class="note">{note}</p>'
    "</div>{chart}</div>"
)
_CHART = Markup('<div style="flex: 0 1 500px"><b>{0.title}</b><p class="note">{0.subtitle}</p>{0.svg}</div>')
_LAYOUT = """
& { display: flex; flex-wrap: wrap; gap: 16px 32px; max-width: 1100px; padding: 18px 20px; font-size: 14px;
    background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
& p { margin: 8px 0; text-align: left; } & svg { width: 100%; overflow: visible; } & svg [data-c] { cursor: auto; }
"""


def verdict_lines(results: Results) -> list[str]:
    """Say what the run found, the most important sentence first."""
    own = [sentence for section in results.sections for sentence in section.sentences]
    return [*results.recommendation, *own] or [status_sentence(results)]


def notebook_html(results: Results, folder: str) -> str:
    first, *others = verdict_lines(results)
    retrieves = any(section.key == "retrieval" and section.sentences for section in results.sections)
    chart = next(
        chain(decision_charts(results), remedy_charts(results) if retrieves else (), length_charts(results)), None
    )
    # The report's own rules are nested in this output's class, so that they style nothing else.
    page_style = (resources.files("longreach.report.html.page") / "page.css").read_text(encoding="utf-8")
    style = re.sub(r"(?m)^\s*(:root|body) \{", "& {", page_style) + _LAYOUT
    return str(
        _FRAME.format(
            style=Markup(style),
            first=first,
            others=Markup().join(Markup("<p>{}</p>").format(line) for line in others),
            warnings=Markup().join(Markup('<p style="color: var(--warn)">{}</p>').format(w) for w in results.warnings),
            note=f"{status_sentence(results)} The run is in {folder}; .report() writes the full page.",
            chart=_CHART.format(chart) if chart else "",
        )
    )
