"""The test of "Puzzle in a Haystack" (Sundar, Chudnovsky and Abdullah): a value that needs every needle."""

import re
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Literal, Self

from pydantic import Field

from longreach.core.errors import InputError
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw
from longreach.fillers.base import CommentedFiller, Filler
from longreach.fillers.loading import syntax_of_filler
from longreach.languages.language import ENGLISH
from longreach.scoring.chain import read_chain_value
from longreach.scoring.refusal import is_refusal
from longreach.scoring.unreadable_answers import may_hold_number
from longreach.sources.code.languages import LANGUAGES, Syntax
from longreach.tasks.base import InProfile, SharedForm, task
from longreach.tasks.self_scoring import SelfScoringTask
from longreach.tasks.tagging import TaggedTask

_VALUES = 11  # From 0 to 10.
_FUNCTION = "get_value_of_needle_{}"


@task("needle-chain")
class NeedleChain(SelfScoringTask, TaggedTask):
    """Work out a value from a chain of facts that are scattered through the text (Progressive Needles)."""

    activity = "following a chain of planted facts"
    profiles = {
        "generated": InProfile(settings={"needles": [4, 2, 8]}, order=1),
        "documents": InProfile("control", {"needles": 4}, order=3),
    }
    # Hops are counted with the needles together, so that more of them does not also mean further apart.
    probe_layouts = ("ABN", "depth:25%", "NABN", "depth:75%", "ANB", "NAB")

    form: Literal["numeric", "code"] = "numeric"
    needles: int = Field(default=4, ge=1, le=1000)
    #: The programming language of the code form. By default it is the filler's, or else Python.
    syntax: Syntax = Field(default="python", exclude_if=lambda syntax: syntax == "python")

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
        return Problem(
            question=self.tag_question(draw, self._words("question")),
            evidence=tuple(self.tag_fact(draw, needles[label]) for label in order),
            gold=str(value),
            chance=_best_guess(self.needles),
            opening=self._words("opening"),
            data={"steps": steps, "last": last, "order": order},
        )

    def frame(self) -> Frame:
        # The same working takes several times the tokens in some languages.
        max_tokens = (512 + 96 * self.needles) * (1 if self.language == ENGLISH else 2)
        template = self.phrasebook.chain["template"]
        if self.tagged:  # A shared context is read once only if no question stands before it.
            template = re.sub(r".*\{question\}\n\n", "", template, count=1)
        return Frame(template, max_tokens=max_tokens, joint="\n" if self.form == "numeric" else "\n\n")

    def shared_form(self) -> SharedForm | None:
        return super().shared_form() if type(self) is NeedleChain and self.form == "numeric" else None

    def default_fillers(self) -> tuple[str, ...]:
        if self.form == "code":
            return ("python-code", "synthetic") if self.syntax == "python" else ("synthetic",)
        return super().default_fillers()

    def suited_to(self, fillers: Sequence[str]) -> Self:
        if self.form != "code" or "syntax" in self.model_fields_set:
            return self
        found = sorted({syntax_of_filler(name, self.study_materials) for name in fillers} - {""})
        if found[1:]:
            raise InputError(f"The fillers are in {' and '.join(found)}; run each alone, or choose with --set syntax.")
        return self.model_copy(update={"syntax": found[0]}) if found else self

    def adapt(self, filler: Filler) -> Filler:
        prose = self.form == "code" and filler.kind != "code"
        return CommentedFiller(filler, LANGUAGES[self.syntax].comment) if prose else filler

    def read(self, reply: str, finished: bool) -> str | None:
        value = read_chain_value(self.without_echo(reply), finished)
        return None if value is None else str(value)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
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

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        return may_hold_number(self.without_echo(reply), problem.golds[0], answer)

    def worked_answer(self, problem: Problem) -> str:
        """The needles as met, then in order, then solved from the last."""
        steps, value = problem.data["steps"], problem.data["last"]
        ordered = [piece for _, piece in sorted(zip(problem.data["order"], problem.evidence, strict=True))]
        lines = ["The needles, as they appear:", *problem.evidence, "", "In order:", *ordered, "", "From the last:"]
        lines = lines if self.language == ENGLISH else [*ordered, ""]
        lines.append(f"{self._name(len(steps))} = {value}")
        for label, (sign, amount) in reversed(list(enumerate(steps))):
            before, value = value, value + amount if sign == "+" else value - amount
            lines.append(f"{self._name(label)} = {before} {sign} {amount} = {value}")
        return "\n".join([*lines, "", f"{problem.opening} {value}."])

    def _name(self, label: int) -> str:
        if self.form == "code":
            return f"{_FUNCTION.format(label)}()"
        return self.phrasebook.chain["name"].format(label=label)

    def _words(self, key: str) -> str:
        return self.phrasebook.chain[key if self.form == "numeric" else f"code_{key}"]

    def _link(self, label: int, sign: str, amount: int) -> str:
        if self.form == "code":
            return self._end(label, f"{self._name(label + 1)} {sign} {amount}")
        step = self.phrasebook.chain["plus" if sign == "+" else "minus"]
        return self._end(label, step.format(name=self._name(label + 1), amount=amount))

    def _end(self, label: int, value: object) -> str:
        if self.form == "code":
            language = LANGUAGES[self.syntax]
            # Only Python has `//` for division; in most of the others it starts a comment.
            value = value if self.syntax == "python" else str(value).replace("//", "/")
            code = language.write_function(_FUNCTION.format(label), value)
            return textwrap.indent(code, language.indent) if language.in_class else code
        return self.phrasebook.chain["fact"].format(name=self._name(label), value=value)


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
