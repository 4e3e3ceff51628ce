"""`longreach decide`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from longreach.cli.options import ModelOptions, read_settings


def decide(
    docs: str | None = None,
    /,
    *,
    options: ModelOptions | None = None,
    questions: str | None = None,
    columns: list[str] | None = None,
    judge: str | None = None,
    strategy: list[str] | None = None,
    lengths: list[str] | None = None,
    absolute: float | None = None,
    samples: int | None = None,
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    retriever: str | None = None,
    embedder: str | None = None,
    prefill: bool | None = None,
    out: Path | None = None,
    reuse: bool = False,
    dry_run: bool = False,
    yes: bool = False,
) -> int:
    """Name the cheapest model and strategy that is not shown to be worse than the best, on your own questions.

    Each is measured as `longreach ask --from` will run it. Those that can no longer be chosen are dropped early.

    Parameters
    ----------
    docs
        Your documents, or a question set whose rows carry their own text.
    questions
        A question set for the documents. Without one, a model writes it.
    columns
        The question set's own column names, as in document=doc_name.
    judge
        The model that judges what the rules cannot (by default, the model under test); or exact, contains or f1.
    strategy
        Repeat it for several. By default: direct, retrieve:4, retrieve:16, rerank:4 and self-route:4.
    lengths
        Limits on the prompt to try, as in 8k,32k. By default the limit is each model's window.
    absolute
        Name the cheapest that reaches this score, such as 0.9.
    samples
        The most questions that one option gets (400 by default).
    settings
        A setting of doc-qa, as in evidence=document.
    retriever
        Your own function for the strategies that retrieve, as in app.py:search.
    embedder
        A hub model or an embeddings endpoint (all-MiniLM-L6-v2 by default).
    prefill
        Give the model the opening words of its reply, which small models need.
    out
        The run's folder (by default, one under runs/).
    reuse
        Add trials to the replies that an earlier command stored in the run's folder.
    dry_run
        Print the most that it could take, with no paid call.
    yes
        Do not ask first where it may cost more than $5.
    """
    from longreach.cli.estimate import print_estimate
    from longreach.cli.progress import Display
    from longreach.cli.searching import budget_sentence, is_agreed
    from longreach.cli.spending import finish_with_spending
    from longreach.cli.terminal import safe
    from longreach.workflows.api.deciding import plan_decision
    from longreach.workflows.run import carry_out, estimate_plan

    given: dict[str, object] = {"docs": docs, "questions": questions, "columns": columns, "judge": judge}
    given |= {"strategy": strategy, "lengths": lengths, "samples": samples, "retriever": retriever}
    given |= {"embedder": embedder, "prefill": prefill, "settings": read_settings(settings or ())}
    changes = {key: value for key, value in given.items() if value is not None}
    with Display() as display:
        plan = plan_decision((options or ModelOptions()).changes() | changes, absolute, out, display)
        if dry_run:
            print_estimate(*estimate_plan(plan, display))
            print(safe(f"That is with no option dropped. {budget_sentence(plan.models)[0]}"))
            return 0
        if not yes and not is_agreed(plan):
            return 3
        ending = carry_out(plan, display, reuse=reuse)
    return finish_with_spending(ending)
