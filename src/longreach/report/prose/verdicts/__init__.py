"""Each model's advice in words: how much context to use, why, and what to do. Every output shows these sentences."""

from longreach.analysis.advice import Advice
from longreach.report.data.results import Results
from longreach.report.data.verdict import ModelVerdict
from longreach.report.prose.verdicts import causes, compactions, coverage, lengths, next_steps, remedies, tool_calls


def verdicts(results: Results) -> list[ModelVerdict]:
    return [_verdict(results, advice) for advice in results.summary.advice]


def _verdict(results: Results, advice: Advice) -> ModelVerdict:
    tested = coverage.tested_on(results, advice)
    details = [
        *tool_calls.remarks(results, advice),
        *coverage.other_tasks(results, advice),
        *coverage.caveats(results, advice),
    ]
    if not advice.bounds:
        answer, certainty = lengths.without_a_reach(results, advice)
        why, action = next_steps.why_no_reach(results, advice), next_steps.next_step(results, advice)
        return ModelVerdict(advice, tested, answer, certainty, why, action, details)
    found = causes.explanations(results, advice)
    if advice.conversations:
        best, *others = compactions.comparison(advice)
        actions = [compactions.setting(results, advice), best]
        details = [*others, *compactions.counting(advice), *details]
    else:
        actions = [found[0].action if found else causes.without_a_cause(advice), remedies.remedy(results, advice)]
    step = next_steps.next_step(results, advice)
    return ModelVerdict(
        advice,
        tested,
        lengths.answer(advice),
        lengths.certainty(advice),
        causes.why(results, advice, found),
        " ".join(filter(None, [*actions, step] if advice.answer.kind == "limit" else [step, *actions])),
        [*(f"Also: {other.why} {other.action}" for other in found[1:]), *causes.controls(results, advice), *details],
    )
