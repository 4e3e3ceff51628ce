"""One question about some documents, through the strategies and the engine that a run measures."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from longreach.calls.calibration import calibrate
from longreach.calls.driver import Driver, Exchange
from longreach.calls.target import Target
from longreach.core.calls import Reply
from longreach.core.errors import InputError, LongreachError, RunStopped, unknown
from longreach.core.inputs import Inputs
from longreach.core.listener import Listener
from longreach.core.problem import Problem
from longreach.core.results import Condition, Trial
from longreach.core.seeds import Draw
from longreach.core.text import Text
from longreach.core.warnings import warn
from longreach.engine.trials.running import tally
from longreach.functions.lent_thread import serve_async
from longreach.prompts.as_passages import Inquiry
from longreach.prompts.build import Prompt
from longreach.prompts.wording import Wording, make_wording
from longreach.sources.documents import PART_SIZE, load_documents
from longreach.sources.documents.splitting import split_text
from longreach.sources.in_memory import documents_path, is_path
from longreach.sources.secrets.gate import Gate, replaced
from longreach.store.run import Store
from longreach.strategies.base import Outcome, strategies
from longreach.strategies.naming import make_strategy
from longreach.strategies.own_retriever import OwnRetriever
from longreach.strategies.retrieve import Retrieve
from longreach.study.definition import Study
from longreach.study.plan import Plan, resolve
from longreach.study.setup import frame_for
from longreach.study.user_values import load_named_code
from longreach.tasks.documents.qa import DocQA
from longreach.tokens.cuts import make_source
from longreach.workflows.blocking import block_on

#: A folder, an archive or a file; or a list of texts, in which a `Path` stands for what it holds.
Documents: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

# Its prompt and its reader are used, so that what was measured is what runs.
_TASK = DocQA(part_size=PART_SIZE)
_OPTIONS = (
    *("models", "base_url", "tokenizer", "context_window", "embedder", "seed", "concurrency", "retries", "budget"),
    *("system", "template", "max_tokens", "temperature", "effort", "thinking_tokens", "timeout", "retriever"),
    "keep_secrets",
)
# No server is known to cut a prompt this short, so it is not worth the calls that learn how it counts.
_SAFE_TOKENS = 1_000


class _Given(NamedTuple):
    text: str
    #: Empty for a text that came from no file.
    heading: str = ""


@dataclass(frozen=True)
class AnswerUsage:
    """What the strategy's calls took."""

    calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    #: US dollars; None where the price is unknown.
    cost: float | None
    #: Calls that go out together count as their slowest.
    seconds: float


@dataclass(frozen=True)
class Answer:
    answer: str
    #: The replies that were voted on; empty where the strategy holds no vote.
    votes: tuple[str, ...]
    #: Votes that failed, were truncated or were cut off, and so were left out.
    failed_votes: int
    #: The share of the votes that agree with the answer; None without a vote.
    confidence: float | None
    usage: AnswerUsage

    def __str__(self) -> str:
        return self.answer


def ask(
    documents: Documents, question: str, *, model: str | Callable[..., Any], strategy: str = "direct", **options: Any
) -> Answer:
    """Answer a question from documents: a path, or a list of texts.

    `options` are study keys, such as `context_window`, `embedder`, `temperature` or `budget`. Documents
    that do not fit raise `InputError`; a call that fails, or that the server truncates, raises `RunStopped`.
    """
    return block_on(ask_async(documents, question, model=model, strategy=strategy, **options))


async def ask_async(
    documents: Documents, question: str, *, model: str | Callable[..., Any], strategy: str = "direct", **options: Any
) -> Answer:
    """`ask`, to be awaited."""
    return await serve_async(answer_question(documents, question, strategy, {"model": model, **options}, Listener()))


async def answer_question(
    documents: Documents, question: str, strategy_name: str, options: dict[str, Any], listener: Listener
) -> Answer:
    strategy, plan = make_strategy(strategy_name), _plan(options, listener)
    study, gate = plan.study, plan.materials.gate()
    if isinstance(strategy, Retrieve):
        strategy.bind(OwnRetriever(study.retriever, study.timeout, gate) if study.retriever else None, None)
    elif study.retriever:
        raise InputError("--retriever serves the strategy retrieve; add it, as in --strategy retrieve:8.")
    if not question.strip():
        raise InputError("The question is empty; give one.")
    question, texts = await asyncio.to_thread(_read, question, documents, plan, gate)
    problem, part = Problem(question, (), ""), plan.tasks[0].part
    wording = make_wording(frame_for(_TASK, part), problem, temperature=study.temperature or 0.0)
    prompt = Prompt(wording, _context(texts), (), "documents" if len(texts) > 1 else "prose", 0, ())
    transcript: list[Exchange] = []
    with Store.scratch() as store:
        async with Driver(plan.models, store, listener) as driver:
            if strategy.embeds:
                await driver.embeddings.load()
            target = await driver.open(plan.models.subjects[0])
            if target.tokens(prompt.request) > _SAFE_TOKENS:
                target = await _calibrated(driver, target, wording, texts)
            room = target.client.room(wording.max_tokens)
            rng = Draw(study.seed, 0).rng("strategy")
            inquiry = Inquiry(problem.question, rng, prompt, target.calibration.builder, room, _TASK.read)
            outcome = await driver.drive(strategy.answer(inquiry), "ask", {"subject": target}, transcript=transcript)
    return _answer(outcome, transcript)


