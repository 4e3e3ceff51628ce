"""Reviewing the verdicts of a run's judge."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longreach.analysis.corrected_scores import review_order
from longreach.core.errors import InputError
from longreach.core.results import Trial
from longreach.core.seeds import stable_hash
from longreach.report.data.marks import marked, source_names
from longreach.report.prose.phrases import at_length
from longreach.store.reviews import judged_trials, read_reviews, save_review
from longreach.store.run import Store
from longreach.workflows.review.items import Json, Listed, Overview, Stale

#: A verdict needs a look where the reply's words say otherwise: a pass below the first F1, or a fail above the second.
_FEW_WORDS, _MANY_WORDS = 0.01, 0.5


class Verdicts:
    """The verdicts come in a random order, so that an unbroken start of that order is a random sample."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if not self.overview().items:
            raise InputError(f"{folder} has no verdicts to review; they come from tasks with a judge, such as doc-qa.")

    def overview(self) -> Overview:
        with Store.read(self._folder) as store:
            trials = review_order(judged_trials(store))
            listed = [Listed(str(t.id), _decision(t, t.review), bool(_flags(store, t))) for t in trials]
        return Overview("verdicts", self._folder.resolve().name, listed)

    def item(self, name: str) -> Json:
        with Store.read(self._folder) as store:
            return _item(store, name)

    def decide(self, name: str, decision: Mapping[str, Any]) -> Json:
        word = decision.get("decision")
        if word not in ("confirmed", "overturned", ""):
            raise InputError("A verdict is confirmed or overturned.")
        # The lock is held only for this moment, so the run can be resumed while the page is open.
        with Store.write(self._folder) as store:
            item = _item(store, name)
            if decision.get("seen") != item["version"]:
                raise Stale("This verdict was reviewed in another tab, or the trial was scored again.")
            save_review(store, int(name), item["passed"] == (word == "confirmed") if word else None)
            return _item(store, name)


def _item(store: Store, name: str) -> Json:
    record = store.trials.record(int(name)) if name.isdecimal() and len(name) < 18 else None
    if not (record and record.problem and record.trial.status == "scored"):
        raise Stale("This trial no longer has a verdict.")
    trial, problem, condition = record.trial, record.problem, record.trial.condition
    decision = _decision(trial, read_reviews(store).get(trial.id))
    length = at_length(condition) if condition.length else "with the evidence alone"
    return {
        "id": name,
        "version": f"{stable_hash(problem.question, problem.golds, record.response, _passed(trial), decision):x}",
        "decision": decision,
        "fields": {"question": [problem.question], "answer": problem.golds},
        "reply": record.response,
        "passed": _passed(trial),
        "reason": trial.reason,
        "flags": _flags(store, trial),
        "about": f"Trial {trial.id}: {condition.model} on {condition.task}, {length}",
        "sources": [
            {"name": source or "Evidence", "parts": marked(text, problem.data.get("quotes", ()), problem.golds)}
            for source, text in zip(source_names(problem), problem.evidence, strict=True)
        ],
    }


def _flags(store: Store, trial: Trial) -> list[str]:
    flags, overlap = [], trial.metrics.get("f1")
    if len({score >= 0.5 for score, _ in store.trials.verdicts(trial.id).values() if score is not None}) > 1:
        flags.append("The run's judges disagree about this reply.")
    if overlap is not None and _passed(trial) and overlap < _FEW_WORDS:
        flags.append("The reply passed, though it shares no word with the right answer.")
    if overlap is not None and not _passed(trial) and overlap >= _MANY_WORDS:
        flags.append("The reply failed, though it shares many words with the right answer.")
    return flags


def _passed(trial: Trial) -> bool:
    return (trial.score or 0) >= 0.5


def _decision(trial: Trial, right: bool | None) -> str:
    return "" if right is None else "confirmed" if right == _passed(trial) else "overturned"
