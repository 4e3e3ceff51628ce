"""Each model's verdict: how much context to use, why, and what to do. All of it is worded from `Results`."""

from longreach.report.data.results import Results
from longreach.report.data.verdict import Verdict
from longreach.report.prose.verdicts.conversations import conversation_verdict
from longreach.report.prose.verdicts.lengths import length_verdict


def verdicts(results: Results) -> list[Verdict]:
    models = dict.fromkeys(row.condition.model for row in results.summary.conditions)
    return [_verdict(results, model) for model in models]


def _verdict(results: Results, model: str) -> Verdict:
    if (profile := results.conversations.get(model)) and profile.reaches:
        return conversation_verdict(results, model, profile)
    return length_verdict(results, model)
