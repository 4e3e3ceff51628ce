"""One model's turn in a profile: its searches, and the plan that is stored as it is made, so that it resumes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from longreach.analysis.cells import grouped
from longreach.analysis.depths import depth_effects
from longreach.analysis.effects import Effect
from longreach.analysis.reach import Reach
from longreach.analysis.weakest import Weakest, weakest
from longreach.core.results import Condition, Trial
from longreach.store.profiles import Experiment, Profile, Role, Stage, StageKind, read_profiles, save_profiles
from longreach.workflows.reach.runner import Runner
from longreach.workflows.reach.search import Goal, Search

#: In shorter prompts the wording takes so much room that depths and distances mean little.
_SHORTEST_PROBE = 1_000


@dataclass(frozen=True)
class Option:
    """A length at which a stage could ask."""

    length: int
    #: The points of score that the model is expected to lose there, out of 1.
    loss: float
    #: Of one direct trial with its baseline, in a context of its own and in the search's contexts.
    price: float
    shared_price: float


class Turn:
    """`axes` are the model's conditions, asked directly and without lengths. The turn takes `share` of what is left."""

    def __init__(self, runner: Runner, axes: Sequence[Condition], goal: Goal, budget: str | int, share: float) -> None:
        self.runner, self.goal, self.model = runner, goal, axes[0].model
        #: By task, its conditions: the one whose reach is sought, and then its other settings.
        self.tasks = grouped(axes, lambda condition: condition.task)
        self.searches: list[Search] = []
        self._profiles = read_profiles(runner.store)
        fresh = Profile(self.model, budget, asdict(goal), runner.budget.spent + runner.budget.left * share)
        last = next((profile for profile in reversed(self._profiles) if profile.model == self.model), None)
        self._profile = last if last and (last.budget, last.goal) == (fresh.budget, fresh.goal) else fresh
        if self._profile is fresh:
            self._profiles.append(fresh)
            self.save()

    def save(self) -> None:
        save_profiles(self.runner.store, self._profiles)

    def say(self, doing: str) -> None:
        self.runner.listener.say(f"{self.model}: {doing}.")

    def search_on(self, tasks: Sequence[str]) -> None:
        self.searches = [Search(self.runner, self.tasks[task][0], self.goal) for task in tasks]

    @property
    def usable(self) -> list[Search]:
        """The searches that have a reach, as on tasks that the model can do."""
        return [search for search in self.searches if search.reach().state != "withheld"]

    def standing(self) -> Weakest:
        """What the searches say so far."""
        return weakest([search.reach() for search in self.searches])

    def search_of(self, reach: Reach) -> Search:
        return next(search for search in self.searches if search.axes == reach.condition)

    def stage(self, number: int, kind: StageKind, share: float) -> Stage:
        """Return the stage at this place in the plan. A new one may spend `share` of what the turn has left."""
        if number == len(self._profile.stages):
            spent = self.runner.budget.spent
            self._profile.stages.append(Stage(kind, spent + (self._profile.until - spent) * share))
            self.save()
        return self._profile.stages[number]

    def left(self, stage: Stage) -> float:
        return max(stage.until - self.runner.budget.spent, 0)

    async def options(self, reach: Reach, shortest: int = 0) -> list[Option]:
        """List a search's lengths from `shortest` on, as far as the next one beyond those that it tried."""
        search = self.search_of(reach)
        lengths = search.lengths()
        lengths = lengths[lengths <= 1.5 * (reach.longest or 0)]
        untried = [(search.at(length), 0) for length in lengths.tolist() if length not in search.cells]
        if await search.passes_text(untried):
            return await self.options(reach, shortest)
        least = max(shortest, _SHORTEST_PROBE, 2 * search.series.baseline_tokens)
        if not len(lengths := lengths[lengths >= min(least, lengths.max(initial=0))]):
            return []
        baselines, scores = reach.fitted(lengths)
        losses, (shared, alone) = np.mean(baselines[:, None] - scores, 0), await search.trial_prices(lengths)
        return list(map(Option, lengths.tolist(), losses.tolist(), alone.tolist(), shared.tolist()))

    def experiment(self, role: Role, task: str) -> Experiment | None:
        """The experiment that this turn has planned for a task."""
        return next((e for e in self._profile.experiments if (e.role, e.conditions[0].task) == (role, task)), None)

    def plan(self, role: Role, conditions: Sequence[Condition], size: int) -> Experiment:
        """Store an experiment on fresh problems, with the baselines of its conditions."""
        first = self.runner.next_problem(conditions[0])
        self._profile.experiments.append(Experiment(role, with_baselines(conditions), first, first + size))
        self.save()
        return self._profile.experiments[-1]

    async def affordable(self, conditions: Sequence[Condition], allowance: float, most: int) -> int:
        """Count the problems, up to `most`, that `allowance` buys under all these conditions and their baselines."""
        prices = [await self.runner.price(condition) for condition in with_baselines(conditions)]
        most = min([most, *filter(None, map(self.runner.problem_count, conditions))])
        return self.runner.affordable([prices] * most, allowance)

    async def run(self, experiment: Experiment) -> list[Trial]:
        numbers = range(experiment.first, experiment.end)
        await self.runner.run([(condition, number) for number in numbers for condition in experiment.conditions])
        return list(filter(experiment.holds, self.runner.trials()))


def weak_depths(joint: Weakest) -> Effect | None:
    """The range of depths that is clearly weak, if one is."""
    found = depth_effects([reach.grounds.series for reach in joint.measured], joint.limit)
    return next((effect for effect in found if effect.kind == "depth" and effect.is_loss), None)


def with_baselines(conditions: Sequence[Condition]) -> list[Condition]:
    return list(dict.fromkeys([*(condition.baseline for condition in conditions), *conditions]))
