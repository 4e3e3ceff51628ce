"""Writing and checking questions until there are enough. Each call and each outcome is stored, so it resumes."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from longreach.calls.driver import Driver
from longreach.calls.target import Target
from longreach.core.calls import Request, Role, Steps, call
from longreach.core.errors import RunStopped
from longreach.core.warnings import warn
from longreach.engine.trials.rehearsal import CallEstimate, Expected
from longreach.sources.questions.question import Question
from longreach.sources.questions.sets import read_questions, write_questions
from longreach.workflows.questions.checks import FAILED, REASONS, Checks, Rejection, find_duplicate
from longreach.workflows.questions.excerpts import Excerpt
from longreach.workflows.questions.writer import read_written, writing_request

REJECTED = "rejected-questions.jsonl"
#: The writer is given up on after this many candidates for each question wanted, or for each kept and `_GRACE` more.
TRIES, _GRACE = 10, 3
#: The share of candidates that an estimate takes to be kept.
EXPECTED_YIELD = 0.5

#: Excerpts to write a question about, or a question that was brought.
Candidate = Sequence[Excerpt] | Question


@dataclass
class Tally:
    wanted: int = 0
    kept: int = 0
    #: By the keys of `REASONS`.
    rejected: Counter[str] = field(default_factory=Counter)
    #: Candidates whose calls ended in `error`.
    failed: int = 0
    stopped: RunStopped | None = None

    def lines(self) -> list[str]:
        tried = self.kept + self.rejected.total()
        rows = [(self.rejected[key], f"{key}: {words}") for key, words in REASONS.items() if self.rejected[key]]
        return [f"Kept {self.kept:,} of {tried:,} questions.", *(f"{count:>6,}  {words}" for count, words in rows)]


class QuestionWriting:
    """`kind` is "one" or "two", the documents that a written question needs, or "brought"."""

    def __init__(
        self,
        driver: Driver,
        targets: Mapping[Role, Target],
        checks: Checks,
        kind: str,
        temperature: float = 0,
        system: str = "",
    ) -> None:
        self._temperature, self._system = temperature, system
        self._driver, self._targets, self._checks, self._kind = driver, targets, checks, kind
        self._store = driver.store
        self._writer = targets["writer"].client.label
        #: By the candidate's number: its `writer`, its `question` and, unless it was kept, its `reason` and `detail`.
        self._outcomes: dict[str, dict[str, Any]] = {
            number: outcome
            for number, outcome in self._store.manifest.question_outcomes(kind).get().items()
            if not outcome["reason"] or outcome["writer"] == self._writer  # Another writer may do better there.
        }

    @property
    def kept(self) -> list[Question]:
        return [_question(outcome) for outcome in self._outcomes.values() if not outcome["reason"]]

    async def run(self, wanted: int, brought: Sequence[Question] = ()) -> Tally:
        tally = Tally(wanted)
        candidates: Iterable[Candidate] = brought or islice(self._places(), wanted * TRIES)
        waiting = ((number, each) for number, each in enumerate(candidates) if str(number) not in self._outcomes)
        kept = self.kept

        def round_size() -> int:
            """No larger than what is missing, so that the same questions are paid for at any concurrency."""
            patience = wanted if brought else TRIES * (len(kept) + _GRACE) - len(self._outcomes) - tally.failed
            return max(min(wanted - len(kept), patience), 0)

        while not tally.stopped and (batch := list(islice(waiting, round_size()))):
            found = await self._round(batch, tally, len(kept))
            for number, (question, rejection) in sorted(found.items()):
                if question and not rejection:
                    rejection = find_duplicate(question, kept)
                    kept += [] if rejection else [question]
                if rejection and rejection.reason == FAILED:
                    tally.failed += 1
                    warn(f"A call for a question failed: {rejection.detail}")
                else:
                    reason, detail = rejection or ("", "")
                    outcome = {"question": question and asdict(question), "reason": reason, "detail": detail}
                    self._outcomes[str(number)] = outcome | {"writer": self._writer}
            self._store.manifest.question_outcomes(self._kind).set(self._outcomes)
        self._driver.listener.progress("Questions kept", wanted, wanted)
        tally.kept, tally.rejected = len(kept), Counter(o["reason"] for o in self._outcomes.values() if o["reason"])
        if tally.failed and tally.kept < wanted and not tally.stopped:
            tally.stopped = RunStopped(f"The calls for {tally.failed:,} questions failed; they are tried next time.")
        return tally

    def save(self, path: Path) -> None:
        """Add the questions that are new. Those already in the file may have been edited, and stay as they are."""
        saved = self._store.manifest.questions_saved(self._kind)
        there = read_questions(path) if path.exists() else []
        texts = {question.text for question in there}
        new = [q for q in self.kept[saved.get() if there else 0 :] if q.text not in texts]
        if self._kind != "brought":
            first = max((question.order or 0 for question in there), default=0) + 1
            new = [replace(question, order=order) for order, question in enumerate(new, first)]
        if new:
            write_questions(path, [*there, *new])
            saved.set(len(self.kept))

    def rejected(self) -> Iterator[Question]:
        for outcome in self._outcomes.values():
            if outcome["reason"]:
                question = _question(outcome) if outcome["question"] else Question("", (), ())
                yield replace(question, others={"reason": outcome["reason"], "detail": outcome["detail"]})

    def estimate(self, wanted: int, samples: Sequence[Question]) -> list[CallEstimate]:
        """`samples` stand in for the questions that are not written yet."""
        written = self._kind != "brought"
        missing = (wanted - len(self.kept)) / EXPECTED_YIELD if written else wanted - len(self._outcomes)
        if missing <= 0:
            return []
        writer, samples = self._targets["writer"], samples[:8]
        requests = [probe.request for question in samples for probe in self._checks.probes(question)]
        if written:
            requests += map(self._request, islice(self._places(), len(samples)))
        calls = [Expected(writer, "writer", writer.tokens(request), request.max_tokens) for request in requests]
        if judge := self._targets.get("judge"):  # It is asked only about replies that do not hold the answer.
            calls += [Expected(judge, "judge", 220, 160)] * len(samples)
        estimates: dict[str, CallEstimate] = {}
        for made in calls:
            estimate = estimates.setdefault(made.role, CallEstimate(made.target.client.label, made.role))
            estimate.add(made, missing / len(samples))
        return list(estimates.values())

    def _request(self, excerpts: Sequence[Excerpt]) -> Request:
        request = writing_request(excerpts, self._checks.language)
        return replace(
            request,
            max_tokens=self._checks.max_tokens or request.max_tokens,
            temperature=self._temperature,
            system=self._system,
        )

    def _places(self) -> Iterator[Sequence[Excerpt]]:
        excerpts = self._checks.excerpts
        for place in excerpts.spread():
            if self._kind != "two":
                yield [place]
                continue
            near = excerpts.nearest(place.text, [place.document.id], 5)
            if other := next((excerpt for excerpt in near if excerpt.document.path != place.document.path), None):
                yield [place, other]

    async def _round(
        self, batch: list[tuple[int, Candidate]], tally: Tally, kept: int
    ) -> dict[int, tuple[Question | None, Rejection | None]]:
        found: dict[int, tuple[Question | None, Rejection | None]] = {}
        queue = iter(batch)

        async def work() -> None:
            try:
                while not tally.stopped and (item := next(queue, None)):
                    scope = f"question:{self._kind}:{item[0]}"
                    found[item[0]] = await self._driver.drive(self._steps(item[1]), scope, self._targets, seed=item[0])
                    passed = kept + sum(not rejection for _, rejection in found.values())
                    self._driver.listener.progress("Questions kept", passed, tally.wanted)
            except RunStopped as stop:
                tally.stopped = stop

        await asyncio.gather(*(work() for _ in range(min(self._targets["writer"].client.capacity, len(batch)))))
        return found

    def _steps(self, candidate: Candidate) -> Steps[tuple[Question | None, Rejection | None]]:
        if isinstance(candidate, Question):
            return candidate, (yield from self._checks.run(candidate))
        [reply] = yield from call(self._request(candidate))
        if reply.failure:
            return None, Rejection(FAILED if reply.failure == "error" else "unusable", reply.reason or reply.failure)
        if not (question := read_written(reply.text, candidate)):
            return None, Rejection("unusable", reply.text[:300])
        return question, (yield from self._checks.run(question))


def _question(outcome: Mapping[str, Any]) -> Question:
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in outcome["question"].items()}
    return Question(**values)
