"""`ask`: from a question and its documents to the answer."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from longreach.calls.calibration import calibrate
from longreach.calls.driver import Driver, Exchange, tally
from longreach.calls.target import Target
from longreach.core.calls import Reply
from longreach.core.errors import InputError, LongreachError, RunStopped, unknown
from longreach.core.inputs import Inputs
from longreach.core.lengths import format_tokens, parse_tokens
from longreach.core.listener import Listener
from longreach.core.problem import Problem
from longreach.core.results import Condition, Trial
from longreach.core.seeds import Draw
from longreach.core.warnings import warn
from longreach.functions.lent_thread import serve_async
from longreach.functions.naming import shown
from longreach.prompts.as_asked import AsAsked, Selection
from longreach.prompts.as_passages import Inquiry
from longreach.prompts.corpus import Chunk, Corpus
from longreach.prompts.wording import Wording, make_wording
from longreach.sources.documents import PART_SIZE
from longreach.sources.paths import find_path
from longreach.sources.secrets.gate import Gate
from longreach.store.run import Store
from longreach.strategies.base import Outcome, Strategy, strategies
from longreach.strategies.naming import make_strategy
from longreach.strategies.own_retriever import OwnRetriever
from longreach.strategies.retrieve import Retrieve
from longreach.study.definition import Study
from longreach.study.plan import Plan, resolve
from longreach.study.setup import frame_for
from longreach.study.user_values import load_named_code, model_names
from longreach.tasks.documents.outputs import LONG_FORMS
from longreach.tasks.documents.qa import DocQA
from longreach.tasks.documents.question_cues import speaks_of_its_document
from longreach.workflows.ask.answers import Answer, AnswerUsage, sources_of, unread_sentence
from longreach.workflows.ask.documents import AskedDocuments, Documents, read_documents
from longreach.workflows.ask.measured import AsMeasured, as_measured
from longreach.workflows.ask.server_memory import ServerMemory
from longreach.workflows.blocking import block_on

# Its prompt and its reader are used, so that what was measured is what runs.
_TASK = DocQA(part_size=PART_SIZE)
_OPTIONS = (
    *("models", "base_url", "tokenizer", "context_window", "embedder", "seed", "concurrency", "retries", "budget"),
    *("system", "template", "max_tokens", "temperature", "effort", "thinking_tokens", "timeout", "retriever"),
    "keep_secrets",
)
# No server is known to cut a prompt this short, so it is not worth the calls that learn how it counts.
_SAFE_TOKENS = 1_000


class Query(NamedTuple):
    """What `ask` was given beside the study keys."""

    #: None for those of the run.
    documents: Documents | None
    question: str
    strategy: str | None = None
    run: Path | None = None
    #: The documents that the question is about, by name.
    about: Sequence[str] = ()
    max_length: int | str | None = None


def ask(
    documents: Documents | None,
    question: str | None = None,
    *,
    model: str | Callable[..., Any] | None = None,
    strategy: str | None = None,
    run: str | os.PathLike[str] | None = None,
    document: str | Sequence[str] = (),
    max_length: int | str | None = None,
    **options: Any,
) -> Answer:
    """Answer a question from documents: a path, or a list of texts.

    With a `run`, the model, the prompt, the strategy and the limit are those that it measured, and so are the documents
    if only the question is given. `document` names the one that the question is about. `options` are study keys, such
    as `context_window`, `temperature` or `budget`. Documents that do not fit raise `InputError`; a call that fails, or
    that the server truncates, raises `RunStopped`.
    """
    keys = {"model": model, "strategy": strategy, "run": run, "document": document, "max_length": max_length}
    return block_on(ask_async(documents, question, **keys, **options))  # type: ignore[arg-type]


async def ask_async(
    documents: Documents | None,
    question: str | None = None,
    *,
    model: str | Callable[..., Any] | None = None,
    strategy: str | None = None,
    run: str | os.PathLike[str] | None = None,
    document: str | Sequence[str] = (),
    max_length: int | str | None = None,
    **options: Any,
) -> Answer:
    """`ask`, to be awaited."""
    about = [document] if isinstance(document, str) else document
    query = query_of(documents, question, strategy, None if run is None else Path(run), about, max_length)
    return await serve_async(answer_question(query, options | ({"model": model} if model else {}), Listener()))


def query_of(documents: Documents | None, question: str | None, *rest: Any) -> Query:
    """A lone argument is the question, since a run knows its documents."""
    query = (
        Query(None, documents, *rest)
        if question is None and isinstance(documents, str)
        else Query(documents, question or "", *rest)
    )
    if query.documents is None and (not query.run or find_path(query.question)):
        raise InputError(
            'Give the documents and the question, as in: ask ./contracts "Who signed?"; or give --from RUN.'
        )
    if not query.question.strip():
        raise InputError("The question is empty; give one.")
    return query


async def answer_question(query: Query, options: dict[str, Any], listener: Listener) -> Answer:
    for key in options.keys() - {"model", *_OPTIONS}:
        raise unknown("option of ask", key, _OPTIONS)
    load_named_code(options)  # Only what the user names is loaded, and never what a run does.
    measured = _measured(query, options)
    strategy, plan = make_strategy(measured.strategy), _plan({**measured.options, **options}, listener)
    study, gate = plan.study, plan.materials.gate()
    if study.retriever and not isinstance(strategy, Retrieve):
        raise InputError("--retriever serves the strategy retrieve; add it, as in --strategy retrieve:8.")
    retriever = OwnRetriever(study.retriever, study.timeout, gate) if study.retriever else None
    question, found = await asyncio.to_thread(_read, query, measured, plan, gate)
    about = _documents_meant(query, measured, found, question)
    if isinstance(strategy, Retrieve):
        strategy.bind(retriever, found.corpus)
    question, wanted = measured.put(question)
    instruction = measured.asking.instruction(wanted)
    opening = f"{measured.asking.language.documents['answer']}:"
    problem = Problem(
        measured.asking.about(question, about), (), "", opening=opening, data={"instruction": instruction}
    )
    wording = make_wording(frame_for(_TASK, plan.tasks[0].part), problem, measured.prefill, study.temperature or 0.0)
    context, transcript = AsAsked((), found.corpus.only(about), question), list[Exchange]()
    with Store.scratch() as store:
        async with Driver(plan.models, store, listener) as driver:
            await driver.load_for(strategy)
            target, memory = await _open(driver, wording, context.corpus)
            room = target.client.room(wording.max_tokens)
            room = min(filter(None, [room, measured.limit]), default=room)
            selection = _selection(context, strategy, target, wording, room if measured.limit else None)
            rng, builder = Draw(study.seed, 0).rng("strategy"), target.calibration.builder
            inquiry = Inquiry(problem.question, rng, selection.prompt, builder, room, _TASK.read, about, question)
            outcome = await driver.drive(strategy.answer(inquiry), "ask", {"subject": target}, transcript=transcript)
            if wanted.form in LONG_FORMS and not outcome.reply.finished:
                raise _no_answer(outcome.reply)
            answer = _answer(outcome, transcript)
            memory.keep(None)
    chunks, why = _shown(outcome, selection, context.corpus, measured, query)
    return replace(
        answer,
        sources=sources_of(answer.answer, context.corpus, chunks, found.pages),
        left_out=(
            *unread_sentence(context.corpus, chunks, why),
            *(f"Left out {n}: {r}." for n, r in found.withheld.left_out),
        ),
        model=target.label,
        strategy=measured.strategy,
        limit=measured.limit,
    )


def _measured(query: Query, options: dict[str, Any]) -> AsMeasured:
    """Choose the way to ask. With a run, a model among `options` is one of the run's."""
    measured = AsMeasured(strategy=query.strategy or AsMeasured.strategy)
    if query.run:
        named = model_names(options["model"]) if options.get("model") else [""]
        measured = as_measured(query.run, shown(named[0]) or None, query.strategy)
        for warning in measured.warnings:
            warn(warning)
    if query.max_length is not None:
        measured = replace(measured, limit=parse_tokens(query.max_length, "--max-length") or None)
    return measured


