"""The page's chapters below the findings: their charts, their tables and the terms that they use."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import Chart
from longreach.report.html.charts.causes import effect_charts, failure_charts, slice_charts
from longreach.report.html.charts.decision import decision_charts
from longreach.report.html.charts.depth import depth_charts
from longreach.report.html.charts.length import length_charts
from longreach.report.html.charts.placement import distance_charts, layout_charts
from longreach.report.html.charts.reach import reach_charts
from longreach.report.html.charts.remedies import remedy_charts
from longreach.report.html.charts.statuses import status_charts
from longreach.report.prose.glossary import terms_in
from longreach.report.tables.costs import model_tables, spending_table, strategy_tables
from longreach.report.tables.decision import decision_table
from longreach.report.tables.published import published_tables
from longreach.report.tables.scores import score_tables, unscored_table
from longreach.report.tables.table import Table

#: In one chapter.
_MOST_CHARTS, _CHART_BYTES = 26, 500_000


@dataclass(frozen=True)
class Chapter:
    id: str
    name: str
    title: str
    lead: str
    charts: Sequence[Chart]
    tables: Sequence[Table]
    #: Whether there were more charts than a page can hold.
    cut: bool
    points: Sequence[str] = ()
    #: The terms that it uses, with their meanings.
    terms: Sequence[tuple[str, str]] = ()


def chapters(results: Results) -> Iterator[Chapter]:
    names: Counter[str] = Counter()
    for chapter in _chapters(results):
        if chapter.charts or chapter.tables or chapter.points:
            charts = [_named(chart, names) for chart in chapter.charts]
            yield replace(chapter, charts=charts, terms=terms_in(_text(chapter), list(results.numbers)))


def _named(chart: Chart, names: Counter[str]) -> Chart:
    """Give a chart its file's name. Charts that continue one another, or whose titles were shortened, are numbered."""
    name = re.sub(r"[\W_]+", "-", chart.title.lower()).strip("-")[:120]
    names[name] += 1
    if (number := names[name]) > 1:
        return replace(chart, title=f"{chart.title} ({number})", name=f"{name}-{number}")
    return replace(chart, name=name)


def _text(chapter: Chapter) -> str:
    """Gather the chapter's words, each cell or label once and on a line of its own."""
    texts = [chapter.title, chapter.lead, *chapter.points]
    for chart in chapter.charts:
        texts += [chart.title, chart.subtitle, *re.findall(r">([^<]+)</text>", chart.svg)]
    for table in chapter.tables:
        texts += [table.title, table.subtitle, *table.columns, *table.notes]
        texts += (cell for row in table.rows for cell in row.cells[: table.keys])
    return "\n".join([*dict.fromkeys(texts), ""])


def _chapter(
    name: str, title: str, lead: str, charts: Iterable[Chart] = (), tables: Iterable[Table | None] = ()
) -> Chapter:
    drawn: list[Chart] = []
    cut = False
    for chart in charts:
        if cut := len(drawn) == _MOST_CHARTS or sum(len(earlier.svg) for earlier in drawn) > _CHART_BYTES:
            break
        drawn.append(chart)
    return Chapter(name.lower().replace(" ", "-"), name, title, lead, drawn, list(filter(None, tables)), cut)


def _chapters(results: Results) -> Iterator[Chapter]:
    if results.decision:
        yield _chapter(
            "Decision",
            "What to ship",
            "Higher is better and further left is cheaper. Blue is the choice, and orange is shown to be worse or to "
            "miss the bar. Every option had the same questions, in the same order.",
            decision_charts(results),
            [decision_table(results.decision)],
        )
    if not results.is_decision:
        yield from _on_length(results)
    yield from _on_any_run(results)


def _on_length(results: Results) -> Iterator[Chapter]:
    lengths = length_charts(results)
    yield _chapter(
        "Length",
        "Score against length",
        "Points are measured, with 95% intervals; a hollow one is in doubt because of trials without a score. A thick "
        "curve is fitted to them, with its 90% band. The reach stands under each chart, on the same scale: the broad "
        "stripe is where it probably lies, and the thin line its guaranteed bounds. An arrow leaves that "
        "side open.",
        chain(islice(lengths, 1), reach_charts(results), lengths),
    )
    yield _chapter("Models", "Models compared", "Each model had the very same problems.", tables=model_tables(results))
    yield _chapter(
        "Depth",
        "Where the evidence stands",
        "Depth is the share of the filler that comes before the evidence: 0% is the start of the text, 100% its end.",
        depth_charts(results),
    )
    yield _chapter(
        "Distance",
        "Distance between pieces of evidence",
        "A solid curve holds the length fixed, so only the gap changes. Along a dashed one the prompt grows too.",
        distance_charts(results),
    )
    yield _chapter(
        "Layouts",
        "Layouts at equal length",
        "The strip at the left of each row is the text, with a mark where evidence stands.",
        layout_charts(results),
    )
    yield _chapter(
        "Failures",
        "Why it fails",
        "What each change costs, and how the wrong answers divide. A loss is named as a cause "
        "only where the trials tell it apart from the others.",
        chain(effect_charts(results), failure_charts(results)),
    )
    yield _chapter(
        "Remedies",
        "Remedies against their cost",
        "Higher is better and further left is cheaper. The list gives each strategy's gain in points over asking "
        "directly, on the same problems; a grey one shows no clear difference. Overlapping points are moved aside.",
        remedy_charts(results),
        strategy_tables(results),
    )


def _on_any_run(results: Results) -> Iterator[Chapter]:
    yield _chapter("Slices", "Slices", "Scores of each kind of problem, with 95% intervals.", slice_charts(results))
    for section in results.sections:
        yield replace(_chapter(section.name, section.name, "", tables=section.tables), points=section.points)
    yield _chapter(
        "Published",
        "Beside the published figures",
        "The authors' problems, prompts and models differ from this run's, so compare shapes rather than digits.",
        tables=published_tables(results),
    )
    yield _chapter(
        "Unscored",
        "Trials without a score",
        "Only a model's own answer to a whole prompt is scored. These trials count neither as right nor as wrong.",
        status_charts(results),
        [unscored_table(results)],
    )
    yield _chapter(
        "Spending",
        "Spending",
        "The table counts every call, calibration and retries included. A price that is not known is never taken as 0.",
        tables=[spending_table(results)],
    )
    yield _chapter("Scores", "Every score", "", tables=score_tables(results))
