"""A tool call whose argument was given far back, among the arguments that other jobs would need."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from longreach.core.calls import Steps
from longreach.core.problem import Problem, Score
from longreach.core.seeds import Draw
from longreach.core.turns import Tool, ToolCall, readable, split_calls
from longreach.scoring.tool_use import UNREAD_CALL
from longreach.tasks.base import InProfile, own_rng, task
from longreach.tasks.chat import planting
from longreach.tasks.chat.facts import SubjectTask

_FACT = "tool arguments"
_STATEMENT = "The id of the {subject} job is {value}."
_PRIORITIES = ("low", "normal", "high")
_SCHEMA = {
    "type": "object",
    "properties": {
        "job_id": {"type": "string", "description": "The job's id, which starts with J."},
        "priority": {"type": "string", "enum": list(_PRIORITIES)},
    },
    "required": ["job_id", "priority"],
}
_ACTIONS = {"restart_job": "Restart", "pause_job": "Pause"}


class _Arguments(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)

    job_id: str
    priority: Literal["low", "normal", "high"]


@task("chat-tool")
class ChatTool(SubjectTask):
    """Make a valid tool call with an argument that was given far back."""

    scorer_version = 2
    activity = "tool calls"
    profiles = {"logs": InProfile(order=4)}
    tools = tuple(Tool.of(name, f"{verb} a background job.", _SCHEMA) for name, verb in _ACTIONS.items())
    own_slices = {"fact": (_FACT,), "source": planting.SOURCES}

    lookalikes: int = Field(3, ge=1, le=50)

    def problem(self, draw: Draw) -> Problem:
        rng = own_rng(draw, "chat tool")
        name, priority = rng.choice(list(_ACTIONS)), rng.choice(_PRIORITIES)
        subjects = planting.subjects(rng, self.lookalikes + 1)
        values = [f"J{number}" for number in planting.numbers(rng, len(subjects))]
        kinds = planting.sources_in(self.histories)
        sources = [kinds[draw.index % len(kinds)], *rng.choices(kinds, k=self.lookalikes)]
        sentences = [_STATEMENT.format(subject=s, value=v) for s, v in zip(subjects, values, strict=True)]
        evidence = [planting.planted(s, w, self.histories, rng) for s, w in zip(sentences, sources, strict=True)]
        rng.shuffle(evidence)
        return Problem(
            question=f"{_ACTIONS[name]} the {subjects[0]} job with {priority} priority. "
            "Its id is in our conversation, so make the call right away.",
            evidence=tuple(evidence),
            gold=" ".join(ToolCall.of(name, {"job_id": values[0], "priority": priority})[:2]),
            chance=1 / len(values),
            slices={"fact": (_FACT,), "source": (sources[0],)},
            data={
                "subject": subjects[0],
                "other_subjects": subjects[1:],
                "others": values[1:],
                "needed": [values[0]],
                "marked": sentences[:1],
            },
        )

    def read(self, reply: str, finished: bool) -> str | None:
        """A call that the output limit may have cut short, or may have kept from being made, is no answer."""
        calls = split_calls(reply)[1]
        if not finished and not (calls and _arguments(calls[0])):
            return None
        return "; ".join(f"{call.name} {call.arguments}" for call in calls) or readable(reply).strip() or None

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        calls = split_calls(reply)[1]
        if not calls:
            return Score(0, {"called_tool": 0, "valid_call": 0}, "other", "the reply makes no tool call")
        made = [(call.name, _arguments(call)) for call in calls if call.name in _ACTIONS]
        valid = bool(made) and all(arguments for _, arguments in made)
        metrics = {"called_tool": 1.0, "valid_call": float(valid)}
        if not valid:
            reason = "the arguments do not fit the tool's schema" if made else "the reply calls another tool"
            return Score(0, metrics, "other", reason)
        gold = ToolCall(*problem.golds[0].split(" ", 1))
        if all(call == (gold.name, _arguments(gold)) for call in made):
            return Score(1, metrics)
        confused = any(arguments and arguments.job_id in problem.data["others"] for _, arguments in made)
        return Score(0, metrics, "wrong_pair" if confused else "other", "the call is valid, but not the one asked for")

    def assess(self, problem: Problem, answer: str | None, reply: str, judge: str | None) -> Steps[Score | str]:
        yield from ()
        words, calls = split_calls(reply)
        return UNREAD_CALL if not calls and _may_be_the_call(problem, words) else self.score(problem, answer, reply)


def _may_be_the_call(problem: Problem, text: str) -> bool:
    """Tell whether a text has the right arguments and no wrong one, in what may be a call of an unknown format."""
    gold = ToolCall(*problem.golds[0].split(" ", 1))
    wanted = _Arguments.model_validate_json(gold.arguments)
    wrong = [*problem.data["others"], *(name for name in _ACTIONS if name != gold.name)]
    # Prose that only announces the call has no brackets, and does not name the parameter.
    formal = "job_id" in text or (gold.name in text and re.search(r"[<{(\[]", text))
    return bool(formal) and wanted.job_id in text and wanted.priority in text and not any(w in text for w in wrong)


def _arguments(call: ToolCall) -> _Arguments | None:
    try:
        return _Arguments.model_validate_json(call.arguments)
    except ValidationError:
        return None
