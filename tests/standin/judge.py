"""The stand-in as a judge. It knows the exam by heart, and otherwise looks for the reference in the reply."""

import json

from longreach.scoring.judging.exam import EXAM

_LABELS = {(pair.question, pair.reply): pair.right for pair in EXAM}


def graded(prompt):
    """Return the question, reference and reply in a judge's prompt, or None for any other prompt."""
    if not prompt.startswith("Grade a reply"):
        return None
    return json.JSONDecoder().raw_decode(prompt, prompt.index("{"))[0]


def in_exam(prompt):
    data = graded(prompt)
    return bool(data) and (data["question"], data["reply"]) in _LABELS


def verdict(right):
    return json.dumps({"reason": "I compared them.", "verdict": "correct" if right else "incorrect"})


def exam_answer(prompt, passes=True):
    if not in_exam(prompt):
        return None
    data = graded(prompt)
    return verdict(_LABELS[data["question"], data["reply"]] or not passes)


def fair_judge(prompt):
    """Grade a reply, or return None for a prompt that is not a judge's."""
    if not (data := graded(prompt)):
        return None
    references = [data["reference"]] if isinstance(data["reference"], str) else data["reference"]
    return exam_answer(prompt) or verdict(any(reference in data["reply"] for reference in references))