def _plan(options: dict[str, Any], listener: Listener) -> Plan:
    plan = resolve(Study(task=_TASK.name, **options), listener=listener, purpose="calls")
    if len(plan.models.subjects) != 1:
        raise InputError("ask takes one model; give --model once, as in --model openai/gpt-6-luna, or --from RUN.")
    return plan


def _read(query: Query, measured: AsMeasured, plan: Plan, gate: Gate) -> tuple[str, AskedDocuments]:
    if (documents := measured.docs if query.documents is None else query.documents) is None:
        raise InputError(f"{query.run} was not run on documents; give yours before the question.")
    question, found = read_documents(
        documents, query.question, plan.materials, gate, plan.models.embedder, measured.columns
    )
    masked = (*plan.study.masked_in_prompts(), *gate.sentences("the question and the texts"))
    for line in Inputs.joined([found.withheld, Inputs(masked)]).lines():
        warn(line)
    return question, found


def _documents_meant(query: Query, measured: AsMeasured, found: AskedDocuments, question: str) -> tuple[str, ...]:
    """Name the documents that the user names, or a lone file where the run's prompts named theirs."""
    if query.about:
        return found.names(query.about)
    corpus = found.corpus
    if len(corpus.named) == 1:
        return tuple(corpus.named) if measured.has_whole and corpus.headings[0] else ()
    if speaks_of_its_document(measured.put(question)[0], measured.asking.language) and any(corpus.headings):
        remark = f"The question speaks of one document, and there are {len(corpus.named):,}; name it with --document."
        if measured.has_whole:
            raise InputError(remark)
        warn(remark)
    return ()


