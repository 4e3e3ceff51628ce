"""`longreach show`."""

from pathlib import Path
from typing import TYPE_CHECKING

from longreach.cli.terminal import safe
from longreach.core.errors import InputError
from longreach.core.turns import MARK, readable

if TYPE_CHECKING:
    from rich.text import Text

    from longreach.store.trials import Record


def show(run: Path, trial: int, /) -> None:
    """Show one trial: the prompt with its evidence marked, each reply, and the scoring.

    Parameters
    ----------
    run
        The run's folder.
    trial
        The trial's number, as in `longreach export` and the report.
    """
    from rich.console import Console
    from rich.text import Text

    from longreach.report.prose.phrases import length_label
    from longreach.store.run import Store, trial_scope

    with Store.read(run) as store:
        record = store.trials.record(trial) if 0 < trial < 2**62 else None
        if not record:
            raise InputError(
                f"The run has no trial {trial}; its trials are numbered from 1 to {store.trials.count():,}."
            )
        calls, verdicts = store.calls.of(trial_scope(trial)), store.trials.verdicts(trial)
    console = Console(highlight=False, soft_wrap=True)

    def section(title: str, body: "str | Text") -> None:
        console.print(Text(f"── {title} ──", "bold"))
        console.print(Text(safe(body)) if isinstance(body, str) else body, end="\n\n")

    result, problem, request = record.trial, record.problem, record.request
    axes = {
        "problem": result.problem,
        **result.condition.as_json(),
        **dict(result.condition.settings),
        "settings": None,
    }
    if result.condition.is_as_asked:
        axes["length"] = length_label(result.condition)
    section(f"Trial {trial}", _listing({key: value for key, value in axes.items() if value is not False}))
    if request:
        if request.system:
            section("System", request.system)
        if request.tools:
            section("Tools", ", ".join(tool.name for tool in request.tools))
        positions = f", evidence at {', '.join(map(str, result.positions))}" if result.positions else ""
        section(f"Prompt ({result.prompt_tokens:,} tokens{positions})", _marked(record))
    for number, call in enumerate(calls, 1):
        if call.reply.thinking:
            section("Thinking", call.reply.thinking)
        if len(calls) > 1 or call.reply.text != record.response:
            section(
                f"Call {number} of {len(calls)}",
                readable(call.reply.text) or f"{call.reply.failure}: {call.reply.reason}",
            )
    if record.response is not None:
        section("Reply" if record.finished else "Reply (ended by the output limit)", readable(record.response))
    scoring = {"gold": problem and " | ".join(problem.golds), "answer": record.answer, "status": result.status}
    scoring |= {"reason": result.reason, "failure": result.failure}
    scoring |= {
        "served by": result.served_by,
        "delivery": "unchecked: the whole prompt may not have arrived" if result.delivery_unchecked else None,
        "window": "the prompt is longer than the model was trained for" if result.past_trained_window else None,
    }
    judges = {f"judge {judge}": f"{score} ({reason})" for judge, (score, reason) in verdicts.items()}
    section("Scoring", _listing({**scoring, "score": result.score, **result.metrics, **judges}))


def _listing(values: dict[str, object]) -> str:
    shown = {
        key: f"{value:g}" if isinstance(value, float) else value for key, value in values.items() if value is not None
    }
    return "\n".join(f"{key}: {value}" for key, value in shown.items())


def _marked(record: "Record") -> "Text":
    from rich.text import Text

    text = Text()
    for number, segment in enumerate(record.request.prompt if record.request else ()):
        piece = number in record.pieces
        shown = safe(readable(str(segment)))
        if len(text) and MARK.match(str(segment)):
            text.append("\n\n")
        text.append(f"⟦{shown}⟧" if piece else shown, "bold yellow" if piece else None)
    return text
