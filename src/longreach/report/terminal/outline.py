"""The summary as a list of tables and paragraphs, for the terminal and for Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from longreach.report.data.results import ReportSection, Results
from longreach.report.prose.findings import findings
from longreach.report.tables.costs import model_tables, spending_table, strategy_tables
from longreach.report.tables.decision import decision_table
from longreach.report.tables.published import published_tables
from longreach.report.tables.scores import score_tables, slice_tables, status_sentence, unscored_table
from longreach.report.tables.searches import search_tables
from longreach.report.tables.table import Table


@dataclass(frozen=True)
class Points:
    title: str
    sentences: Sequence[str]
    note: str = ""


Block: TypeAlias = Table | Points | str


def evidence(results: Results) -> list[Block]:
    """A profile's many small conditions are left to the page and the JSON, and so are the tables behind its verdict."""
    if results.is_profile:
        brief = (
            block for section in results.sections if section.in_brief or section.sentences for block in _blocks(section)
        )
        shown = [*search_tables(results), *_unscored(results), *slice_tables(results), *brief, spending_table(results)]
        return [block for block in shown if block]
    choice = decision_table(results.decision) if results.decision else None
    if results.is_decision:
        own = (block for section in results.sections for block in _blocks(section))
        return list(filter(None, [*_unscored(results), *slice_tables(results), *own, spending_table(results), choice]))
    blocks = [
        *score_tables(results),
        *_unscored(results),
        *slice_tables(results),
        *(block for section in results.sections for block in _blocks(section)),
        *published_tables(results),
        *strategy_tables(results),
        *model_tables(results),
        spending_table(results),
        choice,
    ]
    return [block for block in blocks if block]


def _unscored(results: Results) -> list[Block | None]:
    return [status_sentence(results), unscored_table(results)]


def _blocks(section: ReportSection) -> list[Block]:
    return [*([Points(section.name, section.points)] if section.points else []), *section.tables]


def definition(results: Results) -> str:
    if not results.summary.reach:
        return ""
    reach = results.summary.reach[0]
    kept = f"above chance keeps {reach.threshold * 100:g}% of the baseline's"
    if reach.absolute is not None:
        kept = f"stays at {reach.absolute * 100:g}% or more"
    return f"Reach is the longest length up to which the score {kept}."


def all_findings(results: Results, *, news_first: bool = False) -> list[str]:
    return [
        *(sentence for section in results.sections for sentence in section.sentences),
        *(() if results.is_decision else findings(results.summary, brief=results.is_profile, news_first=news_first)),
    ]


def conclusions(results: Results) -> list[Points]:
    """The most important last, where a terminal leaves it in view."""
    blocks = [
        Points("Warnings", results.warnings),
        Points("Findings", all_findings(results), definition(results)),
        Points("Recommendation", results.recommendation),
    ]
    return [block for block in blocks if block.sentences]


def in_brief(results: Results) -> list[Block]:
    """For the end of a profile, whose recommendation already quotes the figures that matter."""
    blocks = [
        *_unscored(results),
        *(block for section in results.sections if section.in_brief for block in _blocks(section)),
        spending_table(results),
        *(block for block in conclusions(results) if block.title != "Findings"),
    ]
    return [block for block in blocks if block]
