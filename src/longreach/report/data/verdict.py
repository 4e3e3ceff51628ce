"""One model's advice in words, as the terminal, the page, Markdown, JSON and Python all show it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from longreach.analysis.advice import Advice


@dataclass(frozen=True)
class ModelVerdict:
    """Each text is whole sentences for someone who knows none of longreach's words, and none names the model."""

    advice: Advice
    #: What was tested, in words that can follow "Tested on", such as "your 41 questions".
    subject: str
    #: One short sentence with the number.
    answer: str
    #: How sure that number is.
    certainty: str
    why: str
    #: What to do about it.
    action: str
    #: Further points, each in a line.
    details: Sequence[str] = ()

    @property
    def model(self) -> str:
        return self.advice.model

    def sentences(self) -> list[str]:
        opening = " ".join(filter(None, [self.answer, self.certainty, f"Tested on {self.subject}."]))
        return [opening, f"Why: {self.why}", f"What to do: {self.action}", *self.details]

    def as_json(self) -> dict[str, Any]:
        advice = self.advice
        return {
            "model": advice.model,
            "task": advice.reach and advice.reach.condition.task,
            "kind": advice.answer.kind,
            "tokens": advice.tokens,
            "basis": advice.basis,
            "estimate": advice.answer.estimate and asdict(advice.answer.estimate),
            "questions_asked": advice.questions and advice.questions[0],
            "to_settle": advice.settling and {"length": advice.settling.length, **asdict(advice.settling.cost)},
            "causes": list(dict.fromkeys(cause.kind for cause in advice.causes)) if advice.confirmed else [],
            "remedy": advice.remedy and advice.remedy.effect.condition.strategy,
            "answer": self.answer,
            "why": self.why,
            "action": self.action,
        }
