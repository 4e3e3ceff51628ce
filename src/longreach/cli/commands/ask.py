"""`longreach ask`."""

from typing import TYPE_CHECKING

from longreach.cli.options import ModelOptions

if TYPE_CHECKING:
    from longreach.workflows.ask import Answer


def ask(
    docs: str,
    question: str,
    /,
    *,
    options: ModelOptions | None = None,
    strategy: str = "direct",
    retriever: str | None = None,
    embedder: str | None = None,
    json: bool = False,
) -> None:
    """Answer a question about documents, with the very code that `run` measures.

    Parameters
    ----------
    docs
        A folder, an archive or a file.
    question
        In quotation marks.
    strategy
        direct, medoid:3 and so on; see `longreach list strategies`.
    retriever
        Your own function for the strategy retrieve, as in app.py:search.
    embedder
        A hub model or an embeddings endpoint (all-MiniLM-L6-v2 by default).
    json
        Print the answer, the votes, the confidence and the usage as JSON.
    """
    from dataclasses import asdict
    from json import dumps

    from longreach.cli.progress import Display
    from longreach.cli.terminal import safe, tell
    from longreach.workflows.ask import answer_question
    from longreach.workflows.blocking import block_on

    keys = {**(options or ModelOptions()).changes(), "embedder": embedder, "retriever": retriever}
    with Display() as display:
        answer = block_on(answer_question(docs, question, strategy, keys, display))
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
    usage = answer.usage
    cost = "price unknown" if usage.cost is None else f"${usage.cost:.4f}"
    lines.append(
        f"Usage: {usage.calls} {'call' if usage.calls == 1 else 'calls'}, {usage.input_tokens:,} tokens in, "
        f"{usage.output_tokens:,} out, {cost}, {usage.seconds:.1f} s."
    )
    return lines
