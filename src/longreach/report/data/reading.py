"""Reads what is to be shown from the stores of one or more runs."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from longreach.analysis.cells import grouped
from longreach.analysis.comparable import Content, Measured, NotComparable
from longreach.analysis.compare import Difference, compare
from longreach.analysis.decision import decide_among
from longreach.analysis.run_records import Records
from longreach.analysis.summary import THRESHOLD, summarize
from longreach.core.errors import InputError
from longreach.core.inputs import Inputs, LeftOut
from longreach.core.results import Condition, Trial
from longreach.engine.records.condition_contents import read_contents
from longreach.report.data.redaction import Redactor
from longreach.report.data.reported_run import ReportedRun
from longreach.report.data.results import Origin, Results
from longreach.report.data.review_scores import reviewed_scores
from longreach.report.data.sections import sections
from longreach.report.prose.decision import decision_sentences
from longreach.report.prose.verdicts import verdicts
from longreach.report.prose.verdicts.ranking import ranking
from longreach.store.conversations import read_agents
from longreach.store.profiles import Experiment, read_profiles
from longreach.store.run import Store
from longreach.store.searches import read_searches
from longreach.store.verifications import is_verification
from longreach.study.definition import Published
from longreach.study.plan import is_decision


def read_runs(stores: Sequence[Store], redactor: Redactor | None = None) -> list[ReportedRun]:
    """A model that is in several runs is told apart by the run's name, so that no results are mixed."""
    for folder in (store.database.folder for store in stores if is_verification(store.manifest.job.get())):
        raise InputError(
            f"{folder} holds a verification, which has no reach. Show it alone with `longreach summary` or `longreach "
            "report`, or name it in `longreach verify`."
        )
    names = [store.database.folder.resolve().name if store.database.folder else "" for store in stores]
    if redactor or len(set(names)) < len(names):
        names = [f"run {n}" for n in range(1, len(stores) + 1)]
    runs_with = Counter(model for store in stores for model in {c.model for c in store.trials.conditions()})
    repeated = [model for model, runs in runs_with.items() if runs > 1]
    parts = [
        _read_part(store, {model: f"{model} [{name}]" for model in repeated})
        for store, name in zip(stores, names, strict=True)
    ]
    if redactor:
        parts = redactor.parts(parts)
    return [replace(p, reviewed=reviewed_scores(store, p.trials)) for store, p in zip(stores, parts, strict=True)]


def _read_part(store: Store, renamed: Mapping[str, str]) -> ReportedRun:
    """`renamed` gives the name that is shown for each model that another run has too."""
    manifest, conditions, spending = store.manifest, store.trials.conditions(), store.calls.spending()
    labels = {condition.model for condition in conditions} | {spent.model for spent in spending}
    models = {label: renamed.get(label, label) for label in labels}
    trials = store.trials.all()
    if renamed:
        shown = {condition: _shown(condition, models) for condition in conditions}
        for trial in trials:
            trial.condition = shown[trial.condition]
    contents = {_shown(condition, models): content for condition, content in read_contents(store).items()}
    own_material = {c.baseline for c, content in contents.items() if content.from_file}
    own_material |= {trial.condition.baseline for trial in trials if trial.set_size and not trial.problem}
    tested = list(dict.fromkeys(models[condition.model] for condition in conditions))
    inputs = manifest.inputs.get()
    left_out = (LeftOut(row["name"], row["reason"]) for row in inputs.get("left_out", ()))
    return ReportedRun(
        Origin(str(store.database.folder), manifest.version.get(), manifest.studies.get(), manifest.job.get(), tested),
        trials,
        contents,
        replace(_records(store, models), own_material=own_material),
        estimated=[models[model] for model in manifest.estimated.get() if model in models],
        spending=[replace(spent, model=models[spent.model]) for spent in spending],
        warnings=manifest.warnings.get(),
        inputs=Inputs(tuple(inputs.get("sentences", ())), tuple(left_out)),
        local_judges={models[model]: judge for model, judge in manifest.local_judges.get().items() if model in models},
        store=store,
    )


