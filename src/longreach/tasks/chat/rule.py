"""A rule from the start of a conversation, which applies to the last request and is not mentioned again.

A generated rule applies only to one kind of request. Otherwise every reply in the history would have broken it, and
a model that went on in the same way could not be blamed.
"""

import re
from collections.abc import Sequence
from functools import cached_property, partial

from pydantic import Field

from longreach.core.calls import Steps
from longreach.core.inputs import Inputs
from longreach.core.problem import Problem, Score
from longreach.core.seeds import Draw
from longreach.core.turns import readable, split_calls
from longreach.fillers.vocabulary import NOUNS
from longreach.scoring.judging.obedience import judge_obedience
from longreach.sources.logs.rules import Rule, read_rules
from longreach.sources.materials import FileRows
from longreach.tasks.base import InProfile, own_rng, task
from longreach.tasks.chat import planting
from longreach.tasks.chat.base import ConversationTask
from longreach.tasks.chat.facts import mentioned

_FACT = "rules"
_FORMS = ("release note", "reminder", "thank-you note", "status update", "warning", "slogan", "headline", "greeting")
_RULE = "Whenever I ask you for a {form}, {place} it with the word {word}."
_OPENERS = ("A rule for the rest of this conversation. {}", "Please stick to this from now on. {}")
_REQUEST = "Write a one-sentence {form} about the {noun} project."
# For a user's rule that names no request of its own.
_GENERAL_REQUESTS = (
    "Tell me briefly where we stand, and what you would do next.",
    "Write a short message to my colleague about what we did last.",
    "What was the hardest part so far? Explain it in a few sentences.",
)


@task("chat-rule")
class ChatRule(ConversationTask):
    """Obey a rule that was set early, without a reminder."""

    activity = "early rules"
    profiles = {"logs": InProfile(order=3)}
    paths = ("logs", "rules")
    own_slices = {"fact": (_FACT,), "source": (planting.USER,)}

    #: A file of your own rules, one a line, in place of generated ones. A model judges the replies.
    rules: str | None = None
    #: Generated rules for other kinds of request.
    lookalikes: int = Field(2, ge=1, le=len(_FORMS) - 1)

    @property
    def judged(self) -> bool:  # type: ignore[override]
        return bool(self.rules)

    @cached_property
    def _rules_file(self) -> FileRows[Rule]:
        def read(path: str) -> FileRows[Rule]:
            gate = self.study_materials.gate()
            return FileRows(tuple(read_rules(path, gate)), Inputs(gate.sentences("the rules")))

        if not self.rules:
            return FileRows((), Inputs())
        return self.study_materials.read(self.rules, "rules", FileRows[Rule], partial(read, self.rules))

    @property
    def own_rules(self) -> Sequence[Rule]:
        return self._rules_file.items

    def inputs(self) -> Inputs:
        return Inputs.joined([super().inputs(), self._rules_file.inputs])

    def default_layout(self) -> str:
        return "depth:0%"

    def problem(self, draw: Draw) -> Problem:
        if self.rules:
            return self._own_problem(draw)
        rng = own_rng(draw, "chat rule")
        forms = rng.sample(_FORMS, self.lookalikes + 1)
        noun, *words = rng.sample(NOUNS, len(forms) + 1)
        words, places = [word.upper() for word in words], rng.choices(("begin", "end"), k=len(forms))
        rules = [_RULE.format(form=f, place=p, word=w) for f, p, w in zip(forms, places, words, strict=True)]
        evidence = [planting.told(rng.choice(_OPENERS).format(rule), rng) for rule in rules]
        rng.shuffle(evidence)
        return Problem(
            question=_REQUEST.format(form=forms[0], noun=noun),
            evidence=tuple(evidence),
            gold=words[0],
            slices={"fact": (_FACT,), "source": (planting.USER,)},
            data={"place": places[0], "others": words[1:], "needed": [words[0]], "marked": rules[:1]},
        )

    def _own_problem(self, draw: Draw) -> Problem:
        """Make a problem whose conversation states all of the user's rules, and whose last request tests one."""
        rng = draw.rng("own rule")
        turn, number = divmod(draw.index, len(self.own_rules))
        rule = self.own_rules[number]
        listed = "\n".join(f"- {each.text}" for each in self.own_rules)
        return Problem(
            question=rule.request or _GENERAL_REQUESTS[turn % len(_GENERAL_REQUESTS)],
            evidence=(planting.told(f"Follow these rules for the rest of this conversation:\n{listed}", rng),),
            gold=rule.text,
            slices={"fact": (_FACT,), "source": (planting.USER,), "rule": (rule.text[:60],)},
            data={"own": True, "needed": [rule.text], "marked": [rule.text]},
        )

    def read(self, reply: str, finished: bool) -> str | None:
        return (readable(reply).strip() or None) if finished else None

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        words, calls = split_calls(reply)
        lines = [re.findall(r"[^\W_]+", line.upper()) for line in words.splitlines()]
        # The text may follow a lead-in or a label, and an offer of more help may follow the text.
        lines += [re.findall(r"[^\W_]+", line.upper().partition(":")[2]) for line in words.splitlines()]
        place = 0 if problem.data.get("place") == "begin" else -1
        in_place = any(line[place] == problem.gold for line in lines if line)
        confused = any(word in words for word in problem.data.get("others", ()))
        metrics = {"recalled": float(bool(mentioned(problem.golds, words))), "called_tool": float(bool(calls))}
        recites = f"it with the word {problem.gold}" in words or sum(map(len, lines)) < 2
        if in_place and not confused and not recites:
            return Score(1, metrics)
        return Score(0, metrics, "wrong_pair" if confused else "near_miss" if metrics["recalled"] else "other")

    def assess(self, problem: Problem, answer: str | None, reply: str, judge: str | None) -> Steps[Score | str]:
        if not problem.data.get("own"):
            return self.score(problem, answer, reply)
        verdict = yield from judge_obedience(problem.golds[0], problem.question, readable(reply), judge)
        if isinstance(verdict, str):
            return verdict
        return Score(verdict.score, {}, None if verdict.score else "other", verdict.reason)
