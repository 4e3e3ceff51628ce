"""Keeps the replies of an earlier command from passing for a new measurement.

A server may have been restarted with other settings, and a function may read anything. So a command may finish what
an earlier one began, but adds no other trial to stored replies unless the user asks for that, or what gave them is
known to be unchanged.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from longreach.calls.budget import parse_budget
from longreach.calls.driver import Driver
from longreach.core.errors import InputError
from longreach.core.results import Condition, Trial
from longreach.engine.trials.retrieval import follows_the_study
from longreach.functions.naming import shown
from longreach.functions.state import FunctionState, read_state
from longreach.store.profiles import read_profiles
from longreach.store.reply_dates import computed_trials, date_of, first_calls, last_call
from longreach.store.run import Store
from longreach.store.searches import read_searches
from longreach.store.trials import is_unfinished
from longreach.strategies.naming import compactor_of
from longreach.study.plan import Plan

#: Study keys that do not choose a model's trials.
_FREE_KEYS = {"model", "models", "budget", "concurrency", "retries", "timeout", "batch", "ray"}
#: How a warning opens where a run goes on although a function has changed.
MIXED = "Some results are from before a change in what a function reads."
_MOST_NAMED = 4
_AFRESH = "To measure again, give a new --out"
_REUSE = "--reuse (in Python, reuse=True)"


@dataclass(frozen=True)
class _FunctionInRun:
    """A user's function in one role."""

    #: Its key in the manifest, and its name in messages.
    subject: str
    name: str
    state: FunctionState
    #: The stored trials that rest on it.
    trials: list[Trial]

    @classmethod
    def of(cls, subject: str, name: str, trials: list[Trial]) -> "_FunctionInRun":
        return cls(subject, name, read_state(name), trials)


