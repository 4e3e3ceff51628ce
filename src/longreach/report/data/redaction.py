"""Takes the user's text out before anything is summarised or drawn. What is not known to be longreach's own goes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, get_args

from longreach.core.results import Condition, Setting, Trial
from longreach.fillers.base import fillers
from longreach.fillers.loading import SHUFFLED
from longreach.report.prose.figures import counted
from longreach.study.definition import Study, shipped_studies
from longreach.tasks.base import fillers_of_tasks, tasks

#: Keys of a study whose values are numbers or longreach's own words.
_KEPT = frozenset(
    {"format", "task", "layouts", "lengths", "strategy", "samples", "max_tokens", "temperature", "count", "start"}
    | {"seed", "concurrency", "retries", "budget", "batch", "metric"}
)
_LEFT_OUT = "(left out)"


class Redactor:
    """The same text always gets the same stand-in, so that conditions stay apart."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, str]] = {}
        self._task_fillers = fillers_of_tasks()
        self._own_slices = {name: task.own_slices for name, task in tasks.all().items()}

    def _alias(self, kind: str, text: str) -> str:
        names = self._names.setdefault(kind, {})
        return names.setdefault(text, f"{kind} {len(names) + 1}")

    def model(self, label: str) -> str:
        """A model keeps its name, unless that holds a server's address or a folder."""
        private = re.search(r"@.*[:/]|\\|^[^/]+/(?:[/~.]|[A-Za-z]:)|^hf/.*/.*/", label)
        return self._alias("model", label) if private else label

    def filler(self, name: str) -> str:
        known = name.removeprefix(SHUFFLED)
        return name if known in fillers or known in self._task_fillers else self._alias("text", name)

    def setting(self, names: Sequence[str], key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self.setting(names, key, item) for item in value]
        own = not isinstance(value, str) or any(_is_choice(task, key, value) for task in names)
        return value if own else self._alias("value", value)

    def condition(self, condition: Condition) -> Condition:
        settings = tuple((key, self.setting([condition.task], key, value)) for key, value in condition.settings)
        return replace(condition, settings=settings, filler=condition.filler and self.filler(condition.filler))

    def trial(self, trial: Trial) -> None:
        trial.reason = None  # A server or a judge may quote the prompt.
        # A server that answered under the name that is shown for the model gives nothing away.
        if trial.served_by and not f"/{trial.condition.model}".endswith(f"/{trial.served_by}"):
            trial.served_by = self._alias("server", trial.served_by)
        own = self._own_slices.get(trial.condition.task, {})
        trial.slices = {
            name: tuple(value if value in own.get(name, ()) else self._alias(name, value) for value in values)
            for name, values in trial.slices.items()
        }

    def warnings(self, warnings: Sequence[str]) -> list[str]:
        count = counted(len(set(warnings)), "warning")
        return [f"{count} left out, since a warning may name files; the summary command shows all."] * bool(warnings)

    def study(self, study: Mapping[str, Any], names: Sequence[str] = ()) -> dict[str, Any]:
        names = study.get("task") or names or [task for part in study.get("parts", ()) for task in part.get("task", ())]
        shown: dict[str, Any] = {}
        for key, value in study.items():
            if key in _KEPT or value is None or isinstance(value, bool):
                shown[key] = value
            elif key in ("title", "description", "published"):
                shown |= {key: value} if any(value == shipped.get(key) for shipped in _shipped()) else {}
            elif key == "model":
                shown[key] = list(map(self.model, value))
            elif key in ("judge", "writer"):
                shown[key] = self.model(value)
            elif key == "filler":
                shown[key] = list(map(self.filler, value))
            elif key == "settings":
                shown[key] = {name: self.setting(names, name, setting) for name, setting in value.items()}
            elif key == "parts":
                shown[key] = [self.study(part, names) for part in value]
            elif key != "models":
                shown[key] = _LEFT_OUT
        return shown


@cache
def _shipped() -> list[dict[str, Any]]:
    return [Study.load(path).model_dump(mode="json", exclude_unset=True) for path in shipped_studies().values()]


def _is_choice(task: str, key: str, value: Setting) -> bool:
    field = tasks.get(task).model_fields.get(key) if task in tasks else None
    if field is None:
        return False
    choices = get_args(field.annotation)
    return value == field.default or value in choices or any(value in get_args(choice) for choice in choices)
