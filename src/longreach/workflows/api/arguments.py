"""Checks the arguments of the Python interface, and makes a study of them."""

import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

from longreach.analysis.summary import THRESHOLD
from longreach.core.errors import InputError
from longreach.core.lengths import parse_tokens
from longreach.functions.naming import as_callable
from longreach.study.definition import Study, find_study
from longreach.study.questions import own_text_keys
from longreach.study.user_values import load_named_code
from longreach.tasks.base import tasks
from longreach.workflows.reach.search import Goal

PathLike: TypeAlias = str | os.PathLike[str]


def study_of(study: Study | PathLike | None, keys: Mapping[str, Any]) -> Study:
    """Lay keys over a study, a task's name or a study file. Without any of those, the keys are the whole study."""
    load_named_code(keys)
    if study is None:
        return _with_own_text(Study(**keys))
    if isinstance(study, str | os.PathLike):
        if os.path.isdir(study) and not Path(study).suffix and _is_no_task(os.fspath(study)):  # noqa: PTH112
            raise InputError(
                f"{study} is a folder, not a task or a study. For documents, write docs={os.fspath(study)!r}."
            )
        study = find_study(os.fspath(study))
    elif not isinstance(study, Study):
        way = "model=" if as_callable(study) else "docs="
        raise InputError(f"The first argument is a Study, a task's name or a study file. Give this value as {way}.")
    return _with_own_text(study.with_(**keys) if keys else study)


def _with_own_text(study: Study) -> Study:
    """A set whose rows carry their text is both the documents and the questions, whichever it was given as."""
    parts = (part for part in study.grids() if not part.settings.keys() & {"docs", "questions"})
    reads_documents = (study.docs or study.questions) and any(
        "docs" in tasks.get(n).paths for p in parts for n in p.task
    )
    return study.with_(**keys) if reads_documents and (keys := own_text_keys(dict(study))) else study


def _is_no_task(name: str) -> bool:
    try:
        find_study(name)
    except InputError:
        return True
    return False


def path_of(value: PathLike | None, name: str = "out") -> Path | None:
    if value is not None and not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be a path, not a value of the type {type(value).__name__}.")
    return Path(value).expanduser() if value else None


def number_of(value: Any, name: str) -> float | None:
    if value is not None and (isinstance(value, bool) or not isinstance(value, Real)):
        raise InputError(f"{name} must be a number, not {value!r}.")
    return None if value is None else float(value)


def goal_of(
    threshold: float | None, absolute: float | None, precision: float | None, max_length: int | str | None
) -> Goal:
    share = number_of(threshold, "threshold")
    return Goal(
        THRESHOLD if share is None else share,
        number_of(absolute, "absolute"),
        number_of(precision, "precision"),
        None if max_length is None else parse_tokens(str(max_length), "--max-length"),
    )