class Reuse:
    """Made before a command is recorded in its run."""

    def __init__(self, plan: Plan, driver: Driver, conditions: Mapping[Condition, int]) -> None:
        self._plan, self._driver, self._store, self._conditions = plan, driver, driver.store, conditions
        job = plan.job
        self._first_calls = first_calls(self._store)
        computed = computed_trials(self._store)
        self._trials = self._store.trials.all() if self._first_calls or computed else []
        self._answered = [trial for trial in self._trials if trial.id in self._first_calls]
        self._functions = list(self._find_functions([trial for trial in self._trials if trial.id in computed]))
        self._changed = {function.subject: self._changes(function) for function in self._functions}
        self._unfinished = self._search_is_unfinished() if job else self._grid_is_unfinished()
        #: The models and tasks that would get trials which no earlier command asked for.
        self._extended = self._extended_by_search(job) if job else self._extended_by_grid()

    def refuse_unasked(self) -> None:
        """Refuse a command that would show or extend stored replies which may no longer be true."""
        for function in self._functions:
            if changed := self._changed[function.subject]:
                raise self._refusal(
                    function.subject, function.trials, f"since then there is a change in {_named(changed)}", "use"
                )
        for function in self._functions:
            extended = self._among_extended(function.trials)
            if function.trials and (doubt := self._doubt(function)) and (extended or not self._unfinished):
                raise self._refusal(function.subject, function.trials, doubt, "add to" if extended else "use")
        for label, client in self._driver.clients.items():
            old = self._among_extended([trial for trial in self._answered if trial.condition.model == label])
            # Weights that run in this process are known by their revision, which the run has recorded.
            if old and client.spec.provider != "py" and not (client.info.local and client.info.revision):
                raise self._refusal(label, old, "its server may have changed since", "add to")

    def record_start(self) -> None:
        """Record what each function reads. Where that has changed, the run keeps a warning instead."""
        entry = self._store.manifest.function_states
        for function in self._functions:
            if self._starts_anew(function):
                entry.set(entry.get() | {function.subject: {"version": [function.state.version or ""]}})
            if changed := self._changed[function.subject]:
                self._driver.warn(f"{MIXED} For {function.subject}, the change is in {_named(changed)}.")
            self._record(function, function.state.variables)

    def record_end(self) -> None:
        """Record what the functions have made of their own counters and caches, and the files that they left alone."""
        for function in self._functions:
            state = read_state(function.name)
            self._record(function, state.variables | dict(state.files.items() & function.state.files.items()))

    def _record(self, function: _FunctionInRun, digests: Mapping[str, str]) -> None:
        """Results of an earlier release get no record, since nobody knows what their function read."""
        states = self._store.manifest.function_states.get()
        if (known := states.get(function.subject)) is not None:
            for name in digests.keys() - self._changed[function.subject]:
                known[name] = sorted({*known.get(name, ()), digests[name]})
            self._store.manifest.function_states.set(states)

    def _find_functions(self, computed: list[Trial]) -> Iterator[_FunctionInRun]:
        models, retriever = self._plan.models, self._plan.study.retriever
        for label in models.subjects:
            if (spec := models.specs[label]).provider == "py":
                yield _FunctionInRun.of(
                    label, spec.function_name, [t for t in self._answered if t.condition.model == label]
                )
        judge = models.specs.get(models.judge or "")
        if judge and judge.provider == "py" and models.judge not in models.subjects:
            yield _FunctionInRun.of(f"the judge {shown(judge.function_name)}", judge.function_name, self._answered)
        computed = [trial for trial in computed if trial.condition.model in models.subjects]
        if retriever:
            own = [trial for trial in computed if follows_the_study(trial.condition.strategy)]
            yield _FunctionInRun.of(f"the retriever {shown(retriever)}", retriever, own)
        for name in self._plan.compactors:
            own = [trial for trial in computed if compactor_of(trial.condition.strategy) == name]
            yield _FunctionInRun.of(f"the compactor {name}", name, own)

    def _changes(self, function: _FunctionInRun) -> list[str]:
        """Name the things that the function reads and that differ from what they were in the run."""
        known = {} if self._starts_anew(function) else self._recorded(function)
        now = function.state.variables | function.state.files
        return [name for name, digest in now.items() if digest not in known.get(name, [digest])]

    def _recorded(self, function: _FunctionInRun) -> dict[str, list[str]]:
        return self._store.manifest.function_states.get().get(function.subject, {})

    def _starts_anew(self, function: _FunctionInRun) -> bool:
        """Tell whether no result rests on the function, or its author has just given it a `version` to vouch for it."""
        version = function.state.version
        return not function.trials or (version is not None and self._recorded(function).get("version") != [version])

    def _doubt(self, function: _FunctionInRun) -> str | None:
        if function.state.unknown:
            return f"it uses {function.state.unknown}, so what it reads may have changed since"
        if not self._recorded(function):
            return "what it reads may have changed since"
        return None

    def _among_extended(self, trials: list[Trial]) -> list[Trial]:
        return [trial for trial in trials if (trial.condition.model, trial.condition.task) in self._extended]

    def _grid_is_unfinished(self) -> bool:
        return any(is_unfinished(t) and t.problem < self._conditions.get(t.condition, 0) for t in self._trials)

    def _search_is_unfinished(self) -> bool:
        latest = {profile.model: profile for profile in read_profiles(self._store)}
        return (
            any(is_unfinished(trial) for trial in self._trials)
            or any(search.ending is None for search in read_searches(self._store))
            or any(not stage.done for profile in latest.values() for stage in profile.stages)
        )

    def _extended_by_grid(self) -> set[tuple[str, str]]:
        planned = Counter(t.condition for t in self._trials if t.problem < self._conditions.get(t.condition, 0))
        # A command plans its trials in instalments, so one that was stopped may not have planned them all.
        begun = self._models_of_this_study() if self._unfinished else set()
        return {(c.model, c.task) for c, n in self._conditions.items() if planned[c] < n and c.model not in begun}

    def _extended_by_search(self, job: Mapping[str, Any]) -> set[tuple[str, str]]:
        before, now = self._store.cap(), self._plan.models.budget
        same_budget = before is not None and now is not None and parse_budget(before) == parse_budget(now)
        goes_on = job == self._store.manifest.job.get() and (same_budget or self._unfinished)
        begun = self._models_of_this_study() if goes_on else set()
        return {(c.model, c.task) for c in self._conditions if c.model not in begun}

    def _models_of_this_study(self) -> set[str]:
        """Return the models on which an earlier command ran this very study."""
        now = self._plan.as_study()
        return {
            model
            for stored in self._store.manifest.studies.get()
            if all(stored.get(key) == now.get(key) for key in {*stored, *now} - _FREE_KEYS)
            for model in stored["model"]
        }

    def _refusal(self, subject: str, trials: list[Trial], cause: str, use: str) -> InputError:
        calls = [self._first_calls.get(trial.id, last_call(self._store)) for trial in trials]
        return InputError(
            f"No call was made: {self._store.database.folder} holds results of {subject} from "
            f"{_when(self._store, calls)}, and {cause}. {_AFRESH}; to {use} the stored results, give {_REUSE}."
        )


def note_on_old_replies(store: Store, since: int) -> str | None:
    """Say which of a run's replies are older than a command, which began after the call `since`."""
    calls = first_calls(store).values()
    if not (old := [call for call in calls if call <= since]):
        return None
    when = _when(store, old)
    if last_call(store) <= since:
        return f"No call was made: these results rest on stored replies, from {when}. {_AFRESH}."
    return f"{len(old):,} of the run's {len(calls):,} answered trials rest on stored replies, from {when}."


def _named(changes: list[str]) -> str:
    return ", ".join(changes[:_MOST_NAMED]) + (" and more" if len(changes) > _MOST_NAMED else "")


def _when(store: Store, calls: Collection[int]) -> str:
    def written(call: int) -> str:
        if (seconds := date_of(store, call)) is None:
            return "an earlier release of longreach"
        return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M %Z}"

    return " to ".join(dict.fromkeys([written(min(calls)), written(max(calls))]))
