"""What a score records of a reply's tool calls, in a conversation that offers tools."""

from dataclasses import replace

from longreach.core.problem import Problem, Score
from longreach.core.turns import split_calls
from longreach.scoring.server_formats import WrittenReply
from longreach.scoring.unreadable_answers import UNREAD

#: The metric of a reply that makes a call: whether the call came as text.
CALL_AS_TEXT = "call_as_text"
#: The kind of wrong answer that calls a tool where words were asked for.
TOOL_CALL = "tool_call"
#: The reason of a trial that is left `unjudged` for this.
UNREAD_CALL = (
    "the reply may be the right tool call, in text that could not be read; check the tool-call parser of the server"
)


def with_tool_use(score: Score, problem: Problem, reply: WrittenReply, *, wants_words: bool) -> Score | str:
    """Add how the reply's calls came. A string is the reason why the trial is `unjudged`.

    A call in place of an answer is wrong: a model that has lost a fact looks it up, and to leave such trials out would
    hide the loss. But some agents answer through a tool, so a call that holds the gold is not held against the model.
    """
    words, calls = split_calls(reply.text)
    if not calls:
        return score
    score = replace(score, metrics={**score.metrics, CALL_AS_TEXT: float(reply.call_as_text)})
    if not wants_words or words or score.value:
        return score
    if any(gold.casefold() in call.arguments.casefold() for call in calls for gold in problem.golds):
        return UNREAD
    return replace(score, failure=TOOL_CALL, reason="the reply calls a tool and gives no answer")