async def _open(driver: Driver, wording: Wording, corpus: Corpus) -> tuple[Target, ServerMemory]:
    """Without the server's own way of counting, a prompt that it cut could not be told from a whole one."""
    target, count = await driver.open(driver.models.subjects[0]), len(corpus.texts)
    sample = "\n\n".join(corpus.texts[number][:6_000] for number in range(0, count, count // 12 + 1))
    is_dense = len(sample.encode()) >= 1.5 * len(sample)
    memory = ServerMemory(target, (wording.system, bool(wording.prefill), wording.context_in_system, is_dense))
    if known := memory.recall():
        return known, memory
    if target.tokens(wording.request((sample,))) * sum(corpus.sizes) <= _SAFE_TOKENS * min(
        len(sample), sum(corpus.sizes)
    ):
        return target, memory
    size = 400 if is_dense else 1500
    samples = [sample[at : at + size].strip() for at in range(0, len(sample), max(size, len(sample) // 3 + 1))]
    calibration = await calibrate(
        driver, target, wording, (wording.head + wording.tail)[:1500], list(filter(None, samples))
    )
    memory.keep(calibration)
    return Target(target.client, calibration), memory


def _selection(context: AsAsked, strategy: Strategy, target: Target, wording: Wording, limit: int | None) -> Selection:
    builder = target.calibration.builder
    if not strategy.reads_context:
        return Selection(context.alone(builder, wording), None)
    # A strategy for more than a window is given everything, and keeps each of its calls to the limit.
    return context.within(builder, wording, None if strategy.beyond_window else limit)


def _shown(
    outcome: Outcome, selection: Selection, corpus: Corpus, measured: AsMeasured, query: Query
) -> tuple[Sequence[Chunk] | None, str]:
    """Return the chunks that the model was shown, or None for all, and why it was shown no more."""
    if outcome.chunks is not None:
        return outcome.chunks, f"{measured.strategy} sends only the passages that best match the question"
    source = "--max-length" if query.max_length is not None else query.run
    limit = f"the limit of {format_tokens(measured.limit)} tokens from {source}" if measured.limit else "the window"
    chunks = selection.chunks
    if outcome.shown is not None and sum(map(len, outcome.shown)) < 0.99 * sum(corpus.sizes):
        chunks = list(map(corpus.locate, outcome.shown))
    return chunks, f"the passages that best match the question were sent, to keep to {limit}"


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
    tokens = trial.input_tokens, trial.output_tokens, trial.cached_tokens
    return Answer(
        answer=answer,
        votes=tuple(text for text in map(_text, outcome.votes) if text is not None),
        failed_votes=int(outcome.metrics.get("failed_votes", 0)),
        confidence=outcome.metrics.get("confidence"),
        usage=AnswerUsage(trial.calls, *tokens, trial.cost, trial.seconds + outcome.seconds),
    )


def _no_answer(reply: Reply) -> LongreachError:
    if reply.failure == "overflow":
        able = ", ".join(name for name, kind in strategies.all().items() if kind.beyond_window)
        return InputError(
            f"The text does not fit the model. Give --max-length, or a strategy for more than a window: {able}. "
            f"Cause: {reply.reason}"
        )
    if reply.failure:
        return RunStopped(f"No answer ({reply.failure}): {reply.reason}")
    return RunStopped("No answer (cut_off): the output limit ended the reply. Raise --max-tokens.")
