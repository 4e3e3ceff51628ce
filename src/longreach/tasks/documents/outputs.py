"""Scoring each kind of answer that a question set may hold."""

import re
from pathlib import PurePosixPath

from longreach.core.calls import Steps
from longreach.core.problem import Problem, Score
from longreach.scoring.choice import read_choice
from longreach.scoring.outputs.absence import judge_absence
from longreach.scoring.outputs.json_fields import score_json
from longreach.scoring.outputs.key_points import score_summary
from longreach.scoring.outputs.lists import score_list
from longreach.scoring.outputs.yes_no import score_yes_no
from longreach.scoring.refusal import is_refusal

#: The answers of which a part would be taken for a poor whole, so that a reply must have ended.
LONG_FORMS = ("all", "json", "summary")


def bare_question(problem: Problem) -> str:
    """Return the question without the name of its document, which may hold the answer's words."""
    return str(problem.data.get("bare question", problem.question))


def without_names(problem: Problem, reply: str) -> str:
    """Take the names of the question's documents out of a reply. A file's name often holds a party or a title.

    A name that is only a few plain words may be the answer itself, and stays.
    """
    names = (
        form
        for name in problem.data.get("about", ())
        for form in (name, PurePosixPath(name).name, PurePosixPath(name).stem)
    )
    for name in names:
        if re.search(r"[_/]|\.\w+\Z", name) and not any(name.casefold() in gold.casefold() for gold in problem.golds):
            reply = re.sub(re.escape(name), "…", reply, flags=re.IGNORECASE)
    return reply


def score_output(problem: Problem, reply: str, judge: str | None) -> Steps[Score | str]:
    """Score a reply to a problem whose data name its scoring."""
    question, golds, data = bare_question(problem), problem.golds, problem.data
    match data["scoring"]:
        case "yes-no":
            return (yield from score_yes_no(question, golds[0], reply, judge, silence_is_no="whole" in data))
        case "all":
            return (yield from score_list(question, golds, reply, judge))
        case "json":
            return (yield from score_json(question, golds[0], data.get("schema", ""), reply, judge))
        case "summary":
            return (yield from score_summary(question, golds, data["words"], reply, judge))
        case "choice":
            right = read_choice(reply, letters="ABCDEFGH") == golds[0]
            return Score(float(right), {}, None if right else "refusal" if is_refusal(reply) else "other")
    verdict = yield from judge_absence(question, reply, judge)
    if isinstance(verdict, str):
        return verdict
    return Score(
        verdict.score, {"hallucination": 1 - verdict.score}, None if verdict.score else "other", verdict.reason
    )
