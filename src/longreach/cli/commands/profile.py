"""`longreach profile`."""

from functools import partial

from longreach.cli.options import ModelOptions
from longreach.cli.searching import SearchOptions, search


def profile(
    docs: str | None = None,
    /,
    *,
    options: ModelOptions | None = None,
    logs: str | None = None,
    rules: str | None = None,
    questions: str | None = None,
    columns: str | None = None,
    judge: str | None = None,
    filler: str | None = None,
    strategy: list[str] | None = None,
    retriever: str | None = None,
    embedder: str | None = None,
    prefill: bool | None = None,
    searching: SearchOptions | None = None,
) -> int:
    """Find each model's reach, the cause of its failures and a remedy.

    The default budget is 80 times a model's window, from 1M to 20M prompt tokens, and at most $25 a model.

    Parameters
    ----------
    docs
        Your documents. The profile is then about them, and generated tasks only explain its failures.
    logs
        Logs of your agent or chat, or `generated`. The profile then says when to compact, and what compacting loses.
    rules
        With --logs, your own rules to test, one a line.
    questions
        A question set for the documents. Without one, a model writes it.
    columns
        The question set's own column names, as in document=doc_name,quote=evidence.text.
    judge
        For answers about the documents: a model, or exact, contains or f1.
    filler
        For the generated tasks: a name, a file or a folder (by default, your documents).
    strategy
        A remedy to try, in place of the usual ones. Repeat it for several, cheapest first. With --logs, it may be
        your own compactor, as in app.py:compact.
    retriever
        Your own function for the remedy retrieve, as in app.py:search.
    embedder
        A hub model or an embeddings endpoint (all-MiniLM-L6-v2 by default).
    prefill
        Give the model the opening words of its reply, which small models need.
    """
    from longreach.study.user_values import load_named_code
    from longreach.workflows.api.planning import plan_profile

    given: dict[str, object] = {"docs": docs, "questions": questions, "judge": judge, "filler": filler}
    given |= {"columns": columns, "strategy": strategy, "embedder": embedder, "prefill": prefill}
    given |= {"logs": logs, "rules": rules, "retriever": retriever}
    changes = {key: value for key, value in given.items() if value is not None}
    load_named_code(changes)
    searching = searching or SearchOptions()
    return search(partial(plan_profile, (options or ModelOptions()).changes() | changes | searching.flags), searching)
