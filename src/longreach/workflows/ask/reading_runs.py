"""Finds in a run the model, strategy, limit and prompt to ask with."""

from pathlib import Path
from typing import Any

from longreach.analysis.decision import Decision
from longreach.core.errors import InputError, unknown
from longreach.core.results import DIRECT, Condition
from longreach.report.data.reading import read_results, read_runs
from longreach.report.data.results import Results
from longreach.scoring.words import canonical
from longreach.sources.materials import Materials
from longreach.store.identity import setup_facts
from longreach.store.run import Store
from longreach.strategies.compaction import Compaction
from longreach.strategies.naming import make_strategy
from longreach.strategies.retrieve import Retrieve
from longreach.tasks.base import make_task, task_class
from longreach.tasks.documents.qa import DocQA

_FROM_THE_STUDY = ("embedder", "seed", "retries", "keep_secrets")


def read_measured(folder: Path, model: str | None, strategy: str | None) -> dict[str, Any]:
    """Return the fields of an `AsMeasured`. `model` and `strategy` narrow the choice that the run would make."""
    with Store.read(folder) as store:
        results = read_results(read_runs([store]))
        if not (models := list(dict.fromkeys(row.condition.model for row in results.summary.conditions if row.n))):
            raise InputError(f"{folder} has no scores yet; finish it with `longreach resume`.")
        model = model.partition("@")[0] if model and model not in models else model  # Its server may have moved.
        if model and model not in models:
            raise unknown(f"model of {folder}", model, models)
        model, strategy, limit = _choice(results, folder, models, model, strategy)
        study = next(study for study in reversed(store.manifest.studies.get()) if model in study["model"])
        options = {key: study[key] for key in _FROM_THE_STUDY if study.get(key) is not None}
        options |= {"model": model, "models": {model: study["models"][model]}}
        retrieves = isinstance(make_strategy(strategy), Retrieve)
        options |= {"retriever": study["retriever"]} if retrieves and study.get("retriever") else {}
        own = [row.condition for row in results.summary.conditions if row.n and row.condition.model == model]
        warnings = []
        if strategy not in {condition.strategy for condition in own}:
            warnings.append(f"{folder} did not measure {model} with {strategy}.")
        elif retrieves and "scope=" not in strategy and store.manifest.retrieval_scope.get() != "collection":
            warnings.append(f"{folder} measured {strategy} on less text than it searches here, so it may score lower.")
        if results.decision and results.decision.is_premature:
            warnings.append(f"{folder} has too few questions to choose, and another option has scored higher.")
        fields = {"strategy": strategy, "limit": limit, "docs": study.get("docs"), "warnings": warnings}
        if not (setup := next(filter(_has_the_prompt_of_ask, own), None)):
            return fields | {"options": options}
        return fields | _prompt(store, setup.baseline, options)


def _choice(
    results: Results, folder: Path, models: list[str], model: str | None, strategy: str | None
) -> tuple[str, str, int | None]:
    limit = None
    if results.decision and (option := _option(results.decision, folder, model, strategy)):
        model, strategy, limit = option
    elif results.decision and results.decision.pick:
        model = model or results.decision.pick.option.model
    if not model and models[1:]:
        raise InputError(f"{folder} chose no model; name one with --model: {', '.join(models)}.")
    model = model or models[0]
    if not (advice := next((each for each in results.summary.advice if each.model == model), None)):
        return model, strategy or DIRECT, limit
    remedy = advice.remedy.effect.condition.strategy if advice.remedy else DIRECT
    usable = not isinstance(make_strategy(remedy), Compaction)
    # Half of the time the true limit is under its estimate, and a prompt that is cut to fit fills all its room.
    advised = advice.answer.estimate.low if advice.answer.estimate and not advice.conversations else advice.sent_tokens
    return model, strategy or (remedy if usable else DIRECT), limit or advised


def _option(
    decision: Decision, folder: Path, model: str | None, strategy: str | None
) -> tuple[str, str, int | None] | None:
    fitting = [
        c for c in decision.candidates if model in (None, c.option.model) and strategy in (None, c.option.strategy)
    ]
    if not (model or strategy) and not decision.pick:
        raise InputError(f"{folder} found nothing fit to ship; to ask anyway, give --model and --strategy.")
    if decision.pick and decision.pick in fitting:
        return decision.pick.option
    return max(fitting, key=lambda c: (not c.beaten_by, c.score.value)).option if fitting else None


def _has_the_prompt_of_ask(condition: Condition) -> bool:
    kind = task_class(condition.task)
    return issubclass(kind, DocQA) and not kind.passages_only


def _prompt(store: Store, setup: Condition, options: dict[str, Any]) -> dict[str, Any]:
    facts, settings = setup_facts(store, setup), dict(setup.settings)
    words = {"template": facts["template"], "system": facts["system prompt"] or None}
    fields = {
        "options": options | words | {key: facts[key] for key in ("max_tokens", "temperature")},
        "docs": settings.get("docs"),
        "prefill": facts["prefill"],
        "columns": settings.get("columns") if settings.get("docs") == settings.get("questions") else None,
    } | ({"language": settings["language"]} if "language" in settings else {})
    if not any("instruction" in problem.data for _, problem in store.problems.all(setup)):
        return fields
    task = make_task(setup.task, settings, Materials(bool(options.get("keep_secrets")), kept=store.materials.kept()))
    assert isinstance(task, DocQA)
    asking, known = task.asking, dict[str, list[Any]]()
    for question, _, key in task.asked:
        if key.form != "any" or question.is_header:
            worded = asking.worded(question, key)
            known |= {canonical(text): [worded, key.form, key.outline, key.words] for text in (question.text, worded)}
    sets = {"forms": sorted(asking.forms), "declined": sorted(asking.declined)}
    return fields | sets | {"long": asking.long, "has_whole": asking.has_whole, "words": asking.words, "known": known}
