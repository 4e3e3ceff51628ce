"""Making a question set from Python."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from longreach.calls.budget import BudgetReached
from longreach.core.errors import InputError, require
from longreach.core.warnings import warn
from longreach.sources.questions.sets import read_questions
from longreach.study.user_values import load_named_code
from longreach.workflows.api.arguments import PathLike, path_of
from longreach.workflows.api.progress import listening
from longreach.workflows.blocking import block_on
from longreach.workflows.questions.for_a_file import make_set, plan_set

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class QuestionFile:
    """A file of questions. It can be given as `questions`, and iterating over it gives one dict for each question."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for question in read_questions(self.path):
            lists = {"answer": question.answers, "document": question.documents, "quote": question.quotes}
            yield {"question": question.text} | {k: v[0] if len(v) == 1 else list(v) for k, v in lists.items()}

    def __len__(self) -> int:
        return len(read_questions(self.path))

    def to_pandas(self) -> "pandas.DataFrame":
        return require("pandas", "pandas").DataFrame(list(self))


def questions(docs: Any, *, out: PathLike = "questions.jsonl", pairs: bool = False, **keys: Any) -> QuestionFile:
    """Have a model write and check questions about documents, as `longreach questions` does.

    `keys` are study keys, such as `model`, `samples`, `judge` and `budget`.
    """
    load_named_code(keys)
    file = path_of(out) or Path("questions.jsonl")
    with listening() as listener:
        plan = plan_set(docs, keys, file, listener, pairs=pairs)
        tally = block_on(make_set(plan, file, listener), calls_functions=plan.calls_functions)
        listener.say("\n".join(tally.lines()))
        if tally.stopped and not (tally.kept and isinstance(tally.stopped, BudgetReached)):
            raise tally.stopped
        if not tally.kept:
            raise InputError(f"No question passed the checks (see {plan.folder}). Try a stronger model.")
        if tally.kept < tally.wanted:
            warn(f"Only {tally.kept:,} of {tally.wanted:,} questions were kept. {tally.stopped or ''}".strip())
    return QuestionFile(file)
