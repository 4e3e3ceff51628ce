"""A study at work on a run folder."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Self

from longreach.calls.calibration import calibrate
from longreach.calls.driver import Driver
from longreach.calls.target import Calibration, Target
from longreach.core.errors import InputError, RunStopped
from longreach.core.listener import Listener
from longreach.core.results import Condition, Trial
from longreach.core.seeds import stable_hash
from longreach.engine.batch import run_trials
from longreach.engine.conditions import check_lengths, expand, room_for, uncertainty
from longreach.engine.identity import claim, describe, model_identity
from longreach.engine.judging import hold_exam, judging_model
from longreach.engine.prompting import Prompter
from longreach.engine.rehearsal import Estimate, Expected, exam_still_to_pay, rehearse, rehearse_trial
from longreach.engine.trial import TrialContext
from longreach.models.base import Model
from longreach.store.database import is_run
from longreach.store.last_command import record_command
from longreach.store.run import Store
from longreach.strategies.base import make_strategy
from longreach.study.definition import Study
from longreach.study.model_names import resolve_models
from longreach.study.plan import Setup, plan_grids

# An estimate rehearses this many problems of each condition.
_REHEARSED = 8


class Session:
    """Use as `async with Session(study) as session: await session.run(session.grid())`.

    Bad input is refused on entry, before the folder is made or a call is paid for. A dry session
    works on a copy in memory and makes no paid call; unless it `embeds`, its embeddings are made up.
    `model` is one that is ready made, for a study that names none.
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
    ) -> None:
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
        self.folder = out or self._default_folder()
        #: The study's conditions, each with its number of problems.
        self.conditions: dict[Condition, int] = {}
        #: What ended the last `run` early: the budget, a key, a server or the disk.
        self.stopped: RunStopped | None = None
        self.prompter = Prompter(self.listener.progress)
        self._dry, self._embeds = dry, embeds or not dry
        self._setups = {(g.setup.task.name, g.setup.settings): g.setup for g in reversed(self.grids)}
        self._targets: dict[str, Target] = {}
        self._judges: dict[str, Target] = {}
        self._examined: set[str] = set()
        self._calibrations: dict[tuple[str, Setup, str | None], Calibration] = {}
        self._contexts: dict[Condition, TrialContext] = {}
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            stores = await stack.enter_async_context(AsyncExitStack())
            self.store = stores.enter_context(Store.scratch(self.folder if self._dry else None))
            if not self._dry and is_run(self.folder):  # The lock is asked for before slow work.
                self.store = stores.enter_context(Store.write(self.folder))
            self._check_setups()
            driver = Driver(self.study, self.store, self.listener, dry=self._dry, ready=self._ready)
            self.driver = await stack.enter_async_context(driver)
            self._targets = {model: await self.driver.open(model) for model in self.study.model}
            for model in self.study.model:
                if judge := judging_model(self.study, model):
                    self._judges[model] = await self.driver.open(judge)
            await self._prepare_tasks()
            used = {condition.filler for condition in self.store.trials.conditions()}
            self.conditions = expand(self.grids, self._targets, self.prompter, self.listener, used)
            for (model, setup, _), conditions in self._grouped(self.conditions).items():
                target = self._targets[model]
                check_lengths(setup, conditions, target.calibration.builder, self.prompter, uncertainty(target))
            await self._load_embedder(self.conditions)
            if not self._dry and self.store.database.folder is None:
                self.store = stores.enter_context(Store.write(self.folder))
                self.driver.use(self.store)
            with self.store.database.transaction():
                self._record()
            self._charge_unpriced()
            for name in (setup.task.name for setup in self._setups.values() if setup.omits_question()):
                self.driver.warn(f"The template of {name} has no {{question}}, so the model may not be asked it.")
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
        self.store.trials.plan(wanted)
        try:
            await self._prepare(queued := self.store.trials.queued())
            for judge in self._judges_of(queued):
                if judge.label not in self._examined:
                    await hold_exam(self.driver, judge)
                    self._examined.add(judge.label)
            self.stopped = await run_trials(self.driver, self._contexts)
        except RunStopped as stop:
            self.stopped = stop
        return sum(self.store.trials.queued().values())

    async def estimate(self, wanted: Iterable[tuple[Condition, int]]) -> list[Estimate]:
        """What the unfinished ones among these trials would take. They are then planned, as by `run`."""
        self.store.trials.plan(wanted)
        queued = self.store.trials.queued()
        await self._prepare(queued)
        estimates: dict[tuple[str, str], Estimate] = {}
        for condition, count in queued.items():
            # The evidence alone varies in size, and is quick to rehearse.
            tried = min(count, _REHEARSED if condition.length else 25 * _REHEARSED)
            for number in range(tried):
                for call in await self.rehearse(condition, number):
                    key = (call.target.client.label, call.role)
                    estimates.setdefault(key, Estimate(*key)).add(call, count / tried)
        for judge in self._judges_of(queued):
            for call in exam_still_to_pay(self.driver, judge):
                estimates.setdefault((judge.label, "judge"), Estimate(judge.label, "judge")).add(call)
        return list(estimates.values())

    async def rehearse(self, condition: Condition, number: int = 0) -> list[Expected]:
        """The calls that one trial would make. Nothing is planned, and only calibration is sent."""
        await self._prepare([condition])
        return rehearse_trial(self._contexts[condition], Trial(0, condition, number))

    def _judges_of(self, conditions: Iterable[Condition]) -> list[Target]:
        judges = (self._contexts[condition].judge for condition in conditions)
        return list({judge.label: judge for judge in judges if judge}.values())

    async def _prepare(self, conditions: Iterable[Condition]) -> None:
        new = [condition for condition in conditions if condition not in self._contexts]
        self._claim_axes(new)
        await self._load_embedder(new)
        for key, group in self._grouped(new).items():
            model, setup, filler = key
            if key not in self._calibrations:
                problem = setup.problem(0)
                wording = setup.wording(problem)
                own_text = "\n".join([setup.frame.template, *problem.evidence])[:1800]
                samples = self.prompter.samples(setup, filler)
                self._calibrations[key] = await calibrate(self.driver, self._targets[model], wording, own_text, samples)
            calibration = self._calibrations[key]
            if calibration.trust != "exact" and not calibration.countable:
                self.store.mark_estimated(model)
            target = Target(self._targets[model].client, calibration)
            judge = self._judges.get(model) if setup.task.judged else None
            for condition in group:
                self._contexts[condition] = TrialContext(
                    setup, make_strategy(condition.strategy), target, self.prompter, judge
                )

    async def _prepare_tasks(self) -> None:
        for setup in (grid.setup for grid in self.grids):
            steps = setup.task.prepare(self.listener.progress)
            if self._embeds:
                await self.driver.drive(steps, "prepare", {})
            else:
                list(rehearse(steps, {}, rounds=10**6))

    async def _load_embedder(self, conditions: Iterable[Condition]) -> None:
        if not self._dry and any(make_strategy(name).embeds for name in {c.strategy for c in conditions}):
            await self.driver.embedder()

    def _grouped(self, conditions: Iterable[Condition]) -> dict[tuple[str, Setup, str | None], list[Condition]]:
        groups = defaultdict(list)
        for condition in conditions:
            groups[condition.model, self.setup(condition), condition.filler].append(condition)
        return groups

    def _check_setups(self) -> None:
        for grid in self.grids:
            setup = grid.setup
            setup.wording(setup.problem(0))
            if setup.identity() != self._setups[setup.task.name, setup.settings].identity():
                raise InputError(f"Two parts of the study word {setup.task.name} differently; make them two studies.")
            for name in grid.fillers:
                if not setup.task.own_filler(name):
                    self.prompter.filler(name)

    def _record(self) -> None:
        """Refuse what would not be like the run's results, and note what a later command needs."""
        store, study = self.store, self.study
        claim(store, "the study", {"seed": study.seed})
        for label, client in self.driver.clients.items():
            if client.connected:
                claim(store, label, model_identity(client))
        for setup in self._setups.values():
            subject = describe(setup.task.name, dict(setup.settings))
            judging = {"judge": study.judge, "embedder": study.embedder} if setup.task.judged else {}
            claim(store, subject, setup.identity() | judging)
            for number, problem in store.problems.all(setup.baseline("")):
                if setup.problem(number) != problem:
                    raise InputError(
                        f"Problem {number} of {subject} differs from this run's: its documents, questions or "
                        "generator have changed. Start a new run with --out."
                    )
        self._claim_axes(self.conditions)
        windows = {label: {"window": client.info.window} for label, client in self.driver.clients.items()}
        before = store.note("models", {})
        resized = {label for label in windows if before.get(label, windows[label]) != windows[label]}
        store.trials.reopen_unsent(c for c in self.conditions if c.model in resized)
        store.set_note("models", before | windows)
        store.set_note("version", version("longreach"))
        stored = study.model_dump(mode="json", exclude_unset=True)
        store.set_note("studies", [*(s for s in store.note("studies", []) if not _covers(stored, s)), stored])
        record_command(store, self.conditions)

    def _charge_unpriced(self) -> None:
        """Earlier calls of unknown cost count in a budget of money for the most that they can have cost."""
        budget, reply = self.driver.budget, max(grid.setup.frame.max_tokens for grid in self.grids)
        if budget and budget.limit.money:
            for row in self.store.calls.spending():
                if row.cost is None and (client := self.driver.clients.get(row.model)):
                    budget.spent += row.calls * (client.ceiling(row.prompt_tokens // row.calls + 1, reply) or 0)

    def _claim_axes(self, conditions: Iterable[Condition]) -> None:
        conditions = list(conditions)
        for name in {c.filler for c in conditions if c.filler and not self.setup(c).task.own_filler(c.filler)}:
            claim(self.store, f"the filler {name}", {"text": self.prompter.filler(name).fingerprint()})
        for name in {condition.strategy for condition in conditions}:
            embedder = {"embedder": self.study.embedder} if make_strategy(name).embeds else {}
            claim(self.store, f"the strategy {name}", {"version": make_strategy(name).version, **embedder})

    def _default_folder(self) -> Path:
        """The same command finds its run again, also with more samples, lengths or models."""
        study = self.study
        setups = [(g.setup.task.name, g.setup.settings, g.fillers, g.setup.identity()) for g in self.grids]
        name = re.sub(r"\W+", "-", (study.title or self.grids[0].setup.task.name).lower())[:40].strip("-")
        return Path("runs") / f"{name}-{stable_hash(study.seed, setups) % 16**6:06x}"


def _covers(new: dict[str, object], old: dict[str, object]) -> bool:
    """Whether a study replaces an earlier one of the run, differing only in how much and how fast."""
    free = ("budget", "concurrency", "retries", "batch", "ray", "samples", "models")
    same = all(new.get(key) == old.get(key) for key in {*new, *old} - set(free))
    return same and (new.get("samples") == old.get("samples") or _samples(new) >= _samples(old) > 0)


def _samples(study: dict[str, object]) -> int:
    samples = study.get("samples")
    return samples if isinstance(samples, int) else 0
