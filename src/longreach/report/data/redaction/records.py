"""The fields of a run's records that may be shown. A field that is not listed here keeps its default."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from longreach.analysis.comparable import Content
from longreach.analysis.run_records import Records
from longreach.core.inputs import Inputs
from longreach.core.results import STATUSES, Condition, Trial
from longreach.engine.records.stored_replies import MIXED
from longreach.report.data.redaction import public
from longreach.report.data.redaction.names import PublicNames
from longreach.report.data.redaction.studies import LEFT_OUT, shown_job, shown_study
from longreach.report.data.reported_run import ReportedRun
from longreach.report.data.results import Origin
from longreach.report.prose.figures import counted
from longreach.store.calls import Spending
from longreach.store.conversations import Agent
from longreach.store.profiles import Experiment, Profile, Stage
from longreach.store.searches import SearchRecord
from longreach.study.definition import Study

R = TypeVar("R")

#: For each kind of record, the fields that are shown as they are: numbers, flags, and words from a closed set.
AS_THEY_ARE: dict[type, tuple[str, ...]] = {
    Condition: ("length", "share_context"),
    Trial: (
        *("id", "problem", "score", "chance", "prompt_tokens", "characters", "positions", "set_size", "review"),
        *("calls", "input_tokens", "output_tokens", "cached_tokens", "cost", "seconds"),
        *("delivery_unchecked", "past_trained_window"),
    ),
    Content: ("scorer_version", "length", "share_context", "from_file"),
    SearchRecord: ("ending", "longest", "text_limit"),
    Profile: ("until",),
    Stage: ("kind", "until", "done", "length", "unaffordable"),
    Experiment: ("role", "first", "end"),
    Agent: ("sent", "recorded"),
    Spending: ("calls", "prompt_tokens", "cost"),
}


def _rebuilt(record: R, **renamed: Any) -> R:
    kind = type(record)
    return kind(**{name: getattr(record, name) for name in AS_THEY_ARE[kind]}, **renamed)


class Redactor:
    """Redacts the runs of one report, so that a thing has one name in all of them."""

    def __init__(self) -> None:
        self._names = PublicNames()
        self._condition = cache(self._new_condition)

    def parts(self, parts: Sequence[ReportedRun]) -> list[ReportedRun]:
        specs = [pair for part in parts for study in part.origin.studies for pair in study.get("models", {}).items()]
        behind = {label: {other["model"] for name, other in specs if name == label} for label, _ in specs}
        self._names.aliased = {label: models.pop() for label, models in behind.items() if len(models) == 1}
        folders = [f"RUN{number}" for number in range(1, len(parts) + 1)] if parts[1:] else ["RUN"]
        warnings = _warnings({warning for part in parts for warning in part.warnings})
        inputs = _inputs(Inputs.joined(part.inputs for part in parts))
        return [self._part(part, folder, warnings, inputs) for part, folder in zip(parts, folders, strict=True)]

    def _part(self, part: ReportedRun, folder: str, warnings: Sequence[str], inputs: Inputs) -> ReportedRun:
        model = self._names.model
        return ReportedRun(
            origin=self._origin(part.origin, folder),
            trials=list(map(self._trial, part.trials)),
            contents={self._condition(c): self._content(content) for c, content in part.contents.items()},
            records=self._records(part.records),
            estimated=list(map(model, part.estimated)),
            spending=[
                _rebuilt(spent, model=model(spent.model), role=self._names.among(public.ROLES, "role", spent.role))
                for spent in part.spending
            ],
            warnings=warnings,
            inputs=inputs,
            local_judges={model(name): model(judge) for name, judge in part.local_judges.items()},
        )

    def _origin(self, origin: Origin, folder: str) -> Origin:
        version = origin.version and origin.version.partition("+")[0]  # A build's own label follows the plus.
        return Origin(
            folder=folder,
            version=version if not version or public.VERSION.fullmatch(version) else LEFT_OUT,
            models=list(map(self._names.model, origin.models)),
            studies=[shown_study(study, self._names) for study in origin.studies],
            job=origin.job and shown_job(origin.job),
        )

    def _new_condition(self, condition: Condition) -> Condition:
        filler = condition.filler and self._names.filler(condition.filler)
        return _rebuilt(condition, model=self._names.model(condition.model), filler=filler, **self._axes(condition))

    def _axes(self, axes: Condition | Content) -> dict[str, Any]:
        names = self._names
        return {
            "task": names.task(axes.task),
            "settings": names.settings(axes.settings),
            "layout": axes.layout and names.layout(axes.layout),
            "strategy": names.strategy(axes.strategy),
        }

    def _content(self, content: Content) -> Content:
        return _rebuilt(
            content,
            **self._axes(content),
            filler=self._opaque(content.filler),
            files=self._opaque(content.files),
            judge=self._opaque(content.judge),
            count=content.count and self._names.among(public.choices(Study, "count"), "unit", content.count),
            choices={self._opaque(name): self._opaque(repr(value)) for name, value in content.choices.items()},
        )

    def _opaque(self, text: str | None) -> str | None:
        """Stand in for a text that is only ever compared with others."""
        return text and self._names.numbered("item", text)

    def _trial(self, trial: Trial) -> Trial:
        names, task, condition = self._names, trial.condition.task, self._condition(trial.condition)
        # A cluster that is a number is that of a problem.
        numbers_a_problem = trial.cluster is not None and trial.cluster.isdecimal()
        return _rebuilt(
            trial,
            condition=condition,
            status=names.among(STATUSES, "status", trial.status),
            reason=trial.reason if trial.reason in public.REASONS else None,
            metrics={names.metric(name): value for name, value in trial.metrics.items()},
            failure=trial.failure and names.among(public.FAILURES, "failure", trial.failure),
            cluster=trial.cluster if numbers_a_problem else self._opaque(trial.cluster),
            slices={
                names.slice_name(task, name): tuple(names.slice(task, name, value) for value in values)
                for name, values in trial.slices.items()
            },
            served_by=self._server(trial, condition),
            shared_context=self._opaque(trial.shared_context),
            problem_digest=self._opaque(trial.problem_digest),
        )

    def _server(self, trial: Trial, shown: Condition) -> str | None:
        """A server that answered under the model's own name still does so."""
        if trial.served_by and f"/{trial.condition.model}".endswith(f"/{trial.served_by}"):
            return trial.served_by if shown.model == trial.condition.model else shown.model
        return trial.served_by and self._names.server(trial.served_by)

    def _records(self, records: Records) -> Records:
        model = self._names.model
        return Records(
            searches=[_rebuilt(search, axes=self._condition(search.axes)) for search in records.searches],
            profiles=list(map(self._profile, records.profiles)),
            agents={model(name): agent and self._agent(agent) for name, agent in records.agents.items()},
            own_material=set(map(self._condition, records.own_material)),
            windows={model(name): window for name, window in records.windows.items()},
        )

    def _profile(self, profile: Profile) -> Profile:
        return _rebuilt(
            profile,
            model=self._names.model(profile.model),
            stages=list(map(_rebuilt, profile.stages)),
            experiments=[_rebuilt(e, conditions=list(map(self._condition, e.conditions))) for e in profile.experiments],
        )

    def _agent(self, agent: Agent) -> Agent:
        return _rebuilt(agent, format=self._names.among(public.own_log_formats(), "agent", agent.format))


def _warnings(warnings: set[str]) -> list[str]:
    if not warnings:
        return []
    count = counted(len(warnings), "warning")
    shown = [MIXED] if any(warning.startswith(MIXED) for warning in warnings) else []
    return [*shown, f"{count} left out, since a warning may name files; the summary command shows all."]


def _inputs(inputs: Inputs) -> Inputs:
    if not inputs.sentences and not inputs.left_out:
        return Inputs()
    count = f"The run left out {counted(len(inputs.left_out), 'input')}. " if inputs.left_out else ""
    return Inputs((f"{count}The details are redacted, since they name files and questions.",))
