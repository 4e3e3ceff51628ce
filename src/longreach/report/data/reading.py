"""Reads what is to be shown from the stores of one or more runs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from longreach.analysis.cells import grouped
from longreach.analysis.comparable import Content, Measured, NotComparable
from longreach.analysis.compare import Difference, compare
from longreach.analysis.records import Records
from longreach.analysis.summary import THRESHOLD, summarize
from longreach.core.results import Condition, Trial
from longreach.engine.contents import read_contents
from longreach.engine.identity import describe
from longreach.report.data.redaction import Redactor
from longreach.report.data.results import Origin, Results
from longreach.report.data.review_scores import reviewed_scores
from longreach.report.data.sections import sections
from longreach.report.prose.verdicts import verdicts
from longreach.report.prose.verdicts.ranking import ranking
from longreach.store.conversations import read_agents
from longreach.store.profiles import Experiment, read_profiles
from longreach.store.run import Store
from longreach.store.searches import read_searches
from longreach.study.definition import Published


@dataclass(frozen=True)
class Part:
    """One run, with its models and conditions under the names that are shown."""

    store: Store
    origin: Origin
    trials: list[Trial]
    models: Mapping[str, str]
    #: By baseline, the facts that stay fixed within the run, such as what a length counts.
    setups: Mapping[Condition, Mapping[str, Any]]
    #: What each condition is matched by in another run.
    contents: Mapping[Condition, Content]
    records: Records


def read_parts(stores: Sequence[Store], redactor: Redactor | None = None) -> list[Part]:
    """A model that is in several runs is told apart by the run's name, so that no results are mixed."""
    folders = [str(store.database.folder) for store in stores]
    names = [store.database.folder.resolve().name if store.database.folder else "" for store in stores]
    if redactor or len(set(names)) < len(names):
        names = [f"run {n}" for n in range(1, len(stores) + 1)]
    if redactor:
        folders = ["RUN"] if len(stores) == 1 else [f"RUN{n}" for n in range(1, len(stores) + 1)]
    conditions = [store.trials.conditions() for store in stores]
    runs_with = Counter(model for own in conditions for model in {condition.model for condition in own})
    parts = []
    for store, folder, name, own in zip(stores, folders, names, conditions, strict=True):
        labels = {*(c.model for c in own), *(spent.model for spent in store.calls.spending())}
        models = {m: (redactor.model(m) if redactor else m) + f" [{name}]" * (runs_with[m] > 1) for m in sorted(labels)}
        stored = read_contents(store)
        shown = {condition: _shown(condition, models, redactor) for condition in (*own, *stored)}
        trials = store.trials.all()
        if redactor or any(c != new for c, new in shown.items()):
            for trial in trials:
                trial.condition = shown[trial.condition]
                if redactor:
                    redactor.trial(trial)
        identity, studies = store.manifest.identity.get(), store.manifest.studies.get()
        setups = {
            new.baseline: identity.get(describe(c.task, dict(c.settings)), {}) | identity.get("the study", {})
            for c, new in shown.items()
        }
        studies = [redactor.study(study) for study in studies] if redactor else studies
        shown_models = list(dict.fromkeys(models[condition.model] for condition in own))
        origin = Origin(folder, store.manifest.version.get(), studies, store.manifest.job.get(), shown_models)
        contents = {shown[condition]: content for condition, content in stored.items()}
        own_material = {c.baseline for c, content in contents.items() if content.from_file}
        own_material |= {trial.condition.baseline for trial in trials if trial.set_size and not trial.problem}
        records = replace(_records(store, models, redactor), own_material=own_material)
        parts.append(Part(store, origin, trials, models, setups, contents, records))
    return parts


def _shown(condition: Condition, models: Mapping[str, str], redactor: Redactor | None) -> Condition:
    return replace(redactor.condition(condition) if redactor else condition, model=models[condition.model])


def _records(store: Store, models: Mapping[str, str], redactor: Redactor | None) -> Records:
    """Read what the run recorded of the models that it has trials or calls of, under the names that are shown."""

    def shown(experiment: Experiment) -> Experiment:
        return replace(experiment, conditions=[_shown(c, models, redactor) for c in experiment.conditions])

    windows = {model: facts.get("window") for model, facts in store.manifest.models.get().items()}
    return Records(
        [replace(s, axes=_shown(s.axes, models, redactor)) for s in read_searches(store) if s.axes.model in models],
        [
            replace(profile, model=models[profile.model], experiments=list(map(shown, profile.experiments)))
            for profile in read_profiles(store)
            if profile.model in models
        ],
        {models[model]: agent for model, agent in read_agents(store).items() if model in models},
        windows={models[model]: window for model, window in windows.items() if window and model in models},
    )


def read_results(
    parts: Sequence[Part],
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
    setups = {baseline: setup for part in parts for baseline, setup in part.setups.items()}
    published = {str(entry): Published(**entry) for study in studies for entry in study.get("published", ())}
    warnings = [warning for part in parts for warning in part.store.manifest.warnings.get()]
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
        estimated=frozenset(p.models.get(m, "") for p in parts for m in p.store.manifest.estimated.get()),
        counts={baseline: setup.get("count", "prompt") for baseline, setup in setups.items()},
        # A search gives each model lengths of its own, and the few shared trials would hide a real difference.
        differences=[] if any(jobs) else list(_differences(parts)),
        spending=[replace(s, model=p.models.get(s.model, "")) for p in parts for s in p.store.calls.spending()],
        warnings=redactor.warnings(warnings) if redactor else list(dict.fromkeys(warnings)),
        contents={condition: content for part in parts for condition, content in part.contents.items()},
        local_judges={
            part.models[model]: judge
            for part in parts
            for model, judge in part.store.manifest.local_judges.get().items()
            if model in part.models
        },
        redacted=redactor is not None,
    )
    results = replace(results, verdicts=verdicts(results), ranking=ranking(results))
    reviewed = [row for part in parts for row in reviewed_scores(part.store, part.trials)]
    return replace(results, sections=sections(results, reviewed, [part.store.manifest.inputs.get() for part in parts]))


def _differences(parts: Sequence[Part]) -> Iterator[Difference]:
    contents = {condition: content for part in parts for condition, content in part.contents.items()}
    if len({condition.model for condition in contents}) < 2:
        return
    trials = (trial for part in parts for trial in part.trials)
    for members in grouped(trials, lambda trial: trial.condition.task).values():
        first, *others = grouped(members, lambda trial: trial.condition.model).values()
        for other in others:
            try:
                comparison = compare(Measured(first, contents), Measured(other, contents))
            except NotComparable:
                continue
            if not comparison.changed:  # Otherwise the wording or the temperature differs, and not the model alone.
                yield comparison.overall
