"""The one door into the engine: a study is resolved once, into a plan that is only read from there on."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any, Literal, TypeAlias

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.json_strings import map_strings
from longreach.core.listener import Listener
from longreach.core.results import SHUFFLED
from longreach.fillers.loading import check_filler
from longreach.sources.materials import Materials
from longreach.sources.paths import absolute
from longreach.store.database import is_run
from longreach.store.digests import OWN_QUESTIONS, PLACEHOLDERS
from longreach.store.run import Store
from longreach.store.verifications import is_verification
from longreach.strategies.naming import compactor_of
from longreach.study.definition import FILE_KEYS, Study
from longreach.study.folders import default_folder
from longreach.study.grids import Grid, TaskInPart, plan_grids, plan_tasks
from longreach.study.models import ModelPlan, plan_models, plan_no_model
from longreach.study.questions import QuestionOrder, has_text, missing_questions, on_questions
from longreach.study.setup import Setup
from longreach.tasks.documents.qa import DocQA
from longreach.tasks.documents.survey import supply_questions

#: run: trials, stored in a folder. prompts: a grid's prompts alone. calls: no grid, as for `ask` and `questions`.
Purpose: TypeAlias = Literal["run", "prompts", "calls"]

#: The keys of a study that its models' descriptions take in.
_IN_SPECS = ("base_url", "tokenizer", "context_window", "effort", "thinking_tokens")


@dataclass(frozen=True)
class Plan:
    #: What was asked for.
    study: Study
    models: ModelPlan
    materials: Materials
    tasks: Sequence[TaskInPart]
    grids: Sequence[Grid] = ()
    folder: Path = Path()
    #: For a search, a profile or a verification, its `kind` and its goal.
    job: Mapping[str, Any] | None = None
    #: The question set that is to be made first. Until then, the grids ask placeholders.
    questions: QuestionOrder | None = None
    #: Whether the grids ask the set that the run has made.
    asks_own_questions: bool = False

    @property
    def own_questions(self) -> Path:
        return self.folder.resolve() / OWN_QUESTIONS

    @property
    def verifies(self) -> bool:
        return is_verification(self.job)

    @property
    def setups(self) -> dict[tuple[str, object], Setup]:
        return {(grid.setup.task.name, grid.setup.settings): grid.setup for grid in reversed(self.grids)}

    @property
    def other_fillers(self) -> list[str]:
        """Each filler that the study names for a task that does not bring it itself."""
        return list(dict.fromkeys(name for grid in self.grids for name in grid.other_fillers))

    @property
    def compactors(self) -> list[str]:
        """The names of the user's functions that serve as strategies."""
        return sorted({compactor_of(name) for each in self.tasks for name in each.part.strategy} - {""})

    @property
    def calls_functions(self) -> bool:
        """Whether a model, a judge, a retriever or a compactor is a function of the user's."""
        return bool(self.study.retriever or self.compactors) or any(
            s.provider == "py" for s in self.models.specs.values()
        )

    def with_budget(self, budget: str | int | None) -> "Plan":
        return replace(self, models=replace(self.models, budget=budget))

    def on_own_questions(self) -> "Plan":
        """Return the plan to go on with, once its question set is made."""
        return replace(self, grids=self._grids_on(self.own_questions), questions=None, asks_own_questions=True)

    def inputs(self) -> Inputs:
        """Say which of the user's files and questions can be used, and what is masked."""
        found = []
        for task in filter(has_text, (task for each in self.tasks for task in each.variants)):
            if isinstance(task, DocQA):
                found.append(task.inputs(searching=bool(self.questions)))
            else:
                task.size()  # It reads the files.
                found.append(task.inputs())
        return Inputs.joined([*found, Inputs(self.study.masked_in_prompts())])

    def as_study(self) -> dict[str, Any]:
        """Return a study that gives this plan again in any working folder, which is what a run stores."""
        values = self._with_whole_paths(self.study.model_dump(mode="json", exclude_unset=True))
        if self.asks_own_questions:
            values["questions"] = str(self.own_questions)
            for keys in (values, values["settings"], *(part["settings"] for part in values.get("parts", ()))):
                keys.pop("columns", None)
        models = self.models
        specs = models.stored_specs()
        budget = {} if models.budget is None else {"budget": models.budget}
        named = {"model": list(models.subjects), "models": specs, "judge": models.judge, "writer": models.writer}
        return values | dict.fromkeys(_IN_SPECS) | named | budget

    def _with_whole_paths(self, part: dict[str, Any]) -> dict[str, Any]:
        variants = [task for each in self.tasks for task in each.variants]
        settings = {key for task in variants for key in task.paths}
        fillers = {name for grid in self.grids for name in grid.fillers}

        def whole_filler(name: str) -> str:
            prefix = SHUFFLED if name.startswith(SHUFFLED) else ""
            return name if name in fillers else prefix + absolute(name.removeprefix(prefix))

        changes = {key: map_strings(absolute, part[key]) for key in FILE_KEYS if key in part}
        changes["settings"] = {
            key: map_strings(absolute, value) if key in settings else value
            for key, value in part.get("settings", {}).items()
        }
        if "filler" in part:
            changes["filler"] = list(map(whole_filler, part["filler"]))
        if "parts" in part:
            changes["parts"] = list(map(self._with_whole_paths, part["parts"]))
        return part | changes

    def _grids_on(self, questions: Path) -> tuple[Grid, ...]:
        return plan_grids(self.study, [on_questions(each, str(questions)) for each in self.tasks])