def _shown(condition: Condition, models: Mapping[str, str]) -> Condition:
    return replace(condition, model=models[condition.model])


def _records(store: Store, models: Mapping[str, str]) -> Records:
    """Read what the run recorded of the models that it has trials or calls of, under the names that are shown."""

    def shown(experiment: Experiment) -> Experiment:
        return replace(experiment, conditions=[_shown(c, models) for c in experiment.conditions])

    windows = {model: facts.get("window") for model, facts in store.manifest.models.get().items()}
    return Records(
        [replace(s, axes=_shown(s.axes, models)) for s in read_searches(store) if s.axes.model in models],
        [
            replace(profile, model=models[profile.model], experiments=list(map(shown, profile.experiments)))
            for profile in read_profiles(store)
            if profile.model in models
        ],
        {models[model]: agent for model, agent in read_agents(store).items() if model in models},
        windows={models[model]: window for model, window in windows.items() if window and model in models},
    )


def read_results(
    parts: Sequence[ReportedRun],
    *,
    threshold: float | None = None,
    absolute: float | None = None,
    by: str | None = None,
    redactor: Redactor | None = None,
) -> Results:
    """Without a `threshold`, the bar is the one that the runs' searches aimed at, or else the usual one."""
    jobs = [part.origin.job or {} for part in parts]
    bars = {(job.get("threshold", THRESHOLD), job.get("absolute")) for job in jobs}
    if threshold is None:
        threshold, absolute = bars.pop() if len(bars) == 1 and absolute is None else (THRESHOLD, absolute)
    trials = [trial for part in parts for trial in part.trials]
    studies = [study for part in parts for study in part.origin.studies]
    contents = {condition: content for part in parts for condition, content in part.contents.items()}
    published = {str(entry): Published(**entry) for study in studies for entry in study.get("published", ())}
    titled = [study for study in studies if study.get("title")][-1:]
    alike = len(parts) == 1 or len({study.get("title") for study in studies}) == 1
    records = Records.joined([part.records for part in parts])
    results = Results(
        trials,
        summarize(trials, threshold=threshold, absolute=absolute, by=by, records=records),
        [part.origin for part in parts],
        title=titled[0]["title"] if titled and alike else None,
        description=titled[0].get("description") if titled and alike else None,
        metric=next((study["metric"] for study in reversed(studies) if study.get("metric")), None),
        published=list(published.values()),
        records=records,
        estimated=frozenset(model for part in parts for model in part.estimated),
        counts={condition.baseline: content.count or "prompt" for condition, content in contents.items()},
        # A search gives each model lengths of its own, and the few shared trials would hide a real difference.
        differences=[] if any(jobs) else list(_differences(trials, contents)),
        spending=[spent for part in parts for spent in part.spending],
        warnings=list(dict.fromkeys(warning for part in parts for warning in part.warnings)),
        contents=contents,
        local_judges={model: judge for part in parts for model, judge in part.local_judges.items()},
        redacted=redactor is not None,
    )
    results = replace(results, verdicts=verdicts(results), ranking=ranking(results) if results.summary.advice else ())
    # A search gives each model lengths of its own, which are not the user's.
    if all(not job or is_decision(job) for job in jobs) and (decision := decide_among(trials, absolute)):
        folder = ("RUN" if redactor else shlex.quote(parts[0].origin.folder)) if len(parts) == 1 else None
        results = replace(results, decision=decision, decision_verdict=decision_sentences(decision, folder))
    reviewed = [row for part in parts for row in part.reviewed]
    return replace(results, sections=sections(results, reviewed, Inputs.joined(part.inputs for part in parts)))


def _differences(trials: Sequence[Trial], contents: Mapping[Condition, Content]) -> Iterator[Difference]:
    if len({condition.model for condition in contents}) < 2:
        return
    for members in grouped(trials, lambda trial: trial.condition.task).values():
        first, *others = grouped(members, lambda trial: trial.condition.model).values()
        for other in others:
            try:
                comparison = compare(Measured(first, contents), Measured(other, contents))
            except NotComparable:
                continue
            if not comparison.changed:  # Otherwise the wording or the temperature differs, and not the model alone.
                yield comparison.overall
