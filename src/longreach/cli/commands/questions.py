"""`longreach questions`."""

from pathlib import Path

from longreach.cli.options import ModelOptions
from longreach.cli.terminal import complain, quoted, safe, tell
from longreach.core.warnings import warn


def questions(
    docs: str,
    /,
    *,
    options: ModelOptions | None = None,
    out: Path = Path("questions.jsonl"),
    samples: int | None = None,
    judge: str | None = None,
    questions: str | None = None,
    columns: list[str] | None = None,
    pairs: bool = False,
    dry_run: bool = False,
) -> int:
    """Have a model write questions about documents, and check them. The same command again does only what is missing.

    Parameters
    ----------
    docs
        Your documents: a folder, an archive or a file.
    out
        The question set, as JSONL or CSV (questions.jsonl by default).
    samples
        Questions to keep (30 by default).
    judge
        A model that compares the checks' replies with the answer. Without one, rules alone decide.
    questions
        Check this question set instead of writing one.
    columns
        That set's own name for a field, as in document=doc_name.
    pairs
        Write questions that need two documents, for doc-multi.
    dry_run
        Print the calls, tokens and cost, with no paid call.
    """
    from longreach.cli.estimate import print_estimate
    from longreach.cli.progress import Display
    from longreach.study.user_values import load_named_code
    from longreach.workflows.blocking import block_on
    from longreach.workflows.questions.for_a_file import estimate_set, make_set, plan_set
    from longreach.workflows.questions.job import REJECTED

    keys = (options or ModelOptions()).changes()
    keys |= {"questions": questions, "samples": samples, "judge": judge, "columns": columns}
    load_named_code(keys)
    with Display() as display:
        plan = plan_set(docs, keys, out, display, pairs=pairs)
        if dry_run:
            print_estimate(block_on(estimate_set(plan, out, display), calls_functions=False), [])
            return 0
        tally = block_on(make_set(plan, out, display), calls_functions=plan.calls_functions)
    print("\n".join(tally.lines()))
    if tally.rejected:
        print(safe(f"Rejected, with reasons: {plan.folder / REJECTED}"))
    if tally.kept:
        print(safe(f"Question set: {out}"))
        tell(f"To verify it: longreach review {quoted(out)} --docs {quoted(docs)}")
    if tally.stopped:
        complain(str(tally.stopped))
        tell("To go on, give the same command again.")
        return 3
    if tally.kept < tally.wanted and not questions:
        with Display():
            warn(f"{tally.wanted:,} were wanted. A stronger writer, or more documents, would give more.")
    return 0 if tally.kept else 1
