"""How a question set's evidence is found, and how often a search finds the same evidence when the set's own is hidden.

    python benchmarks/evidence.py DOCS QUESTIONS [--columns ...] [--half odd|even]

No model is asked. A judge can confirm only what the search offers, so the last row is the most that can be found.
"""

import argparse
import statistics
from collections import Counter
from dataclasses import replace

from longreach.tasks.documents.evidence import BY_QUOTE, find_evidence
from longreach.tasks.documents.library import open_library
from longreach.tasks.documents.passages import Passage
from longreach.tasks.documents.survey import Item, survey_of
from longreach.workflows.questions.sufficiency import ROUNDS, candidates


def holds(offered: list[Passage], true: Passage) -> bool:
    """Whether the offered passages cover most of a true one."""
    shared = sum(max(min(p.end, true.end) - max(p.start, true.start), 0) for p in offered if p.file is true.file)
    return shared > (true.end - true.start) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("docs")
    parser.add_argument("questions")
    parser.add_argument("--columns")
    parser.add_argument("--half", choices=["odd", "even"], help="only the questions on every second document")
    given = parser.parse_args()
    library = open_library(given.docs)
    survey = survey_of(library, given.questions, columns=given.columns)
    print(f"{len(survey.items)} questions whose documents are there; {len(survey.set_aside)} set aside")
    for way, count in Counter(item.evidence.found_by for item in survey.items).most_common():
        print(f"  {count} {way or 'left to a search'}")

    quoted = sorted((i for i in survey.items if i.evidence.found_by == BY_QUOTE), key=lambda i: i.question.documents)
    names = sorted({item.question.documents for item in quoted})
    chosen = set(names[given.half == "odd" :: 2] if given.half else names)
    rows: list[list[tuple[bool, bool, int]]] = [[] for _ in ROUNDS]
    for question, true, key in (item for item in quoted if item.question.documents in chosen):
        hidden = replace(question, quotes=(), pages=())
        evidence = find_evidence(library, hidden)
        rounds = [evidence.shown()] if evidence.found_by else candidates(library, Item(hidden, evidence, key))
        for number, row in enumerate(rows):
            offered = rounds[min(number, len(rounds) - 1)] if rounds else []
            held = [holds(offered, passage) for passage in true.passages]
            row.append((all(held), any(held), sum(len(passage.text) for passage in offered)))
    print("| passages offered | questions | hold all the true evidence | hold some of it | median characters |")
    for size, row in zip(ROUNDS, rows, strict=True):
        if row:
            whole, some, sizes = zip(*row, strict=True)
            shares = f"{statistics.mean(whole):.0%} | {statistics.mean(some):.0%}"
            print(f"| {size} | {len(row)} | {shares} | {statistics.median(sizes):,.0f} |")


if __name__ == "__main__":
    main()
