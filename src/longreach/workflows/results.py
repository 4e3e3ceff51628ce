"""A run's results, read from its store alone."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from longreach.core.errors import InputError, require, unknown
from longreach.core.files import replacing
from longreach.core.results import Condition
from longreach.core.turns import split_calls
from longreach.store.run import Store, trial_scope
from longreach.store.trials import Record
from longreach.workflows.verify.results import read_result

if TYPE_CHECKING:
    import pandas

    from longreach.report.data.reported_run import ReportedRun
    from longreach.report.data.results import Results

REPORT = "report.html"
#: Bytes of questions, replies and prompts in the page that ends a run, and in one that is asked for.
_BRIEF_TEXTS, _FULL_TEXTS = 100_000, 4_000_000


@dataclass(frozen=True)
class Run:
    """A folder that holds a study and its results. Each method reads it afresh."""

    folder: Path
    #: Where the call that returned this run used stored replies, a sentence that says when they are from.
    note: str | None = field(default=None, compare=False)

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def verdict(self) -> str:
        """What the run found, in words."""
        from longreach.report.html.notebook import verdict_lines

        verified = read_result(self.folder)
        return "\n".join(verdict_lines(self._results())) if verified is None else verified.verdict

    @property
    def remaining(self) -> int:
        """Trials that are `pending`, or ended in `error`, or await a judge."""
        with Store.read(self.folder) as store:
            return store.trials.unfinished()

    def summary(
        self, *, threshold: float | None = None, absolute: float | None = None, by: str | None = None
    ) -> dict[str, Any]:
        """What `longreach summary --json` prints."""
        if (verified := read_result(self.folder)) is not None:
            return verified.summary
        return summary_json(self._results(threshold=threshold, absolute=absolute, by=by))

    def report(self, out: str | os.PathLike[str] | None = None, *, redact: bool = False) -> Path:
        """Write the page that `longreach report` writes, and return its path."""
        return write_report([self.folder], Path(out) if out else None, redact=redact)

    def trials(self, *, prompts: bool = False) -> Iterator[dict[str, Any]]:
        """The lines that `longreach export` prints."""
        with Store.read(self.folder) as store:
            estimated = store.manifest.estimated.get()
            for record in store.trials.records():
                line = _line(record) | {"estimated": record.trial.condition.model in estimated}
                yield line | _prompt(store, record) if prompts else line

    def to_pandas(self, of: Literal["trials", "conditions"] = "trials", *, prompts: bool = False) -> "pandas.DataFrame":
        """Return one row for each trial, or for each condition with its score and interval.

        Nested values get columns of their own, such as `settings.needles` and `metrics.retrieved`.
        """
        if of not in ("trials", "conditions"):
            raise unknown("table", of, ["trials", "conditions"])
        rows = list(self.trials(prompts=prompts)) if of == "trials" else self.summary()["conditions"]
        return require("pandas", "pandas").json_normalize(rows)

    def tracebacks(self) -> dict[int, str]:
        """Return the traceback of each trial in which your function raised an error or hung, by the trial's number."""
        with Store.read(self.folder) as store:
            failed = (trial for trial in store.trials.all() if trial.status == "error")
            calls = ((trial, call) for trial in failed for call in store.calls.of(trial_scope(trial.id)))
            return {
                t.id: c.reply.text for t, c in calls if c.model.startswith("py/") and c.reply.failure and c.reply.text
            }

    def _results(self, **options: Any) -> "Results":
        from longreach.report.data.reading import read_results, read_runs

        with Store.read(self.folder) as store:
            return read_results(read_runs([store]), **options)

    def _repr_html_(self) -> str | None:
        from longreach.report.html.notebook import notebook_html

        return notebook_html(self._results(), str(self.folder)) if read_result(self.folder) is None else None


def load(folder: str | os.PathLike[str]) -> Run:
    """The results of a run, finished or not."""
    with Store.read(Path(folder)):
        return Run(Path(folder))


