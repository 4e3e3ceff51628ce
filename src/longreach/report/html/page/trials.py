"""The trials behind each cell, as the data that the page's script reads."""

import json
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from longreach.core.calls import Request
from longreach.core.problem import Problem
from longreach.core.results import Condition, Trial
from longreach.core.turns import readable
from longreach.report.data.axes import Axes
from longreach.report.data.marks import source_names
from longreach.report.data.reported_run import ReportedRun
from longreach.report.data.results import Results
from longreach.report.html.page.conversation_excerpts import conversation_excerpt
from longreach.report.html.page.excerpts import ExcerptPiece, excerpt
from longreach.report.prose.figures import counted, score_phrase
from longreach.report.prose.phrases import at_length
from longreach.store.run import Store, trial_scope
from longreach.store.trials import Record

#: Trials that are listed, and those among them whose texts are looked up.
MOST_LISTED, MOST_READ = 120_000, 4_000


class _Texts:
    """Each text once: a question and its evidence recur under every condition."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {"": 0}
        self.size = 0

    def __call__(self, text: str | None, most: int = 1000) -> int:
        text = text or ""
        if len(text) > most:  # An answer comes at the end of a long reply, so both ends are kept.
            text = f"{text[: most // 2]}\n[{len(text) - most:,} characters left out]\n{text[-most // 2 :]}"
        if text not in self.numbers:
            self.numbers[text] = len(self.numbers)
            self.size += len(to_script(text).encode(errors="replace")) + 1
        return self.numbers[text]


def to_script(value: Any) -> str:
    """JSON that cannot end the element that it stands in."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def trial_data(results: Results, parts: Sequence[ReportedRun], text_bytes: int, total_bytes: int) -> dict[str, Any]:
    """Every condition gets its turn at the bytes there are for texts, and its wrong answers come first."""
    texts = _Texts()
    homes = {trial.condition: part for part in parts for trial in part.trials}
    share = None if len(results.trials) <= MOST_LISTED else MOST_LISTED // len(homes)
    listed = {condition: list(_telling_first(trials))[:share] for condition, trials in results.trials_of.items()}
    rows: dict[Condition, list[list[Any]]] = {
        condition: [[t.id, t.problem, texts(_outcome(t)), None if t.score is None else _short(t.score)] for t in trials]
        for condition, trials in listed.items()
    }
    conditions = [
        {
            "title": f"{row.condition.model} on {row.condition.task} {at_length(row.condition)}",
            "axes": texts(Axes([row.condition]).shared("model", "task")),
            "score": score_phrase(row),
            "run": texts(homes[row.condition].origin.folder),
            "total": sum(row.statuses.values()),
            "trials": rows[row.condition],
        }
        for row in results.summary.conditions
    ]
    room = min(text_bytes, total_bytes - len(to_script(conditions).encode(errors="replace")))
    turns = ((c, n) for n in range(max(map(len, listed.values()), default=0)) for c in listed if n < len(listed[c]))
    for _, (condition, number) in zip(range(MOST_READ), turns, strict=False):
        if texts.size >= room:
            break
        store = homes[condition].store
        if store and (record := store.trials.record(listed[condition][number].id)) and record.problem:
            rows[condition][number].append(detail := _detail(record, store, texts))
            room -= len(to_script(detail))
    return {"texts": list(texts.numbers), "conditions": conditions, "redacted": results.redacted}


def _short(score: float) -> float:
    return int(score) if score in (0, 1) else min(max(round(score, 2), 0.01), 0.99)


def _outcome(trial: Trial) -> str:
    if trial.status != "scored":
        return trial.status
    if trial.score == 1:
        return "right"
    way = f": {trial.failure.replace('_', ' ')}" if trial.failure and trial.failure != "other" else ""
    return ("partly right" if trial.score else "wrong") + way


def _telling_first(trials: Sequence[Trial]) -> Iterator[Trial]:
    """A wrong one, an unscored one, a right one and another wrong one in turn, so that a few show every kind."""
    wrong = iter([trial for trial in trials if trial.score is not None and trial.score < 1])
    unscored = [trial for trial in trials if trial.score is None]
    right = [trial for trial in trials if trial.score == 1]
    return (trial for turn in zip_longest(wrong, unscored, right, wrong) for trial in turn if trial)


def _detail(record: Record, store: Store, texts: _Texts) -> list[Any]:
    trial, problem = record.trial, record.problem
    assert problem
    sources = ", ".join(dict.fromkeys(filter(None, source_names(problem))))
    fields = (problem.question, " | ".join(problem.golds), record.answer, trial.reason, sources)
    reply = None if record.response is None else texts(readable(record.response), 1200)
    blocks = [[texts(title), [_packed(stretch, texts) for stretch in own]] for title, own in _sent(record, store)]
    return [*(texts(text, 600) for text in fields), reply, trial.prompt_tokens, trial.positions[:12], blocks]


def _packed(stretch: ExcerptPiece, texts: _Texts) -> int | list[int]:
    """Pack a gap as minus its length, text as its number, evidence as [number], and a mark as [number, 1]."""
    kind, part = stretch
    if isinstance(part, int):
        return -part
    number = texts(part, 2000)
    if kind == "text":
        return number
    return [number, 1] if kind == "mark" else [number]


def _sent(record: Record, store: Store) -> Iterator[tuple[str, list[ExcerptPiece]]]:
    """Give what the model was sent, each part under a title. Of a strategy's many calls, a few are shown."""
    trial, problem = record.trial, record.problem
    assert problem
    if trial.condition.is_direct:
        if request := record.request:
            if request.system:
                yield "System prompt", [("text", request.system)]
            title = _title(request) if trial.calls else f"{_title(request)} (not sent)"
            yield title, _excerpt(request, problem, record.pieces)
        return
    calls = store.calls.of(trial_scope(trial.id))
    excerpts = [_excerpt(call.request, problem) for call in calls]
    holding = [n for n, own in enumerate(excerpts) if any(kind in ("mark", "evidence") for kind, _ in own)]
    yield "Strategy", [("text", _strategy_note(trial.condition.strategy, len(calls), holding))]
    # The evidence enters in the first call that holds it. If it is lost on the way, that is in the last such call.
    earlier = [number for number in holding if number < len(calls) - 1] or [0]
    shown = sorted({earlier[0], earlier[-1], len(calls) - 1}) if calls else []
    for number in shown:
        request = calls[number].request
        title = f"Call {number + 1} of {len(calls)}" if calls[1:] else _title(request)
        if request.system and number == shown[0]:
            yield "System prompt", [("text", request.system)]
        yield title, excerpts[number]
        if calls[1:]:
            yield "Its reply", excerpt((readable(calls[number].reply.text) or "(empty)",), problem)


def _strategy_note(strategy: str, calls: int, holding: Sequence[int]) -> str:
    """Say how many calls a strategy made, and whether the evidence reached the last. `holding` counts from 0."""
    made = f"{strategy} made {counted(calls, 'call')} in place of the direct prompt."
    if not calls or calls - 1 in holding:
        return made
    if not holding:
        return f"{made} The evidence does not stand whole in what was sent."
    return f"{made} After call {holding[-1] + 1}, no call holds the marked evidence word for word."


def _title(request: Request) -> str:
    return "Conversation" if request.is_conversation else "Prompt"


def _excerpt(request: Request, problem: Problem, pieces: Sequence[int] | None = None) -> list[ExcerptPiece]:
    if request.is_conversation:
        return list(conversation_excerpt(request.prompt, problem, pieces))
    return excerpt(request.prompt, problem, pieces)
