"""Puts the page together."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cache
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from longreach.report.data.reported_run import ReportedRun
from longreach.report.data.results import Results
from longreach.report.html.charts.sides import sides_chart
from longreach.report.html.page.chapters import chapters
from longreach.report.html.page.length_bars import KEYS, bars
from longreach.report.html.page.repeat import recipes
from longreach.report.html.page.trials import to_script, trial_data
from longreach.report.html.policy import allowing
from longreach.report.prose.figures import percent
from longreach.report.prose.glossary import terms_in
from longreach.report.prose.verdicts.coverage import at_baseline
from longreach.report.tables.costs import total_cost
from longreach.report.tables.scores import status_sentence
from longreach.report.terminal.markdown import summary_markdown
from longreach.report.terminal.outline import all_findings, definition
from longreach.report.verify.outline import ShownVerification

#: The texts of trials stop where the whole page would pass this.
MOST_BYTES = 9_000_000
_DATA = "<!--data-->"


def render_page(results: Results, parts: Sequence[ReportedRun], text_bytes: int) -> str:
    """`text_bytes` is the room for questions, replies and prompts."""
    files = resources.files(__package__)
    style, *scripts = ((files / name).read_text(encoding="utf-8") for name in ("page.css", "trials.js", "export.js"))
    script = "\n".join(scripts)
    findings, drawn = all_findings(results, news_first=True), bars(results)
    kinds = {stretch.kind for bar in drawn for stretch in bar.stretches}
    title = results.title if results.title not in ("profile", "decide") else None
    page = (
        _templates()
        .get_template("page.html")
        .render(
            results=results,
            title=title,
            headline=title
            or ", ".join(verdict.model for verdict in results.verdicts)
            or ("Decision" if results.decision else "Report"),
            bars=drawn,
            keys=[(kind, words) for kind, words in KEYS.items() if kind in kinds],
            small_print=_small_print(results),
            details=_details(results),
            definition=definition(results),
            findings=findings,
            finding_terms=terms_in("\n".join([definition(results), *findings]), list(results.numbers)),
            statuses=status_sentence(results),
            cost=total_cost(results) if any(spent.cost for spent in results.spending) else "",
            chapters=list(chapters(results)),
            repeats=[(origin, list(recipes(origin))) for origin in results.origins],
            markdown=Markup(to_script(summary_markdown(results))),
            today=date.today().isoformat(),
            style=Markup(style),
            script=Markup(script),
            policy=f"default-src 'none'; img-src data:; style-src {allowing(style)}; script-src {allowing(script)}",
            data=Markup(_DATA),
        )
    )
    data = trial_data(results, parts, text_bytes, MOST_BYTES - len(page.encode(errors="replace")))
    return page.replace(_DATA, to_script(data))


def render_verification(shown: ShownVerification, *, redacted: bool = False) -> str:
    style = (resources.files(__package__) / "page.css").read_text(encoding="utf-8")
    statuses = {"pass": "Passed", "recorded": "Recorded", "loss": "Failed", "fault": "Failed"}
    return (
        _templates()
        .get_template("verification.html")
        .render(
            shown=shown,
            status=statuses.get(shown.found.outcome, "Not settled"),
            chart=sides_chart(shown.found),
            redacted=redacted,
            today=date.today().isoformat(),
            style=Markup(style),
            policy=f"default-src 'none'; img-src data:; style-src {allowing(style)}",
        )
    )


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["worded"] = _worded
    return environment


def _details(results: Results) -> list[str]:
    several = len(results.verdicts) > 1
    return [f"{verdict.model}: {line}" if several else line for verdict in results.verdicts for line in verdict.details]


def _small_print(results: Results) -> str:
    """Define the first screen's two words that a stranger may not know."""
    token = "A token is about three quarters of an English word."
    if not (reach := next(iter(results.summary.reach), None)):
        return token
    if reach.absolute is not None:
        return f"A length holds if the model scores {percent(reach.absolute)} or more there. {token}"
    guessing = ", beyond what guessing gets" if any(other.chance >= 0.005 for other in results.summary.reach) else ""
    kept = f"{reach.threshold * 100:g}% of the score that it has {at_baseline(results, reach.condition)}{guessing}"
    return f"A length holds if the model keeps {kept}. {token}"


def _worded(text: str) -> Markup:
    """Escape a sentence, keep its `n = 30` and its flags on one line, and set its commands as code."""
    escaped = str(escape(text.replace(" n = ", " n\u00a0=\u00a0")))
    return Markup(
        re.sub(
            r"`(longreach [a-z]+)`|(?<![\w-])(--strategy [^\s):]+(?::[^\s)]+)?|--[a-z][a-z-]+)",
            r"<code>\1\2</code>",
            escaped,
        )
    )