def write_report(
    folders: Sequence[Path],
    out: Path | None = None,
    *,
    redact: bool = False,
    threshold: float | None = None,
    absolute: float | None = None,
) -> Path:
    """The page with as many of the trials' texts as it can hold. A redacted one has a name of its own."""
    from longreach.report.data.reading import read_results, read_runs
    from longreach.report.data.redaction import Redactor
    from longreach.report.html.page.render import render_page, render_verification

    folders = list({folder.resolve(): folder for folder in folders}.values())
    name = "report-redacted.html" if redact else REPORT
    out = out or (folders[0] if len(folders) == 1 else Path()) / name
    out = out / name if out.is_dir() else out
    if out.exists() and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out} exists and is not an HTML file; choose another --out.")
    if not folders[1:] and (verified := read_result(folders[0], redact=redact)) is not None:
        return _save(render_verification(verified.shown, redacted=redact), out)
    with ExitStack() as stack:
        redactor = Redactor() if redact else None
        parts = read_runs([stack.enter_context(Store.read(folder)) for folder in folders], redactor)
        results = read_results(parts, threshold=threshold, absolute=absolute, redactor=redactor)
        return _save(render_page(results, parts, _FULL_TEXTS), out)


def write_brief_report(results: "Results", parts: "Sequence[ReportedRun]", folder: Path) -> Path:
    """The page that ends every run, and so must take little time and disk."""
    from longreach.report.html.page.render import render_page

    return _save(render_page(results, parts, _BRIEF_TEXTS), folder / REPORT)


def _save(page: str, path: Path) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(page.encode(errors="replace"))
    return path


def summary_json(results: "Results") -> dict[str, Any]:
    from longreach.report.prose.reaches import reach_json
    from longreach.report.tables.decision import decision_json
    from longreach.report.tables.published import published_json

    def with_length(row: dict[str, Any], condition: Condition) -> dict[str, Any]:
        count = results.counts.get(condition.baseline, "prompt")
        return row | {"count": count, "estimated": condition.model in results.estimated}

    values = results.summary.as_json()
    rows = zip(values["conditions"], results.summary.conditions, strict=True)
    models = [
        {"task": d.effect.condition.task, "model": d.effect.condition.model, "against": d.effect.references[0].model}
        | d.as_json(axes=False)
        for d in results.differences
    ]
    return {
        **values,
        "conditions": [with_length(row, summary.condition) for row, summary in rows],
        "reach": list(map(reach_json, results.summary.reach)),
        "differences": models,
        "published": published_json(results),
        **{section.key: section.value for section in results.sections},
        "decision": results.decision and decision_json(results.decision, list(results.decision_verdict)),
        "spending": [vars(row) for row in results.spending],
        "warnings": list(results.warnings),
        "recommendation": list(results.recommendation),
        "advice": [verdict.as_json() for verdict in results.verdicts],
    }


def _line(record: Record) -> dict[str, Any]:
    trial, problem = record.trial, record.problem
    words, calls = split_calls(record.response or "")
    gold = problem and (problem.gold if isinstance(problem.gold, str) else list(problem.gold))
    return {
        "trial": trial.id,
        "problem": trial.problem,
        **trial.condition.as_json(),
        "prompt_tokens": trial.prompt_tokens,
        "characters": trial.characters,
        "positions": list(trial.positions),
        "question": problem and problem.question,
        "gold": gold,
        "response": None if record.response is None else words,
        **({"tool_calls": [{"name": call.name, "arguments": call.arguments} for call in calls]} if calls else {}),
        "answer": record.answer,
        "status": trial.status,
        "reason": trial.reason,
        "score": trial.score,
        "metrics": dict(trial.metrics),
        **{
            name: getattr(trial, name)
            for name in ("failure", "calls", "input_tokens", "output_tokens", "cost", "seconds")
        },
        "served_by": trial.served_by,
        "delivery_unchecked": trial.delivery_unchecked,
        "past_trained_window": trial.past_trained_window,
    }


def _prompt(store: Store, record: Record) -> dict[str, Any]:
    """Return the messages and tools of a trial's first call, or of the call that it would have made."""
    calls = store.calls.of(trial_scope(record.trial.id))
    request = calls[0].request if calls else record.request
    if not request:
        return {"messages": None}
    opened = request.prefill and (not calls or calls[0].reply.text.startswith(request.prefill))
    messages = request.messages() + ([{"role": "assistant", "content": request.prefill}] if opened else [])
    tools = [tool.as_function() for tool in request.offered_tools]
    return {"messages": messages} | ({"tools": tools} if tools else {})
