"""The test of "Puzzle in a Haystack" (Sundar, Chudnovsky and Abdullah): a value that needs every needle."""

from functools import cache
from typing import Literal

from pydantic import Field

from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw
from longreach.fillers.base import CommentedFiller, Filler
from longreach.scoring.chain import read_chain_value
from longreach.scoring.refusal import is_refusal
from longreach.scoring.unread import may_hold_number
from longreach.tasks.base import task
from longreach.tasks.echo import without_echo
from longreach.tasks.self_scoring import SelfScoringTask

_VALUES = 11  # From 0 to 10.

_TEMPLATE = """\
Answer the query from the information below. Much of the information may have nothing to do with it.

Query: {question}

Information:
{context}

Query: {question}
Let's think step by step, and end with the value."""


@task("needle-chain")
class NeedleChain(SelfScoringTask):
    """Work out a value from a chain of facts that are scattered through the text (Progressive Needles)."""

    form: Literal["numeric", "code"] = "numeric"
    needles: int = Field(default=4, ge=1, le=1000)

    def problem(self, draw: Draw) -> Problem:
        # One number spells the whole chain, so that problems differ and both forms get the same chain.
        number, last = divmod(draw.distinct(_VALUES * (2 * _VALUES) ** (self.needles - 1)), _VALUES)
        steps = []
        for _ in range(self.needles - 1):
            number, step = divmod(number, 2 * _VALUES)
            steps.append(("+" if step < _VALUES else "-", step % _VALUES))
        needles = [self._link(label, sign, amount) for label, (sign, amount) in enumerate(steps)]
        needles.append(self._end(len(steps), last))
        order = draw.rng("order", self.needles).sample(range(self.needles), self.needles)
        value = last + sum(amount if sign == "+" else -amount for sign, amount in steps)
        numeric = self.form == "numeric"
        return Problem(
            question="What is the value of Needle 0?"
            if numeric
            else "What value is returned by get_value_of_needle_0()?",
            evidence=tuple(needles[label] for label in order),
            gold=str(value),
            chance=_best_guess(self.needles),
            opening=self._conclusion(),
            data={"steps": steps, "last": last, "order": order},
        )

    def frame(self) -> Frame:
        return Frame(_TEMPLATE, max_tokens=512 + 96 * self.needles, joint="\n" if self.form == "numeric" else "\n\n")

    def default_fillers(self) -> tuple[str, ...]:
        return ("python-code", "synthetic") if self.form == "code" else super().default_fillers()

    def adapt(self, filler: Filler) -> Filler:
        return CommentedFiller(filler) if self.form == "code" and filler.kind != "code" else filler

    def read(self, reply: str, finished: bool) -> str | None:
        value = read_chain_value(without_echo(reply, _TEMPLATE), finished)
        return None if value is None else str(value)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        return score_value(problem, answer, reply)

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        return may_hold_number(without_echo(reply, self.frame().template), problem.golds[0], answer)

    def worked_answer(self, problem: Problem) -> str:
        """The needles as met, then in order, then solved from the last."""
        steps, value = problem.data["steps"], problem.data["last"]
        ordered = [piece for _, piece in sorted(zip(problem.data["order"], problem.evidence, strict=True))]
        lines = ["The needles, as they appear:", *problem.evidence, "", "In order:", *ordered, "", "From the last:"]
        lines.append(f"{self._name(len(steps))} = {value}")
        for label, (sign, amount) in reversed(list(enumerate(steps))):
            before, value = value, value + amount if sign == "+" else value - amount
            lines.append(f"{self._name(label)} = {before} {sign} {amount} = {value}")
        return "\n".join([*lines, "", f"{self._conclusion()} {value}."])

    def _name(self, label: int) -> str:
        return f"Needle {label}" if self.form == "numeric" else f"get_value_of_needle_{label}()"

    def _conclusion(self) -> str:
        return "The value of Needle 0 is" if self.form == "numeric" else "get_value_of_needle_0() returns"

    def _link(self, label: int, sign: str, amount: int) -> str:
        if self.form == "code":
            return self._end(label, f"{self._name(label + 1)} {sign} {amount}")
        return self._end(label, f"the value of {self._name(label + 1)} {'plus' if sign == '+' else 'minus'} {amount}")

    def _end(self, label: int, value: object) -> str:
        if self.form == "code":
            return f"def {self._name(label)}:\n    return {value}"
        return f"The value of {self._name(label)} is equal to {value}."


@cache
def _best_guess(needles: int) -> float:
    """How often the commonest value is right, which is what a reply that ignores the text can earn."""
    import numpy as np

    step = np.full(2 * _VALUES - 1, 1 / (2 * _VALUES))
    step[_VALUES - 1] *= 2  # Plus 0 and minus 0.
    chances = np.full(_VALUES, 1 / _VALUES)
    for _ in range(needles - 1):
        chances = np.convolve(chances, step)
    return round(float(chances.max()), 4)


def score_value(problem: Problem, answer: str | None, reply: str) -> Score:
    """Exact match, with the paper's two further metrics. The deviation leaves out replies with no number."""
    if answer is None:
        refused = is_refusal(reply)
        return Score(0, {"exact_match": 0, "refusal": float(refused)}, "refusal" if refused else "other")
    deviation = abs(float(answer) - float(problem.golds[0]))
    right = deviation == 0
    refused = not right and is_refusal(reply)
    metrics = {"exact_match": float(right), "absolute_deviation": min(deviation, 1e15), "refusal": float(refused)}
    failure = None if right else "refusal" if refused else "near_miss" if deviation <= 2 else "other"
    return Score(float(right), metrics, failure)
