"""One trial, from its prompt to its status."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from longreach.calls.driver import Driver, Exchange, tally
from longreach.calls.sending import UNSENT
from longreach.calls.serving import served_by
from longreach.calls.target import OnDemand, Target
from longreach.core.calls import Reply
from longreach.core.problem import Score
from longreach.core.results import AS_ASKED, MISPLACED, Condition, Trial
from longreach.core.seeds import Draw
from longreach.core.text import characters
from longreach.core.tool_text import read_written_calls
from longreach.engine.building.length_correction import LengthCorrection
from longreach.engine.building.prompter import Prompter
from longreach.engine.scheduling.prefixes import marked
from longreach.engine.trials.judging import NO_JUDGE, JudgeGone, record_local_judge
from longreach.prompts.as_passages import Inquiry
from longreach.prompts.as_steps import ConversationInquiry
from longreach.prompts.build import Prompt, TooLittleFiller, TooShort
from longreach.prompts.layouts import parse_layout
from longreach.scoring.judging.judge import NO_MODEL, is_exam
from longreach.scoring.judging.obedience import is_rule_exam
from longreach.scoring.probabilities import TOP_TOKENS, gold_probabilities
from longreach.scoring.server_formats import as_written
from longreach.scoring.tool_use import with_tool_use
from longreach.store.run import trial_scope
from longreach.store.shared_contexts import SharedContext
from longreach.store.trials import Record
from longreach.strategies.base import Strategy
from longreach.study.setup import Setup
from longreach.tasks.base import Task, evidence_shown
from longreach.tasks.chat.base import ConversationTask

# Evidence this far from its depth is nearer to the next of the usual five. In so few characters, depth means little.
_ASTRAY, _LITTLE_FILLER = 0.15, 2_000


@dataclass(frozen=True)
class TrialContext:
    """All that the trials of one condition need."""

    setup: Setup
    strategy: Strategy
    target: Target
    prompter: Prompter
    #: The model that judges what the rules cannot decide; None where no model does.
    judge: Target | None
    #: Where lengths are estimates and the server counts only what it is paid for.
    correction: LengthCorrection | None = None

    def prompt(self, trial: Trial, scale: float = 1) -> Prompt:
        own = self.scale(trial)
        builder = self.target.calibration.builder
        condition = replace(trial.condition, length=0) if self.only_searches(trial) else trial.condition
        prompt = self.prompter.prompt(condition, trial.problem, builder, scale * own)
        return prompt if own == 1 else _recounted(prompt, round(prompt.tokens / own))

    def only_searches(self, trial: Trial) -> bool:
        """Tell whether a trial has no prompt but the one that its strategy's search makes."""
        return trial.condition.filler == AS_ASKED and not self.strategy.reads_context

    def scale(self, trial: Trial) -> float:
        """The correction of the trial's estimated length, which is the same for all that share its context."""
        if not (self.correction and trial.condition.length):
            return 1
        shared = self.shared_context(trial)
        return self.correction.scale(min(shared.members) if shared else trial.problem)

    def shared_context(self, trial: Trial) -> SharedContext | None:
        return self.prompter.shared_context(trial.condition, trial.problem)

    def inquiry(self, trial: Trial, prompt: Prompt) -> Inquiry:
        problem = self.setup.problem(trial.problem)
        return (ConversationInquiry if prompt.wording.turns else Inquiry)(
            problem.question,
            Draw(self.setup.seed, trial.problem).rng("strategy"),
            prompt,
            self.target.calibration.builder,
            self.target.client.room(prompt.wording.max_tokens),
            lambda text, finished: self.setup.task.read(*as_written(text, finished, prompt.wording.tools)[:2]),
            tuple(problem.data.get("about", ())),
            problem.data.get("bare question", ""),
        )


