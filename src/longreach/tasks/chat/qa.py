"""A question about what the user's logs really say. Questions are written and checked as they are for documents."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Literal

from longreach.core.calls import Steps
from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.problem import Frame, Problem
from longreach.core.seeds import Draw
from longreach.core.shortening import shortened
from longreach.core.text import Span
from longreach.core.turns import encode, readable, split_calls, steps_of
from longreach.fillers.base import without
from longreach.fillers.histories import Histories
from longreach.prompts.context import Context
from longreach.scoring.judging.judge import Verdict
from longreach.sources.documents import Collection, Document
from longreach.sources.questions.quotes import folded
from longreach.tasks.base import InProfile, SharedForm, Task, task
from longreach.tasks.chat.base import ConversationTask
from longreach.tasks.documents.library import Library
from longreach.tasks.documents.qa import DocQA, joined

# Characters of each text of a step that questions are written about, and of the least step worth a question.
_LONGEST_TEXT, _SHORTEST_STEP = 2_000, 160
_FACT = "what the logs say"
_ASK = "Give a short answer from our conversation, and do not call a tool."


@task("chat-qa")
class ChatQA(ConversationTask, DocQA):
    """Answer a question about what an earlier step of your logs says."""

    activity = "answers about your logs"
    profiles = {"logs": InProfile(order=5)}
    paths = ("logs", "questions")
    passages_only = True
    own_slices = {"fact": (_FACT,)}

    needs: Literal["one"] = "one"
    arrangement: Literal["in-order"] = "in-order"
    distractors: Literal["random"] = "random"

    @cached_property
    def library(self) -> Library:
        """The steps of the logs, each as a document that is named after its content."""
        if self.docs or not (self.logs and self.histories.logs):
            raise InputError("chat-qa asks about your conversations; give --logs PATH, and no --docs.")
        return _steps(self.histories, self.logs)[0]

    def context_for(
        self, problems: Sequence[Problem], filler: str | None, start: float, *, shared: bool = False
    ) -> Context:
        evidence = tuple(piece for problem in problems for piece in problem.evidence)
        return Task.context_for(self, [replace(joined(problems), evidence=evidence)], filler, start)

    def shared_form(self) -> SharedForm:
        return SharedForm(self, repeats=lambda problem, other: any(map(_gives_away(problem), other.evidence)))

    def inputs(self, *, searching: bool = False) -> Inputs:
        return Inputs.joined([ConversationTask.inputs(self), self.questions_asked(searching)])

    def suits_profile(self) -> bool:
        return bool(self.questions)

    def fingerprint(self) -> str:
        return self.histories.filler.fingerprint()

    def frame(self) -> Frame:
        return replace(super().frame(), template=f"{{context}}{{question}}\n{_ASK}")

    def problem(self, draw: Draw) -> Problem:
        problem, steps = super().problem(draw), _steps(self.histories, self.logs or "")[1]
        names = set(problem.data["documents"])
        quotes = problem.data["quotes"]
        return replace(
            problem,
            evidence=tuple(step for name, step in steps.items() if name in names),
            opening="",
            slices={"fact": (_FACT,), "tag": problem.slices["tag"]},
            data={"documents": problem.data["documents"], "quotes": quotes, "marked": quotes},
        )

    def surrounding_turns(self, problem: Problem, start: float) -> Iterator[Span]:
        """Leave out every step that repeats the evidence or holds the answer, so that the answer has one place."""
        return without(self.histories.filler.spans(start), _gives_away(problem))

    def read(self, reply: str, finished: bool) -> str | None:
        words, calls = split_calls(reply)
        return readable(reply) if calls and not words.strip() else super().read(words, finished)

    def verdict(self, problem: Problem, golds: Sequence[str], reply: str, judge: str | None) -> Steps[Verdict | str]:
        words, calls = split_calls(reply)
        if calls and not words.strip():
            return Verdict(0, "the reply calls a tool and gives no answer")
        if problem.question in reply and _ASK in reply:
            return Verdict(0, "the reply repeats the prompt")
        return (yield from super().verdict(problem, golds, words, judge))


_folded = lru_cache(maxsize=20_000)(folded)


def _gives_away(problem: Problem) -> Callable[[str], bool]:
    # A step whose texts were cut short for the question is known by how it begins.
    beginnings = tuple(piece[:400] for piece in problem.evidence)
    telling = [words for words in map(folded, (*problem.data["quotes"], *problem.golds)) if len(words) > 7]
    return lambda step: step.startswith(beginnings) or any(words in _folded(step) for words in telling)


@lru_cache(maxsize=2)
def _steps(histories: Histories, name: str) -> tuple[Library, dict[str, str]]:
    """Return the library, and each of its documents as the encoded step that it was made from."""
    assert histories.logs
    encoded = (
        encode(shortened(step, _LONGEST_TEXT))
        for messages in histories.logs.conversations
        for step in steps_of(messages)
    )
    steps = {f"step-{hashlib.sha256(s.encode()).hexdigest()[:10]}": s for s in encoded if len(s) >= _SHORTEST_STEP}
    if not steps:
        raise InputError(f"The conversations of {name} are too short to ask about; give longer ones.")
    documents = (Document(key, key, readable(steps[key]), ".", "log", n) for n, key in enumerate(sorted(steps)))
    return Library(Collection(name, tuple(documents), gate=histories.logs.gate)), steps
