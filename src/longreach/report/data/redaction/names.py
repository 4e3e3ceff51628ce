"""The name under which each thing is shown: its own where that is public, and otherwise a numbered one."""

import re
from collections.abc import Container, Hashable, Iterable, Sequence
from typing import Any

from pydantic import BaseModel

from longreach.analysis.task_declarations import Declared, RenamedTask, declared
from longreach.core.errors import InputError
from longreach.core.results import SHUFFLED, Setting
from longreach.prompts.layouts import parse_layout
from longreach.report.data.redaction import public
from longreach.strategies.compaction import Compaction
from longreach.strategies.naming import OWN_FUNCTION
from longreach.tasks.base import task_class

_IN_RUN = re.compile(r"(.*?)( \[run \d+\])?", re.S)
_FLAG = re.compile(r"(?i)true|false|yes|no|on|off")


class PublicNames:
    """The same thing always gets the same name, and no two things share one, so that every figure stays as it is."""

    def __init__(self) -> None:
        self._numbers: dict[str, dict[Hashable, int]] = {}
        self._tasks: dict[str, str] = {}
        #: By a model's alias, the model that it stands for.
        self.aliased: dict[str, str] = {}

    def _number(self, kind: str, thing: Hashable) -> int:
        numbers = self._numbers.setdefault(kind, {})
        return numbers.setdefault(thing, len(numbers) + 1)

    def numbered(self, kind: str, thing: Hashable) -> str:
        return f"{kind} {self._number(kind, thing)}"

    def among(self, allowed: Container[str], kind: str, name: str) -> str:
        return name if name in allowed else self.numbered(kind, name)

    def model(self, label: str) -> str:
        found = _IN_RUN.fullmatch(label)
        assert found
        name, run = found[1], found[2] or ""
        if name in public.JUDGES or public.is_model(name):
            return label
        behind = self.aliased.get(name, "")
        return self.numbered("model", name) + (f" ({behind})" if public.is_model(behind) else "") + run

    def server(self, name: str) -> str:
        return name if public.is_model_name(name) else self.numbered("server", name)

    def task(self, name: str) -> str:
        if name in public.own_tasks():
            return name
        if name not in self._tasks:
            renamed = self._tasks[name] = RenamedTask(f"plugin-{self._number('task', name)}")
            renamed.declared = self._declared(name)
        return self._tasks[name]

    def _declared(self, task: str) -> Declared:
        own = declared(task)
        return Declared(
            own.activity and self.among(public.verdict_words(), "activity", own.activity),
            own.lookup,
            {
                self.setting_name(name): contrast._replace(reference=self.setting(name, contrast.reference))
                for name, contrast in own.contrasts.items()
            },
            {
                (self.slice_name(task, name), self.slice(task, name, value)): self.among(
                    public.verdict_words(), "problems of kind", words
                )
                for (name, value), words in own.problem_kinds.items()
            },
        )

    def setting_name(self, name: str) -> str:
        return self.among(public.settings(), "setting", name)

    def setting(self, name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self.setting(name, item) for item in value]
        if value is None or isinstance(value, int | float):
            return value
        if name in public.numeric_settings() and public.AMOUNT.fullmatch(str(value)):  # As `--set` gave it.
            return value
        return self.among(public.settings().get(name, ()), "value", str(value))

    def settings(self, pairs: Iterable[tuple[str, Setting]]) -> tuple[tuple[str, Setting], ...]:
        return tuple((self.setting_name(name), self.setting(name, value)) for name, value in pairs)

    def slice_name(self, task: str, name: str) -> str:
        return name if name in task_class(task).own_slices else self.among(public.slices(), "slice", name)

    def slice(self, task: str, name: str, value: str) -> str:
        """A plug-in allows a slice's values by declaring them in `own_slices`."""
        if value in task_class(task).own_slices.get(name, ()):
            return value
        return self.among(public.slices().get(name, ()), self.slice_name(task, name), value)

    def filler(self, name: str) -> str:
        if name.startswith(SHUFFLED):
            return SHUFFLED + self.filler(name.removeprefix(SHUFFLED))
        return self.among(public.own_fillers(), "text", name)

    def layout(self, name: str) -> str:
        """A layout is a rule, and `parse_layout` refuses any other text."""
        try:
            parse_layout(name)
        except InputError:
            return self.numbered("layout", name)
        return name

    def metric(self, name: str) -> str:
        return self.among(public.METRICS, "metric", name)

    def strategy(self, text: str) -> str:
        if own := OWN_FUNCTION.fullmatch(text):  # It keeps the form by which a user's compactor is known.
            if _are_public(Compaction, own[3].split(":")[1:]):
                return f"compactor-{self._number('compactor', own.group(1, 2))}.py:compact{own[3]}"
            return f"compactor-{self._number('compactor', text)}.py:compact"
        name, *options = text.split(":")
        kind = public.own_strategies().get(name)
        return text if kind and _are_public(kind, options) else self.numbered("strategy", text)


def _are_public(kind: type[BaseModel], options: Sequence[str]) -> bool:
    """Tell whether each option is one of the strategy's, and is set to an amount or to one of its choices."""
    for option in options:
        key, _, value = option.rpartition("=")
        key = key.replace("-", "_") or next(iter(kind.model_fields), "")
        if key not in kind.model_fields:
            return False
        if not (public.AMOUNT.fullmatch(value) or _FLAG.fullmatch(value) or value in public.choices(kind, key)):
            return False
    return True
