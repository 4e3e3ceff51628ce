"""`longreach ask`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from longreach.cli.options import ModelOptions

if TYPE_CHECKING:
    from longreach.workflows.ask.answers import Answer, AnswerSource

_SOURCES_NAMED = 5


def ask(
    docs: str,
    question: str | None = None,
    /,
    *,
    run: Annotated[Path | None, Parameter(name="--from")] = None,
    options: ModelOptions | None = None,
    strategy: str | None = None,
    document: list[str] | None = None,
    max_length: str | None = None,
    retriever: str | None = None,
    embedder: str | None = None,
    json: bool = False,
) -> None:
    """Answer a question about documents, with the very code that `run` measures.

    Parameters
    ----------
    docs
        A folder, an archive or a file. With --from it may be left out, for the run's own.
    question
        In quotation marks.
    run
        A run's folder. Its model, prompt and strategy are used, and its limit is kept to.
    strategy
        direct (the default), medoid:3 and so on; see `longreach list strategies`.
    document
        The one among the documents that the question is about. Repeat it for several.
    max_length
        The most tokens of a prompt. Of longer documents, the passages that best match the question are sent.
    retriever
        Your own function for the strategy retrieve, as in app.py:search.
    embedder
        A hub model or an embeddings endpoint (all-MiniLM-L6-v2 by default).
    json
        Print the answer, its sources, the votes, the confidence and the usage as JSON.
    """
    from dataclasses import asdict
    from json import dumps

    from longreach.cli.progress import Display
    from longreach.cli.terminal import safe, tell
    from longreach.workflows.ask.answering import answer_question, query_of
    from longreach.workflows.blocking import block_on

    query = query_of(docs, question, strategy, run, document or (), max_length)
    given = {"embedder": embedder, "retriever": retriever}
    keys = (options or ModelOptions()).changes() | {key: value for key, value in given.items() if value}
    with Display() as display:
        answer = block_on(answer_question(query, keys, display))
    if json:
        print(dumps({"format": 1, **asdict(answer)}))
        return
    print(safe(answer.answer), flush=True)
    for line in _details(answer):
        tell(line)


def _details(answer: "Answer") -> list[str]:
    # Not `textwrap.shorten`, which would drop all of a reply in a script without spaces.
    votes = [" ".join(vote.split()) for vote in answer.votes]
    lines = [f"Vote {number}: {vote[:100]}{'…' if len(vote) > 100 else ''}" for number, vote in enumerate(votes, 1)]
    if answer.confidence is not None:
        failed = f"; {answer.failed_votes} more failed" if answer.failed_votes else ""
        lines.append(f"Confidence: {answer.confidence:.0%} of {len(answer.votes)} votes agree{failed}.")
    more = len(answer.sources) - _SOURCES_NAMED
    sources = [*map(_source, answer.sources[:_SOURCES_NAMED]), *([f"and {more:,} more"] if more > 0 else [])]
    lines.append(f"Sources: {'; '.join(sources) or 'none'}.")
    # The files that were not read have had their warnings.
    unread = [line for line in answer.left_out if not line.startswith("Left out ")]
    lines += unread or [
        "The model was shown all of the text that could be read." if answer.left_out else "Nothing was left out."
    ]
    usage = answer.usage
    cost = "price unknown" if usage.cost is None else f"${usage.cost:.4f}"
    lines.append(
        f"Usage: {usage.calls} {'call' if usage.calls == 1 else 'calls'}, {usage.input_tokens:,} tokens in, "
        f"{usage.output_tokens:,} out, {cost}, {usage.seconds:.1f} s ({answer.model}, {answer.strategy})."
    )
    return lines


def _source(source: "AnswerSource") -> str:
    pages = ", ".join(map(str, source.pages[:_SOURCES_NAMED])) + (", …" if source.pages[_SOURCES_NAMED:] else "")
    remarks = [
        pages and f"{'pages' if source.pages[1:] else 'page'} {pages}",
        "has the answer's words" if source.has_answer else "",
    ]
    return f"{source.document} ({', '.join(filter(None, remarks))})" if any(remarks) else source.document