async def run_trial(driver: Driver, context: TrialContext, planned: Trial) -> Record:
    trial = Trial(planned.id, planned.condition, planned.problem)
    problem = context.setup.problem(trial.problem)
    if context.correction:
        context.correction.start(trial.problem)
    try:
        prompt = await _true_prompt(context, trial)
    except (TooShort, TooLittleFiller) as error:
        trial.status, trial.reason = "skipped", str(error)
        return Record(trial, problem)
    slot = context.shared_context(trial)
    if not slot and _misplaced(prompt, trial.condition):
        trial.status, trial.reason = "skipped", MISPLACED
        return Record(trial, problem)
    request = prompt.request
    trial.prompt_tokens, trial.characters, trial.positions = prompt.tokens, prompt.characters, prompt.positions
    # A reply that is sampled is not the likeliest, which is what the probabilities are read for.
    answers = () if request.temperature else context.setup.task.possible_answers(problem)
    target = replace(context.target, known={request.digest: prompt.tokens}, top_tokens=TOP_TOKENS if answers else 0)
    transcript: list[Exchange] = []
    shared = slot is not None and len(slot.members) > 1
    trial.shared_context = slot.name if slot and shared else None
    steps = marked(context.strategy.answer(context.inquiry(trial, prompt)), request, shared)
    scope = trial_scope(trial.id)
    outcome = await driver.drive(steps, scope, {"subject": target}, seed=trial.problem, transcript=transcript)
    tally(trial, [exchange for exchange in transcript if UNSENT not in exchange.reply.notes])
    trial.seconds += outcome.seconds
    if context.only_searches(trial) and transcript:
        request = transcript[0].request
        trial.prompt_tokens, trial.characters = request.tokens, len(request.system) + characters(request.prompt)
    for exchange in transcript:
        if (
            exchange.request.digest == request.digest
            and not exchange.reply.failure
            and exchange.reply.usage.prompt
            and not target.client.info.pipeline
        ):
            _recount(trial, exchange.reply.usage.prompt, target.calibration.trust == "exact")
            if context.correction and trial.condition.length:
                estimated = prompt.tokens * context.scale(trial)
                context.correction.observe(estimated, exchange.reply.usage.prompt)
    await _describe_service(driver, trial, transcript, outcome.reply, target)
    metrics = {**outcome.metrics, **gold_probabilities(outcome.reply.probabilities, problem.golds, answers)}
    if outcome.shown is not None and (retrieved := evidence_shown(problem, outcome.shown)) is not None:
        metrics["retrieved"] = float(retrieved)
    # The prompt's first segment is the head of its wording.
    record = Record(trial, problem, request, tuple(piece + 1 for piece in prompt.pieces), strategy_metrics=metrics)
    if outcome.reply.failure or (outcome.reply.reason and not outcome.reply.text and not outcome.reply.finished):
        trial.status = outcome.reply.failure or "cut_off"
        trial.reason, trial.metrics = outcome.reply.reason or trial.status, metrics
        return record
    record.response, record.finished = outcome.reply.text, outcome.reply.finished
    if request.tools_as_text:
        record.response = read_written_calls(record.response, request.tools)
    await score_record(driver, context.setup.task, record, context.judge)
    return record


async def score_record(driver: Driver, task: Task, record: Record, judge: Target | OnDemand | None) -> None:
    """Set the status and the score of a trial that has a response."""
    trial = record.trial
    assert record.problem and record.response is not None
    tools = record.request.tools if record.request else ()
    reply = as_written(record.response, record.finished, tools, record.problem.golds)
    record.answer = task.read(reply.text, reply.finished)
    trial.score, trial.metrics, trial.failure = None, {}, None
    if not reply.finished and (record.answer is None or task.needs_whole_reply(record.problem)):
        remedy = "raise --max-tokens" if record.response.strip() else "raise --thinking-tokens or lower --effort"
        trial.status, trial.reason = "cut_off", f"the output limit came before an answer; {remedy}"
        return
    transcript: list[Exchange] = []
    named = driver.models.judge or (None if judge else NO_MODEL)
    steps = task.assess(record.problem, record.answer, reply.text, named)
    try:
        scope = f"{trial_scope(trial.id)}:judge"
        score = await driver.drive(steps, scope, {"judge": judge or NO_JUDGE}, transcript=transcript)
    except JudgeGone as gone:
        score, transcript = str(gone), []
    if isinstance(score, Score) and tools:
        wants_words = isinstance(task, ConversationTask) and not task.tools
        score = with_tool_use(score, record.problem, reply, wants_words=wants_words)
    if isinstance(score, Score):
        if not 0 <= score.value <= 1:
            raise ValueError(f"{task.name} gave the score {score.value}, which is not from 0 to 1")
        if score.failure == "other" and trial.condition.filler not in (None, AS_ASKED):
            score = task.trace(record.problem, record.answer, score, record.filler)
        trial.status, trial.reason, trial.score, trial.failure = (
            "scored",
            score.reason or None,
            float(score.value),
            score.failure,
        )
        trial.metrics = {**score.metrics, **record.strategy_metrics}
        record_local_judge(driver, trial)
    else:
        trial.status, trial.reason = "unjudged", score
        for exchange in transcript:
            # A failed exam would fail again, and is paid for once.
            if not (is_exam(exchange.request) or is_rule_exam(exchange.request)):
                driver.store.calls.forget(exchange.key, exchange.request)
    if task.judged:
        driver.store.trials.save_verdict(trial, driver.models.judge or "default")


