"""Chooses the trials that `--min-reach` rests on, and checks them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from longreach.analysis.summary import Summary
from longreach.core.lengths import format_tokens
from longreach.core.results import Trial
from longreach.report.data.reading import read_results, read_runs
from longreach.report.data.reported_run import ReportedRun
from longreach.report.prose.gates import GateResult, min_reach_gate
from longreach.store.last_command import read_command
from longreach.store.run import Store


def gate_run(
    folder: Path, tokens: int, threshold: float | None, absolute: float | None, *, model: str | None = None
) -> GateResult:
    """Check one model of a stored run, or all of them."""
    with Store.read(folder) as store:
        [part] = read_runs([store])
        trials = [trial for trial in searched_trials(part) if model in (None, trial.condition.model)]
        return min_reach_gate(_summary(part, trials, threshold, absolute), tokens)


def gate_last_command(
    folder: Path, tokens: int, threshold: float | None, absolute: float | None, *, reuse: bool
) -> GateResult:
    """Check the models and conditions of the command that has just worked on the run.

    The model behind a name may have changed since an earlier command, so unless `reuse` is set, the replies that
    this command received must pass the gate by themselves.
    """
    with Store.read(folder) as store:
        [part], command = read_runs([store]), read_command(store)
        # A search chooses its own conditions, and refuses a folder that holds a model which it does not name.
        named = {t.id for t in store.trials.all() if part.origin.job or t.condition.axes in command.axes}
        own = [trial for trial in searched_trials(part) if trial.id in named]
        summary = _summary(part, own, threshold, absolute)
        result = min_reach_gate(summary, tokens)
        fresh = [trial for trial in own if trial.id not in command.answered_before]
        if reuse or len(fresh) == len(own):
            return result
        old = f"{len(own) - len(fresh):,} of the {len(own):,} trials were answered for an earlier command in {folder}"
        if result.failures:
            return replace(result, remark=f"{old}. To ask the model again, give a new --out.")
        alone = _summary(part, fresh, threshold, absolute)
    if len(alone.reach) == len(summary.reach) and not min_reach_gate(alone, tokens).failures:
        return result
    failure = (
        f"--min-reach {format_tokens(tokens)} fails: {old}, and the model may have changed since. "
        "To ask it again, give a new --out; to accept the stored replies, which pass, add --reuse."
    )
    return GateResult([failure])


def searched_trials(part: ReportedRun) -> list[Trial]:
    """Leave out a profile's small experiments on causes and remedies, which are not meant to bound a reach."""
    records = part.records
    baselines = {search.axes.baseline for search in records.searches}
    kept = {c for c in {trial.condition for trial in part.trials} if c in baselines or records.has_reach(c.axes)}
    return [trial for trial in part.trials if trial.condition in kept]


def _summary(part: ReportedRun, trials: Sequence[Trial], threshold: float | None, absolute: float | None) -> Summary:
    if not part.origin.job:
        # A study may run a task with no filler alone, as a control. Only a search owes a reach for every baseline.
        longer = {trial.condition.baseline for trial in trials if trial.condition.length}
        models = {baseline.model for baseline in longer}
        trials = [t for t in trials if t.condition.baseline in longer or t.condition.model not in models]
    return read_results([replace(part, trials=list(trials))], threshold=threshold, absolute=absolute).summary
