"""Puts the page together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from importlib import resources
from itertools import chain

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from longreach.report.data.reading import Part
from longreach.report.data.results import Results
from longreach.report.html.charts.accounts import spending_charts, status_charts
from longreach.report.html.charts.canvas import Chart
from longreach.report.html.charts.causes import effect_charts, failure_charts, slice_charts
from longreach.report.html.charts.depth import depth_charts
from longreach.report.html.charts.length import length_charts
from longreach.report.html.charts.placement import distance_charts, layout_charts
from longreach.report.html.charts.reach import reach_charts
from longreach.report.html.charts.remedies import remedy_charts
from longreach.report.html.page.repeat import recipes
from longreach.report.html.page.trials import to_script, trial_data
from longreach.report.html.page.verdict import cards, headline
from longreach.report.html.policy import allowing
from longreach.report.prose.reaches import reach_sentences
from longreach.report.tables.costs import model_tables, spending_table, strategy_tables, total_cost
from longreach.report.tables.published import published_tables
from longreach.report.tables.scores import score_tables, status_sentence, unscored_table
from longreach.report.tables.table import Table
from longreach.report.terminal.markdown import summary_markdown
from longreach.report.terminal.outline import all_findings, definition

#: The texts of trials stop where the whole page would pass this.
MOST_BYTES = 9_000_000
#: In one chapter.
_MOST_CHARTS, _CHART_BYTES = 26, 500_000
_DATA = "<!--data-->"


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


def render_page(results: Results, parts: Sequence[Part], text_bytes: int) -> str:
    """`text_bytes` is the room for questions, replies and prompts."""
    files = resources.files(__package__)
    template, style, *scripts = (
        (files / name).read_text(encoding="utf-8") for name in ("page.html", "page.css", "trials.js", "export.js")
    )
    script = "\n".join(scripts)
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["unbroken"] = lambda sentence: sentence.replace(" n = ", " n\u00a0=\u00a0")
    page = environment.from_string(template).render(
        results=results,
        headline=headline(results),
        definition=definition(results),
        cards=list(cards(results)),
        findings=_news_first(results),
        statuses=status_sentence(results),
        cost=total_cost(results) if any(spent.cost for spent in results.spending) else "",
        chapters=[chapter for chapter in _chapters(results) if chapter.charts or chapter.tables or chapter.points],
        repeats=[(origin, list(recipes(origin))) for origin in results.origins],
        markdown=Markup(to_script(summary_markdown(results))),
        today=date.today().isoformat(),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; img-src data:; style-src {allowing(style)}; script-src {allowing(script)}",
        data=Markup(_DATA),
    )
    data = trial_data(results, parts, text_bytes, MOST_BYTES - len(page.encode(errors="replace")))
    return page.replace(_DATA, to_script(data))


def _news_first(results: Results) -> list[str]:
    """Only the first findings are in view, and the cards have just given the reach."""
    reaches = set(reach_sentences(results.summary))
    return sorted(all_findings(results), key=lambda text: (text in reaches, "shows no clear difference" in text))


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
    yield _chapter(
        "Length",
        "Score against length",
        "Bands and whiskers are 95% intervals. The reach stands under each chart, on the same scale; an arrow "
        "means that the data leave that side open. A hollow point is in doubt because of trials without a score.",
        chain(reach_charts(results), length_charts(results)),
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
        "What each change costs on the same problems, and how the wrong answers divide. A loss is named as a cause "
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
        spending_charts(results),
        [spending_table(results)],
    )
    yield _chapter("Scores", "Every score", "", tables=score_tables(results))
