"""A study at work on a run folder."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, chdir, nullcontext, suppress
from itertools import chain
from typing import Self

from longreach.calls.calibration import calibrate, greet
from longreach.calls.driver import Driver
from longreach.calls.target import Calibration, Target
from longreach.core.errors import RunStopped
from longreach.core.lengths import Share
from longreach.core.listener import Listener, Quiet
from longreach.core.results import Condition, Trial
from longreach.core.turns import readable
from longreach.engine.building.conditions import check_lengths, expand, room_for, uncertainty
from longreach.engine.building.length_correction import LengthCorrection
from longreach.engine.building.prompter import Prompter
from longreach.engine.building.same_prompts import SamePrompts
from longreach.engine.records.commands import claim_axes, has_older_scores, recognise_materials, record_plan
from longreach.engine.records.stored_replies import Reuse
from longreach.engine.scheduling.instalments import in_instalments, refuse_unaffordable
from longreach.engine.scheduling.passes import run_trials
from longreach.engine.trials.judging import hold_exam, judging_model
from longreach.engine.trials.rehearsal import (
    CallEstimate,
    Expected,
    estimate_trials,
    judges_of,
    rehearse,
    rehearse_trial,
)
from longreach.engine.trials.rescoring import score_again
from longreach.engine.trials.retrieval import Retrieval
from longreach.engine.trials.running import TrialContext
from longreach.engine.trials.truncated import redo_truncated
from longreach.models.base import Model
from longreach.prompts.build import TooLittleFiller, TooShort
from longreach.store.run import Store
from longreach.store.trials import is_unfinished
from longreach.strategies.naming import make_strategy
from longreach.study.plan import Plan
from longreach.study.setup import Setup

#: A prompt that is fitted to the server's own count may take this much more text than was estimated.
_ROOM_TO_REFIT = 1.05


class Session:
    """Use as `async with Session(plan, store, listener) as session: await session.run(session.grid())`.

    Bad input is refused on entry, while the store is still a draft and no call is paid for. A `dry` session leaves it a
    draft and makes no paid call; unless it `embeds`, its embeddings are made up. `ready` models are already made. With
    `reuse`, the user has asked to go on with the run's stored replies.
    """

    def __init__(
        self,
        plan: Plan,
        store: Store,
        listener: Listener,
        *,
        dry: bool = False,
        embeds: bool = False,
        ready: Mapping[str, Model] = {},
        reuse: bool = False,
    ) -> None:
        self.plan, self.store, self.listener = plan, store, listener
        self.driver = Driver(plan.models, store, listener, dry=dry, ready=ready)
        #: The study's conditions, each with its number of problems.
        self.conditions: dict[Condition, int] = {}
        #: What ended the last `run` early: the budget, a key, a server or the disk.
        self.stopped: RunStopped | None = None
        self._dry, self._embeds, self._may_reuse = dry, embeds or not dry, reuse
        self._retrieval = Retrieval(plan, store)
        self._setups = plan.setups
        self._prompters = {
            grid.setup: SamePrompts(grid.setup, store) if plan.verifies else Prompter(grid.setup, store.shared_contexts)
            for grid in plan.grids
        }
        self._planned_before = store.trials.problems_planned()
        self._targets: dict[str, Target] = {}
        self._judges: dict[str, Target] = {}
        self._examined: set[str] = set()
        self._redone = False
        self._calibrations: dict[tuple[str, Setup, str | None], Calibration] = {}
        self._corrections: dict[tuple[str, Setup, str | None], LengthCorrection] = {}
        self._contexts: dict[Condition, TrialContext] = {}
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        plan, store = self.plan, self.store
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.driver)
            with nullcontext() if self._dry else store.keeping_what_is_paid():  # A task may pay for embeddings.
                recognise_materials(plan, store, self.listener)
                await self._open_models()
                await self._prepare_tasks()
                self._expand(self.listener)
                await self._load_helpers(self.conditions)
                reuse = self._record()
            stack.callback(reuse.record_end)
            stack.enter_context(chdir("."))  # A user's function may change the working folder.
            self._charge_unpriced()
            if not self._dry:
                store.database.accept()
                store.materials.keep(plan.materials.to_keep())
                await self._fit_shares_to_thinking()
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._stack.aclose()

    def grid(self) -> Iterator[tuple[Condition, int]]:
        """Every trial of the study."""
        for number in range(max(self.conditions.values())):
            yield from ((condition, number) for condition, samples in self.conditions.items() if number < samples)

    def setup(self, condition: Condition) -> Setup:
        return self._setups[condition.task, condition.settings]

    def prompter(self, condition: Condition) -> Prompter:
        return self._prompters[self.setup(condition)]

    async def context(self, condition: Condition) -> TrialContext:
        """Return all that a condition's trials need. Only calibration is sent."""
        await self._prepare([condition])
        return self._contexts[condition]

    def room(self, condition: Condition) -> int | None:
        """The longest length that the window of the condition's model holds, where it is known."""
        return room_for(self.setup(condition), self._targets[condition.model])

    async def run(self, wanted: Iterable[tuple[Condition, int]]) -> int:
        """Do those of these (condition, problem number) trials that are unfinished. Returns how many still are.

        A condition may have any filler, layout, length and strategy; its model, task and settings are the study's.
        """
        budget, self.stopped = self.driver.budget, None
        wanted = iter(wanted)
        try:
            reopened = await self._redo_truncated()
        except RunStopped as stop:
            reopened, self.stopped = [], stop
        wanted, remaining = chain(reopened, wanted), 0
        for trials in in_instalments(wanted, self._targets, budget.limit) if budget else [wanted]:
            self.store.trials.plan(trials)
            try:
                if not self.stopped:
                    await self._run_queue()
            except RunStopped as stop:
                self.stopped = stop
            remaining += sum(self.store.trials.queued().values())
            if self.stopped:
                break
        return remaining + sum(1 for _ in wanted)

    async def estimate(self, wanted: Iterable[tuple[Condition, int]]) -> list[CallEstimate]:
        """Estimate what the unfinished ones among these trials would take."""
        finished = {(t.condition, t.problem) for t in self.store.trials.all() if not is_unfinished(t)}
        missing = Counter(trial[0] for trial in wanted if not finished or trial not in finished)
        await self._prepare(missing)
        return estimate_trials(self.driver, self._contexts, missing)

    async def rehearse(self, condition: Condition, number: int = 0) -> list[Expected]:
        """The calls that one trial would make. Nothing is planned, and only calibration is sent."""
        return rehearse_trial(await self.context(condition), Trial(0, condition, number))

    async def lacks_text(self, condition: Condition, number: int) -> bool:
        """Tell whether a trial's filler is too short for its length. Only calibration is sent."""
        context = await self.context(condition)
        calibration = context.target.calibration
        refitted = context.correction or (calibration.trust != "exact" and calibration.countable)
        try:
            context.prompt(Trial(0, condition, number), _ROOM_TO_REFIT if refitted else 1)
        except (TooShort, TooLittleFiller) as error:
            return isinstance(error, TooLittleFiller)
        return False

    async def _open_models(self) -> None:
        models, driver = self.plan.models, self.driver
        self._targets = {model: await driver.open(model) for model in models.subjects}
        for model in models.subjects:
            if judge := judging_model(models, model):
                self._judges[model] = await driver.open(judge)
            elif not models.judge and any(grid.setup.task.judged for grid in self.plan.grids):
                self.listener.say(
                    f"Without --judge, replies of {model} that the rules cannot decide go to the local judge."
                )
        if driver.budget and not self._dry:
            refuse_unaffordable(self.plan.grids, self._targets, driver.budget.limit)

    def _record(self) -> Reuse:
        """Note the command in the run, or refuse it and note nothing."""
        reuse = Reuse(self.plan, self.driver, self.conditions)
        with self.store.database.savepoint():
            record_plan(self.plan, self.driver, self.conditions)
            self._retrieval.claim(self.store)
            if not self._may_reuse:
                reuse.refuse_unasked()
            reuse.record_start()
        return reuse

    async def _run_queue(self) -> None:
        """Run the planned trials, or raise what stopped them."""
        queued = self.store.trials.queued()
        await self._prepare(queued)
        for judge in judges_of(self._contexts[condition] for condition in queued):
            if judge.label not in self._examined:
                await hold_exam(self.driver, judge)
                self._examined.add(judge.label)
        setups = self._setups.values()
        if outdated := {s.baseline(""): s.task for s in setups if has_older_scores(self.store, s)}:
            changed = await score_again(self.driver, outdated)
            self.listener.say(f"A newer scorer has read the stored replies again; {changed:,} trials changed.")
        if stop := await run_trials(self.driver, self._contexts):
            raise stop

    async def _redo_truncated(self) -> list[tuple[Condition, int]]:
        """Once for each command, test whether servers that cut prompts have been mended."""
        if self._redone:
            return []
        self._redone = True
        searching = self.store.manifest.job.get() is not None  # A search's conditions are not known beforehand.

        def is_ours(condition: Condition) -> bool:
            return (condition.baseline if searching else condition) in self.conditions

        async def run(trials: list[tuple[Condition, int]]) -> None:
            self.store.trials.plan(trials)
            await self._run_queue()

        truncated = [t for t in self.store.trials.all() if t.status == "truncated" and is_ours(t.condition)]
        return await redo_truncated(self.driver, truncated, run)

    def _expand(self, listener: Listener) -> None:
        used = {condition.filler for condition in self.store.trials.conditions()}
        self.conditions = expand(self.plan.grids, self._targets, self._prompters, listener, used)
        for (model, setup, _), conditions in self._grouped(self.conditions).items():
            target = self._targets[model]
            check_lengths(setup, conditions, target.calibration.builder, self._prompters[setup], uncertainty(target))

    async def _fit_shares_to_thinking(self) -> None:
        """Lengths that depend on the window leave room for thinking, so each model's first call comes before them."""
        if all(grid.lengths and not any(isinstance(n, Share) for n in grid.lengths) for grid in self.plan.grids):
            return
        new = [t for t in self._targets.values() if t.client.info.window and not self.store.calls.first_answer(t.label)]
        with suppress(RunStopped):  # `run` meets the same stop, and reports it.
            for target in new:
                await greet(self.driver, target)
        if any(target.client.observed.first_thinking_room for target in new):
            self._expand(Quiet())

    async def _prepare(self, conditions: Iterable[Condition]) -> None:
        new = [condition for condition in conditions if condition not in self._contexts]
        claim_axes(self.plan, self.store, new)
        await self._load_helpers(new)
        for key, group in self._grouped(new).items():
            model, setup, filler = key
            if key not in self._calibrations:
                problem = setup.problem(0)
                wording = setup.wording(problem)
                own_text = readable("\n".join([setup.frame.template, *problem.evidence]))[:1800]
                samples = self._prompters[setup].samples(filler)
                self._calibrations[key] = await calibrate(self.driver, self._targets[model], wording, own_text, samples)
            calibration = self._calibrations[key]
            if calibration.trust != "exact" and not calibration.countable:
                self.store.mark_estimated(model)
            if calibration.trust == "calibrated" and not calibration.countable and key not in self._corrections:
                self._corrections[key] = LengthCorrection(self.store, group[0], self._planned_before)
            target = Target(self._targets[model].client, calibration)
            judge = self._judges.get(model) if setup.task.judged else None
            for condition in group:
                strategy, correction = (
                    self._retrieval.strategy(condition.strategy, setup.task),
                    self._corrections.get(key),
                )
                self._contexts[condition] = TrialContext(
                    setup, strategy, target, self._prompters[setup], judge, correction
                )

    async def _prepare_tasks(self) -> None:
        for setup in (grid.setup for grid in self.plan.grids):
            steps = setup.task.prepare()
            if self._embeds:
                await self.driver.drive(steps, "prepare", {})
            else:
                list(rehearse(steps, {}, rounds=10**6))

    async def _load_helpers(self, conditions: Iterable[Condition]) -> None:
        for name in () if self._dry else dict.fromkeys(condition.strategy for condition in conditions):
            await self.driver.load_for(make_strategy(name))

    def _grouped(self, conditions: Iterable[Condition]) -> dict[tuple[str, Setup, str | None], list[Condition]]:
        groups = defaultdict(list)
        for condition in conditions:
            groups[condition.model, self.setup(condition), condition.filler].append(condition)
        return groups

    def _charge_unpriced(self) -> None:
        """Earlier calls of unknown cost count in a budget of money for the most that they can have cost."""
        budget, reply = self.driver.budget, max(grid.setup.frame.max_tokens for grid in self.plan.grids)
        if budget and budget.limit.money:
            for row in self.store.calls.spending():
                if row.cost is None and (client := self.driver.clients.get(row.model)):
                    budget.spent += row.calls * (client.ceiling(row.prompt_tokens // row.calls + 1, reply) or 0)