async def _describe_service(
    driver: Driver, trial: Trial, transcript: Sequence[Exchange], chosen: Reply, target: Target
) -> None:
    """Set who answered the trial, and what is known about how its prompts arrived."""
    answered = [exchange for exchange in transcript if not exchange.reply.failure]
    names = (served_by(reply.model, reply.host) for reply in (chosen, *(exchange.reply for exchange in answered)))
    trial.served_by = next(filter(None, names), None)
    trained = target.client.info.trained_window
    trial.past_trained_window = any(trained and (e.reply.usage.prompt or e.request.tokens) > trained for e in answered)
    if target.client.info.pipeline:  # It may drop what it likes of a prompt.
        return
    # An error that asked for a higher output limit stands as an empty reply, and has no counts.
    if uncounted := [e.request for e in answered if not e.reply.usage.prompt and (e.reply.text or e.reply.finished)]:
        longest = max(uncounted, key=lambda request: request.tokens)
        trial.delivery_unchecked = not await driver.delivery.arrives_whole(longest, target)


async def _true_prompt(context: TrialContext, trial: Trial) -> Prompt:
    """Without a tokenizer, a server that counts for free still lets the prompt be fitted exactly."""
    prompt, calibration, length = context.prompt(trial), context.target.calibration, trial.condition.length
    if calibration.trust == "exact" or not calibration.countable:
        return prompt
    length -= prompt.wording.max_tokens if context.setup.count == "prompt+reply" else 0
    scale = 1.0
    for tries_left in reversed(range(4)):
        real = await context.target.client.count(prompt.request)
        if real is None:
            return prompt
        fits = real <= length and (trial.condition.filler == AS_ASKED or length - max(32, length / 100) <= real)
        fixed = (
            not trial.condition.length or context.setup.count in ("filler", "content") or context.shared_context(trial)
        )
        if fits or fixed or not tries_left:
            break
        scale *= (length - max(8, length / 250)) / real
        prompt = context.prompt(trial, scale)
    assert real is not None
    return _recounted(prompt, real)


def _recounted(prompt: Prompt, tokens: int) -> Prompt:
    return replace(prompt, tokens=tokens, positions=tuple(round(p * tokens / prompt.tokens) for p in prompt.positions))


def _misplaced(prompt: Prompt, condition: Condition) -> bool:
    if prompt.kind not in ("code", "documents") or not condition.layout:
        return False
    layout = parse_layout(condition.layout)
    sizes = [0 if n in prompt.pieces else characters([segment]) for n, segment in enumerate(prompt.context)]
    if layout.kind == "scatter" or sum(sizes) < _LITTLE_FILLER:
        return False
    depths = zip(prompt.pieces, layout.depths(len(prompt.pieces), Draw(0, 0)), strict=True)
    return any(abs(sum(sizes[:piece]) / sum(sizes) - depth) > _ASTRAY for piece, depth in depths)


def _recount(trial: Trial, reported: int, exact: bool) -> None:
    if not exact and trial.prompt_tokens:
        trial.positions = tuple(round(position * reported / trial.prompt_tokens) for position in trial.positions)
    trial.prompt_tokens = reported