def is_decision(job: Mapping[str, Any] | None) -> bool:
    """Tell whether a job is that of `decide`, which has no baselines and so needs no passages."""
    return bool(job and job["kind"] == "decide")


def resolve(
    study: Study,
    out: Path | None = None,
    listener: Listener | None = None,
    *,
    purpose: Purpose = "run",
    job: Mapping[str, Any] | None = None,
    materials: Materials | None = None,
    run: Store | None = None,
) -> Plan:
    """Read a study's files, and refuse whatever can be refused with no model. Nothing is written or sent.

    `materials` may already have read some of the files. `run` is the run in `out`, where the caller has it open.
    """
    listener = listener or Listener()
    materials = materials or Materials(study.keep_secrets, listener.progress)
    models = plan_no_model(study) if purpose == "prompts" and not study.model else plan_models(study)
    plan = Plan(study, models, materials, plan_tasks(study, materials), job=job)
    if purpose == "calls":
        return plan
    order = None
    if purpose == "run":
        order = missing_questions(
            plan.tasks, study.seed, all_rows=bool(job), can_search=models.can_write and not is_decision(job)
        )
    if order and out and order.task.questions == str(out.resolve() / OWN_QUESTIONS):
        order = None  # The run's own set has been completed as far as it can be.
    plan = replace(plan, questions=order)
    for line in plan.inputs().lines():
        listener.say(line)
    if not order:
        plan = replace(plan, grids=plan_grids(study, plan.tasks))
    if not job and (most := max((grid.setup.set_size or inf for grid in plan.grids), default=inf)) < (
        study.samples or 0
    ):
        listener.say(f"--samples {study.samples:,} is more than the set has, so its {most:,} are asked, each once.")
    _check_models(plan)
    if purpose == "run":
        folder = out or default_folder(study, models, order or plan.grids, listener, is_search=bool(job))
        plan = replace(plan, folder=folder)
        with nullcontext(run) if run or not is_run(plan.folder) else Store.read(plan.folder) as stored:
            plan = _in_run(plan, stored)
    _check_grids(plan)
    return plan


def _in_run(plan: Plan, run: Store | None) -> Plan:
    """Take over the budget and the questions that the folder holds."""
    if run and plan.models.budget is None:
        plan = plan.with_budget(run.cap())
    if not (order := plan.questions):
        return plan
    if plan.own_questions.exists():
        if run and order.is_filled(run):
            return plan.on_own_questions()
        if order.incomplete and not run:
            file = plan.own_questions
            raise InputError(f"{file} would be overwritten by the run's own question set; choose another --out.")
    placeholders = plan.own_questions.with_name(PLACEHOLDERS)
    supply_questions(str(placeholders), order.placeholders(), plan.materials)
    return replace(plan, grids=plan._grids_on(placeholders))


def _check_models(plan: Plan) -> None:
    if not plan.models.subjects:
        work = f" to {plan.questions.work}" if plan.questions else ""
        raise InputError(
            f"No model is named{work}; give --model, as in --model hf/HuggingFaceTB/SmolLM2-135M-Instruct."
        )
    if plan.models.ray is not None and not any(spec.provider == "hf" for spec in plan.models.specs.values()):
        raise InputError("--ray is for hf models, which run in process. For several servers, name each URL.")


def _check_grids(plan: Plan) -> None:
    setups = plan.setups
    for grid in plan.grids:
        setup = grid.setup
        setup.check_template()
        if setup.identity() != setups[setup.task.name, setup.settings].identity():
            raise InputError(f"Two parts of the study word {setup.task.name} differently; make them two studies.")
        for name in grid.other_fillers:
            check_filler(name, plan.materials)