def _plan(options: dict[str, Any], listener: Listener) -> Plan:
    for key in options.keys() - {"model", *_OPTIONS}:
        raise unknown("option of ask", key, _OPTIONS)
    load_named_code(options)
    plan = resolve(Study(task=_TASK.name, **options), listener=listener, purpose="calls")
    if len(plan.models.subjects) != 1:
        raise InputError("ask takes one model; give --model once, as in --model openai/gpt-6-luna.")
    return plan


def _read(question: str, documents: Documents, plan: Plan, gate: Gate) -> tuple[str, list[str]]:
    """Return the question and the documents' texts, masked. A file's text is headed as in the document tasks.

    Only exact copies are dropped: two versions of a document may differ in the very fact asked for.
    """
    if isinstance(documents, str) and ("\n" in documents or len(documents) > 1000):
        raise InputError("A string is taken for a path. Put texts in a list, as in ask([text], question, ...).")
    if not is_path(documents) and not isinstance(documents, Iterator):  # A table, or texts with names.
        plain = isinstance(documents, list | tuple | set) and all(map(is_path, documents))
        documents = documents if plain else documents_path(documents)
    one_path = isinstance(documents, str | os.PathLike)
    withheld = [Inputs(plan.study.masked_in_prompts())]
    found = [_Given(_storable(question))]
    for item in [documents] if isinstance(documents, str | os.PathLike) else documents:
        if isinstance(item, str) and not one_path:
            found.append(_Given(_storable(item)))
        elif isinstance(item, str | os.PathLike):
            collection = load_documents(os.fspath(item), plan.materials.progress, keep_secrets=gate.keep_secrets)
            withheld.append(collection.withheld())
            gate.learn_from(collection.gate)
            found += [_Given(d.text, _TASK.heading(_TASK.source_of(d))) for d in collection.documents]
        else:
            raise InputError(f"A document is a text or a Path, not {type(item).__name__}.")

    def masked(given: _Given) -> _Given:
        return given._replace(text=replaced(given.text, gate.secrets_in(given.text, scanned=bool(given.heading))))

    asked, *found = gate.twice(lambda whole: list(map(masked, whole)), found)
    for line in Inputs.joined([*withheld, Inputs(gate.sentences("the question and the texts"))]).lines():
        warn(line)
    headings: dict[str, str] = {}
    for text, heading in found:
        for part in [text] if heading else split_text(text, PART_SIZE):
            headings.setdefault(part.strip(), heading)
    if not (texts := [heading + text for text, heading in headings.items() if text]):
        raise InputError("The documents hold no text; give at least one that does.")
    return asked.text, texts


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _context(texts: Sequence[str]) -> Text:
    """A lone document is running text, so that a strategy has its passages to work with."""
    if len(texts) == 1:
        return (make_source(texts[0]).whole()._replace(end=len(texts[0])),)
    return tuple(segment for text in texts for segment in (text, "\n\n"))[:-1]


async def _calibrated(driver: Driver, target: Target, wording: Wording, texts: Sequence[str]) -> Target:
    """Without the server's own way of counting, a prompt that it cut could not be told from a whole one."""
    whole = "\n\n".join(texts)
    size = 1500 if whole.isascii() or len(whole.encode()) < 1.5 * len(whole) else 400
    samples = [whole[start : start + size].strip() for start in range(0, len(whole), max(size, len(whole) // 3 + 1))]
    calibration = await calibrate(
        driver, target, wording, (wording.head + wording.tail)[:1500], list(filter(None, samples))
    )
    return Target(target.client, calibration)


def _text(reply: Reply) -> str | None:
    """All of a finished reply; of one that the output limit ended, only an answer that was complete."""
    if reply.failure:
        return None
    return reply.text.strip() if reply.finished else _TASK.read(reply.text, False)


def _answer(outcome: Outcome, transcript: Sequence[Exchange]) -> Answer:
    if (answer := _text(outcome.reply)) is None:
        raise _no_answer(outcome.reply)
    trial = Trial(0, Condition("", ""), 0)
    tally(trial, transcript)
    return Answer(
        answer=answer,
        votes=tuple(text for text in map(_text, outcome.votes) if text is not None),
        failed_votes=int(outcome.metrics.get("failed_votes", 0)),
        confidence=outcome.metrics.get("confidence"),
        usage=AnswerUsage(
            trial.calls, trial.input_tokens, trial.output_tokens, trial.cached_tokens, trial.cost, trial.seconds
        ),
    )


def _no_answer(reply: Reply) -> LongreachError:
    if reply.failure == "overflow":
        able = ", ".join(name for name, kind in strategies.all().items() if kind.beyond_window)
        return InputError(
            f"The text does not fit the model. Strategies for more than a window: {able}. Cause: {reply.reason}"
        )
    if reply.failure:
        return RunStopped(f"No answer ({reply.failure}): {reply.reason}")
    return RunStopped("No answer (cut_off): the output limit ended the reply. Raise --max-tokens.")
