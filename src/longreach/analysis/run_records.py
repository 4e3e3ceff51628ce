"""What a run recorded beside its trials, as far as its analysis needs it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from longreach.core.results import Condition
from longreach.store.conversations import Agent
from longreach.store.profiles import Experiment, Profile, Role
from longreach.store.searches import SearchRecord


@dataclass(frozen=True)
class Records:
    searches: Sequence[SearchRecord] = ()
    #: Oldest first.
    profiles: Sequence[Profile] = ()
    #: For each model that was profiled on conversations, the agent that wrote the logs; None for generated ones.
    agents: Mapping[str, Agent | None] = field(default_factory=dict)
    #: The baselines whose problems come from the user's files.
    own_material: Collection[Condition] = ()
    #: Each model's claimed window, where it is known.
    windows: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def joined(cls, runs: Sequence["Records"]) -> "Records":
        """Join the records of runs whose models have different names."""
        return cls(
            [search for run in runs for search in run.searches],
            [profile for run in runs for profile in run.profiles],
            {model: agent for run in runs for model, agent in run.agents.items()},
            {baseline for run in runs for baseline in run.own_material},
            {model: window for run in runs for model, window in run.windows.items()},
        )

    def is_profiled(self, model: str) -> bool:
        return any(profile.model == model for profile in self.profiles)

    def is_own(self, condition: Condition) -> bool:
        return condition.baseline in self.own_material

    def search(self, axes: Condition) -> SearchRecord | None:
        return next((search for search in self.searches if search.axes == axes), None)

    def has_reach(self, axes: Condition) -> bool:
        """Whether the trials along these axes are meant to bound a reach, which a profile's experiments are not."""
        return not self.is_profiled(axes.model) or self.search(axes) is not None

    def experiments(self, model: str, role: Role) -> list[Experiment]:
        return [e for profile in self.profiles if profile.model == model for e in profile.experiments if e.role == role]
