"""What a profile planned, so that it resumes as planned and its verdict knows what each trial was for."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from longreach.core.results import Condition, Trial
from longreach.store.packing import from_fields, to_fields
from longreach.store.run import Store

StageKind: TypeAlias = Literal["reach", "causes", "remedies", "controls"]
#: screening: looks for suspects. confirming: tests them on fresh problems. control: asks a generated task beside the
#: user's own. compaction: compares ways to compact.
Role: TypeAlias = Literal["screening", "confirming", "control", "compaction"]


@dataclass
class Stage:
    kind: StageKind
    #: It ends when the run has spent this much, in the budget's unit.
    until: float
    done: bool = False
    #: The length at which it asks, once that is chosen.
    length: int | None = None
    #: Where its share of the budget could have shown nothing, the further budget that it takes, in prompt tokens.
    unaffordable: int | None = None


@dataclass
class Experiment:
    """Conditions of one task that are asked on the same fresh problems, from `first` up to `end`."""

    role: Role
    conditions: list[Condition]
    first: int
    end: int

    def holds(self, trial: Trial) -> bool:
        return self.first <= trial.problem < self.end and trial.condition in self.conditions


@dataclass
class Profile:
    """One model's profile under one budget and goal. Another budget or goal adds another."""

    model: str
    budget: str | int | None = None
    goal: dict[str, Any] = field(default_factory=dict)
    #: The model's turn ends when the run has spent this much.
    until: float = 0.0
    stages: list[Stage] = field(default_factory=list)
    experiments: list[Experiment] = field(default_factory=list)


def read_profiles(store: Store) -> list[Profile]:
    return from_fields(list[Profile], store.manifest.profiles.get())


def save_profiles(store: Store, profiles: list[Profile]) -> None:
    store.manifest.profiles.set(to_fields(list[Profile], profiles))
