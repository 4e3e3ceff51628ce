"""Chooses the trials that a gate rests on, and checks them. A gate covers all of the user's questions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from longreach.analysis.cells import LIMITS, grouped
from longreach.analysis.summary import Summary
from longreach.core.lengths import format_tokens
from longreach.core.results import Trial
from longreach.report.data.reading import read_results, read_runs
from longreach.report.data.reported_run import ReportedRun
from longreach.report.prose.gates import GateResult, min_reach_gate, set_aside_failure
from longreach.store.last_command import read_command
from longreach.store.run import Store

#: Tells whether a trial is among those that a gate is checked on.
Among = Callable[[Trial], bool]


@dataclass(frozen=True)
class GateScope:
    """Which of the user's questions a gate is about."""

    #: Tags, or patterns such as `*`. The questions of each tag that fits must pass by themselves.
    tags: Sequence[str] = ()
    allow_set_aside: bool = False

    def check(
        self, flag: str, trials: Sequence[Trial], set_aside: Sequence[str], gate: Callable[[Among], GateResult]
    ) -> GateResult:
        """Apply a gate to the whole set or to each tag. `set_aside` are the rows that the runs did not ask."""
        known = sorted({tag for trial in trials for tag in trial.slices.get("tag", ())})
        fitting = {p: [t for t in known if t.casefold() == p.casefold() or fnmatchcase(t, p)] for p in self.tags}
        failures = [f"{flag} fails: no question that was asked has the tag {p!r}." for p in fitting if not fitting[p]]
        by_tag = {tag: gate(_tagged(tag)) for tags in fitting.values() for tag in tags}
        failures += [f"For the tag {tag}, {line}" for tag, result in by_tag.items() for line in result.failures]
        failed = [result for result in by_tag.values() if result.failures]
        remark = failed[0].remark if failed else f"{flag} passes for each of these tags by itself: {', '.join(by_tag)}."
        result = GateResult(failures, remark if by_tag else None) if self.tags else gate(lambda trial: True)
        unfit = _never_answered(trials)
        if self.allow_set_aside or not (set_aside or unfit):
            return result
        failure = set_aside_failure(flag, set_aside, unfit)
        return GateResult([*result.failures, failure], result.remark if result.failures else None)


def _tagged(tag: str) -> Among:
    return lambda trial: tag in trial.slices.get("tag", ())


def _never_answered(trials: Sequence[Trial]) -> int:
    """Count the user's questions that the model was never given whole, as where a document passes its window."""
    own = (trial for trial in trials if trial.set_size and trial.condition == trial.condition.baseline)
    questions = grouped(own, lambda trial: (trial.condition, trial.question))
    return len({key[1] for key, members in questions.items() if all(trial.status in LIMITS for trial in members)})


@dataclass(frozen=True)
class ReachGate:
    """`--min-reach`, with the bar that a reach keeps."""

    tokens: int
    threshold: float | None
    absolute: float | None
    scope: GateScope

    @property
    def flag(self) -> str:
        return f"--min-reach {format_tokens(self.tokens)}"

    def on_run(self, folder: Path, model: str | None = None) -> GateResult:
        """Check one model of a stored run, or all of them."""
        with Store.read(folder) as store:
            [part] = read_runs([store])
            return self._check(store, part, [t for t in searched_trials(part) if model in (None, t.condition.model)])

    def on_last_command(self, folder: Path, *, reuse: bool) -> GateResult:
        """Check the models and conditions of the command that has just worked on the run.

        The model behind a name may have changed since an earlier command, so unless `reuse` is set, the replies that
        this command received must pass the gate by themselves.
        """
        with Store.read(folder) as store:
            [part], command = read_runs([store]), read_command(store)
            # A search chooses its own conditions, and refuses a folder that holds a model which it does not name.
            named = {t.id for t in store.trials.all() if part.origin.job or t.condition.axes in command.axes}
            own = [trial for trial in searched_trials(part) if trial.id in named]
            result = self._check(store, part, own)
            fresh = [trial for trial in own if trial.id not in command.answered_before]
            if reuse or len(fresh) == len(own):
                return result
            old = (
                f"{len(own) - len(fresh):,} of the {len(own):,} trials were answered for an earlier command in {folder}"
            )
            if result.failures:
                return replace(result, remark=f"{old}. To ask the model again, give a new --out.")
            same_reaches = len(self._summary(part, fresh).reach) == len(self._summary(part, own).reach)
            if same_reaches and not self._check(store, part, fresh).failures:
                return result
        failure = (
            f"{self.flag} fails: {old}, and the model may have changed since. "
            "To ask it again, give a new --out; to accept the stored replies, which pass, add --reuse."
        )
        return GateResult([failure])

    def _check(self, store: Store, part: ReportedRun, trials: Sequence[Trial]) -> GateResult:
        def gate(among: Among) -> GateResult:
            return min_reach_gate(self._summary(part, list(filter(among, trials))), self.tokens)

        return self.scope.check(self.flag, trials, store.manifest.set_aside.get(), gate)

    def _summary(self, part: ReportedRun, trials: Sequence[Trial]) -> Summary:
        if not part.origin.job:
            # A study may run a task with no filler alone, as a control. Only a search owes a reach for every baseline.
            longer = {trial.condition.baseline for trial in trials if trial.condition.length}
            models = {baseline.model for baseline in longer}
            trials = [t for t in trials if t.condition.baseline in longer or t.condition.model not in models]
        return read_results(
            [replace(part, trials=list(trials))], threshold=self.threshold, absolute=self.absolute
        ).summary


def searched_trials(part: ReportedRun) -> list[Trial]:
    """Leave out a profile's small experiments on causes and remedies, which are not meant to bound a reach."""
    records = part.records
    baselines = {search.axes.baseline for search in records.searches}
    kept = {c for c in {trial.condition for trial in part.trials} if c in baselines or records.has_reach(c.axes)}
    return [trial for trial in part.trials if trial.condition in kept]
