"""Each model's verdict: how much context to use, why, and what to do. All of it is worded from `Results`."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from longreach.report.data.results import Results
from longreach.report.data.verdict import Verdict
from longreach.report.prose.verdicts.lengths import length_verdict

#: Takes the verdict so far, and returns it with the parts that it knows better, or unchanged.
Reviser: TypeAlias = Callable[[Results, Verdict], Verdict]

#: A kind of run with a verdict of its own adds one function here.
REVISERS: Sequence[Reviser] = ()


def verdicts(results: Results) -> list[Verdict]:
    found = []
    for model in dict.fromkeys(row.condition.model for row in results.summary.conditions):
        verdict = length_verdict(results, model)
        for revise in REVISERS:
            verdict = revise(results, verdict)
        found.append(verdict)
    return found
