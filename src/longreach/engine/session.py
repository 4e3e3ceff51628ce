"""A study at work on a run folder."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack, chdir, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self

from longreach.calls.budget import stored_cap
from longreach.calls.calibration import calibrate, greet
from longreach.calls.driver import Driver
from longreach.calls.target import Calibration, Target
from longreach.core.errors import InputError, RunStopped
from longreach.core.inputs import Inputs
from longreach.core.lengths import Share
from longreach.core.listener import Listener, Quiet
from longreach.core.results import Condition, Trial
from longreach.core.turns import readable
from longreach.engine.affordable import in_instalments, refuse_unaffordable
from longreach.engine.batch import run_trials
from longreach.engine.conditions import check_lengths, expand, room_for, uncertainty
from longreach.engine.folders import folder_for, study_folder
from longreach.engine.identity import claim, describe
from longreach.engine.judging import hold_exam, judging_model
from longreach.engine.length_correction import LengthCorrection
from longreach.engine.moves import find_moves, follow_moves
from longreach.engine.prompting import Prompter
from longreach.engine.recording import has_older_scores, record_study
from longreach.engine.redo import redo_truncated
from longreach.engine.rehearsal import Estimate, Expected, estimate_trials, judges_of, rehearse, rehearse_trial
from longreach.engine.rescore import score_again
from longreach.engine.retrieval import Retrieval
from longreach.engine.reuse import Reuse
from longreach.engine.sharing import group_size
from longreach.engine.trial import TrialContext
from longreach.models.base import Model
from longreach.prompts.build import TooLittleFiller, TooShort
from longreach.store.database import is_run
from longreach.store.run import Store
from longreach.store.trials import is_unfinished
from longreach.strategies.base import make_strategy
from longreach.study.definition import Study
from longreach.study.model_names import resolve_models
from longreach.study.plan import Setup, plan_grids
from longreach.tasks import hooks

#: A prompt that is fitted to the server's own count may take this much more text than was estimated.
_ROOM_TO_REFIT = 1.05


class Session:
    """Use as `async with Session(study) as session: await session.run(session.grid())`.

    Bad input is refused on entry, before the folder is made or a call is paid for. A dry session
    works on a copy in memory and makes no paid call; unless it `embeds`, its embeddings are made up.
    `model` is one that is ready made, for a study that names none. With `reuse`, the user has asked to go on with the
    run's stored replies. `job` is the kind and the goal of a search.
    """

    def __init__(
        self,
        study: Study,
        out: Path | None = None,
        listener: Listener | None = None,
        *,
        dry: bool = False,
        embeds: bool = False,
        model: Model | None = None,
        reuse: bool = False,
        job: dict[str, Any] | None = None,
    ) -> None:
        self._may_reuse, self._job = reuse, job
        self.study = resolve_models(study)
        self._ready = {model.spec.model: model} if model else {}
        if model:
            self.study = self.study.with_(model=model.spec.model, models={model.spec.model: model.spec})
        self.listener = listener or Listener()
        self.grids = plan_grids(self.study)
        if not self.study.model:
            raise InputError("No model is named; give --model, as in --model hf/HuggingFaceTB/SmolLM2-135M-Instruct.")
        if self.study.ray is not None and not any(spec.provider == "hf" for spec in self.study.models.values()):
            raise InputError("--ray is for hf models, which run in process. For several servers, name each URL.")
        #: A default folder gets the models' names when the session is entered.
        self.folder = out or study_folder(self.study, self.grids)
        self._named_folder = out is not None
        #: The study's conditions, each with its number of problems.
        self.conditions: dict[Condition, int] = {}
        #: What ended the last `run` early: the budget, a key, a server or the disk.
        self.stopped: RunStopped | None = None
        self._retrieval = Retrieval(self.study, self.grids)
        self.prompter = Prompter(self.listener.progress, self.study.keep_secrets)
        self._dry, self._embeds = dry, embeds or not dry
        self._setups = {(g.setup.task.name, g.setup.settings): g.setup for g in reversed(self.grids)}
        self._targets: dict[str, Target] = {}
        self._judges: dict[str, Target] = {}
        self._examined: set[str] = set()
        self._redone = False
        self._calibrations: dict[tuple[str, Setup, str | None], Calibration] = {}
        self._corrections: dict[tuple[str, Setup, str | None], LengthCorrection] = {}
        self._contexts: dict[Condition, TrialContext] = {}
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        if not self._named_folder:
            self.folder = folder_for(self.folder, self.study.model, self.listener)
        async with AsyncExitStack() as stack:
            stores = await stack.enter_async_context(AsyncExitStack())
            self.store = stores.enter_context(Store.scratch(self.folder if self._dry else None))
            if not self._dry and is_run(self.folder):  # The lock is asked for before slow work.
                self.store = stores.enter_context(Store.write(self.folder))
            self._planned_before = self.store.trials.problems_planned()
            self._check_setups()
            if moves := find_moves(self.store, self.grids, self.prompter):
                follow_moves(self.store, moves)
                for old, new in moves.items():
                    self.listener.say(f"{new} has the content that this run knew as {old}, so the run goes on there.")
            if self.study.budget is None and (cap := stored_cap(self.store)) is not None:
                self.study = self.study.with_(budget=cap)
            driver = Driver(self.study, self.store, self.listener, dry=self._dry, ready=self._ready)
            self.driver = await stack.enter_async_context(driver)
            self._targets = {model: await self.driver.open(model) for model in self.study.model}
            for model in self.study.model:
                if judge := judging_model(self.study, model):
                    self._judges[model] = await self.driver.open(judge)
                elif not self.study.judge and any(grid.setup.task.judged for grid in self.grids):
                    self.listener.say(
                        f"Without --judge, replies of {model} that the rules cannot decide go to the local judge."
                    )
            if driver.budget and not self._dry:
                refuse_unaffordable(self.grids, self._targets, driver.budget.limit)
            await self._prepare_tasks()
            self._expand(self.listener)
            await self._load_embedder(self.conditions)
            if not self._dry and self.store.database.folder is None:
                self.store = stores.enter_context(Store.write(self.folder))
                self.driver.use(self.store)
            reuse = Reuse(driver, self.conditions, self._job)
            with self.store.database.transaction():
                record_study(driver, self._setups.values(), self.conditions)
                self._claim_axes(self.conditions)
                self._retrieval.claim(self.store)
                if not self._may_reuse:
                    reuse.refuse_unasked()
                reuse.record_start()
                if self._job:
                    self.store.manifest.job.set(self._job)
                given = self.prompter.inputs(setup.task for setup in self._setups.values())
                if (inputs := Inputs.joined([given, Inputs(self.study.masked_in_prompts())])) != Inputs():
                    self.store.manifest.inputs.set(inputs.as_json())
            stack.callback(reuse.record_end)
            stack.enter_context(chdir("."))  # A user's function may change the working folder.
            self._charge_unpriced()
            if not self._dry:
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

    async def estimate(self, wanted: Iterable[tuple[Condition, int]]) -> list[Estimate]:
        """Estimate what the unfinished ones among these trials would take."""
        finished = {(t.condition, t.problem) for t in self.store.trials.all() if not is_unfinished(t)}
        missing = Counter(trial[0] for trial in wanted if not finished or trial not in finished)
        await self._prepare(missing)
        return estimate_trials(self.driver, self._contexts, missing)

    async def rehearse(self, condition: Condition, number: int = 0) -> list[Expected]:
        """The calls that one trial would make. Nothing is planned, and only calibration is sent."""
        await self._prepare([condition])
        return rehearse_trial(self._contexts[condition], Trial(0, condition, number))

    async def lacks_text(self, condition: Condition, number: int) -> bool:
        """Tell whether a trial's filler is too short for its length. Only calibration is sent."""
        await self._prepare([condition])
        context = self._contexts[condition]
        calibration = context.target.calibration
        refitted = context.correction or (calibration.trust != "exact" and calibration.countable)
        try:
            context.prompt(Trial(0, condition, number), _ROOM_TO_REFIT if refitted else 1)
        except (TooShort, TooLittleFiller) as error:
            return isinstance(error, TooLittleFiller)
        return False

    async def _run_queue(self) -> None:
        """Run the planned trials, or raise what stopped them."""
        queued = self.store.trials.queued()
        await self._prepare(queued)
        for judge in judges_of(self._contexts[condition] for condition in queued):
            if judge.label not in self._examined:
                await hold_exam(self.driver, judge)
                self._examined.add(judge.label)
        setups = self._setups.values()
        if outdated := {(s.task.name, s.settings): s.task for s in setups if has_older_scores(self.store, s)}:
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
        self.conditions = expand(self.grids, self._targets, self.prompter, listener, used)
        for (model, setup, _), conditions in self._grouped(self.conditions).items():
            target = self._targets[model]
            check_lengths(setup, conditions, target.calibration.builder, self.prompter, uncertainty(target))

    async def _fit_shares_to_thinking(self) -> None:
        """Lengths that depend on the window leave room for thinking, so each model's first call comes before them."""
        if all(grid.lengths and not any(isinstance(n, Share) for n in grid.lengths) for grid in self.grids):
            return
        new = [t for t in self._targets.values() if t.client.info.window and not self.store.calls.first_answer(t.label)]
        with suppress(RunStopped):  # `run` meets the same stop, and reports it.
            for target in new:
                await greet(self.driver, target)
        if any(target.client.observed.first_thinking_room for target in new):
            self._expand(Quiet())

    async def _prepare(self, conditions: Iterable[Condition]) -> None:
        new = [condition for condition in conditions if condition not in self._contexts]
        self._claim_axes(new)
        await self._load_embedder(new)
        for key, group in self._grouped(new).items():
            model, setup, filler = key
            if key not in self._calibrations:
                problem = setup.problem(0)
                wording = setup.wording(problem)
                own_text = readable("\n".join([setup.frame.template, *problem.evidence]))[:1800]
                samples = self.prompter.samples(setup, filler)
                self._calibrations[key] = await calibrate(self.driver, self._targets[model], wording, own_text, samples)
            calibration = self._calibrations[key]
            if calibration.trust != "exact" and not calibration.countable:
                self.store.mark_estimated(model)
            if calibration.trust == "calibrated" and not calibration.countable and key not in self._corrections:
                name = f"{model} on {describe(setup.task.name, dict(setup.settings))} in {filler}"
                together = group_size(len(setup.shared_layouts)) if setup.shared_layouts else 1
                self._corrections[key] = LengthCorrection(self.store, name, self._planned_before, together)
            target = Target(self._targets[model].client, calibration)
            judge = self._judges.get(model) if setup.task.judged else None
            for condition in group:
                strategy, correction = (
                    self._retrieval.strategy(condition.strategy, setup.task),
                    self._corrections.get(key),
                )
                self._contexts[condition] = TrialContext(setup, strategy, target, self.prompter, judge, correction)

    async def _prepare_tasks(self) -> None:
        for setup in (grid.setup for grid in self.grids):
            steps = hooks.prepare(setup.task, self.listener.progress)
            if self._embeds:
                await self.driver.drive(steps, "prepare", {})
            else:
                list(rehearse(steps, {}, rounds=10**6))

    async def _load_embedder(self, conditions: Iterable[Condition]) -> None:
        if not self._dry and any(make_strategy(name).embeds for name in {c.strategy for c in conditions}):
            await self.driver.embeddings.load()

    def _grouped(self, conditions: Iterable[Condition]) -> dict[tuple[str, Setup, str | None], list[Condition]]:
        groups = defaultdict(list)
        for condition in conditions:
            groups[condition.model, self.setup(condition), condition.filler].append(condition)
        return groups

    def _check_setups(self) -> None:
        for grid in self.grids:
            setup = grid.setup
            setup.wording(setup.problem(0))
            setup.check_template()
            if setup.identity() != self._setups[setup.task.name, setup.settings].identity():
                raise InputError(f"Two parts of the study word {setup.task.name} differently; make them two studies.")
            for name in grid.fillers:
                if not hooks.own_filler(setup.task, name):
                    self.prompter.filler(name)

    def _charge_unpriced(self) -> None:
        """Earlier calls of unknown cost count in a budget of money for the most that they can have cost."""
        budget, reply = self.driver.budget, max(grid.setup.frame.max_tokens for grid in self.grids)
        if budget and budget.limit.money:
            for row in self.store.calls.spending():
                if row.cost is None and (client := self.driver.clients.get(row.model)):
                    budget.spent += row.calls * (client.ceiling(row.prompt_tokens // row.calls + 1, reply) or 0)

    def _claim_axes(self, conditions: Iterable[Condition]) -> None:
        conditions = list(conditions)
        for name in {c.filler for c in conditions if c.filler and not hooks.own_filler(self.setup(c).task, c.filler)}:
            self.prompter.keep_text(name, self.store.manifest.identity.get().get(f"the filler {name}", {}).get("text"))
            claim(self.store, f"the filler {name}", {"text": self.prompter.filler(name).fingerprint()})
        for name in {condition.strategy for condition in conditions}:
            embedder = {"embedder": self.study.embedder} if make_strategy(name).embeds else {}
            claim(self.store, f"the strategy {name}", {"version": make_strategy(name).version, **embedder})
