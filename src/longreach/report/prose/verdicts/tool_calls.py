"""What a verdict says of tool calls that came as text, or in place of an answer."""

from collections.abc import Iterator, Sequence

from longreach.analysis.advice import Advice
from longreach.core.lengths import format_tokens
from longreach.core.results import Trial
from longreach.report.data.results import Results
from longreach.report.prose.figures import counted
from longreach.scoring.tool_use import CALL_AS_TEXT, TOOL_CALL, UNREAD_CALL

#: Calls in place of an answer are worth a sentence from this share of the wrong answers.
_NOTABLE = 0.2


def remarks(results: Results, advice: Advice) -> Iterator[str]:
    trials = [trial for trial in results.trials if trial.condition.model == advice.model]
    read = [trial for trial in trials if trial.metrics.get(CALL_AS_TEXT)]
    unread = [trial for trial in trials if trial.reason == UNREAD_CALL]
    if as_text := [*read, *unread]:
        calls = sum(CALL_AS_TEXT in trial.metrics for trial in trials) + len(unread)
        yield (
            f"The server returned {len(as_text):,} of {counted(calls, 'tool call')} as plain text{_from(as_text)}. "
            f"{_treatment(len(read), len(unread))} An agent would see no call there, so check that the server's "
            "tool-call parser fits the model (--tool-call-parser in vLLM, the chat template in llama.cpp and Ollama), "
            "and measure again with a new --out."
        )
    wrong = [trial for trial in trials if trial.score == 0 and trial.condition.is_direct]
    instead = [trial for trial in wrong if trial.failure == TOOL_CALL]
    if instead and len(instead) >= _NOTABLE * len(wrong):
        habit = " It does so even in a short prompt, so length is not the only cause."
        yield (
            f"In {len(instead):,} of its {counted(len(wrong), 'wrong answer')} it called a tool instead of "
            f"answering{_from(instead)}.{'' if _from(instead) else habit}"
        )


def _from(trials: Sequence[Trial]) -> str:
    shortest = min(trial.condition.length for trial in trials)
    return f", in prompts of {format_tokens(shortest)} tokens or more" if shortest else ""


def _treatment(read: int, unread: int) -> str:
    if not unread:
        return "Such calls were read and scored like any other."
    if not read:
        return "Such calls could not be read, and have no score."
    return f"Of these, {read:,} could be read and scored, and the rest have no score."
