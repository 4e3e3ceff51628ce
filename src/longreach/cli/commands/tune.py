"""`longreach tune data` and `longreach tune train`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

from longreach.cli.options import read_settings
from longreach.cli.terminal import ASK_ABOVE, can_ask, confirmed, quoted, safe, tell
from longreach.core.warnings import warn

if TYPE_CHECKING:
    from longreach.workflows.tune.training import Tuning

tune = App(name="tune", help="Make training data, and fine-tune a model on it.")


@tune.command
def data(
    task: str = "needle-chain",
    /,
    *,
    out: Path,
    samples: int | None = None,
    lengths: list[str] | None = None,
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    filler: str | None = None,
    layouts: list[str] | None = None,
    tokenizer: str | None = None,
    seed: int | None = None,
    keep_secrets: bool = False,
) -> None:
    """Write training examples with worked answers, as chat-format JSONL. No run ever tests their problems.

    Parameters
    ----------
    task
        needle-chain (the default), needle or distance.
    out
        The file to write.
    samples
        How many examples (89 by default).
    lengths
        Lengths or ranges, of which each example draws one, as in 0,500-2k (1k-13k by default).
    settings
        A task's setting, as KEY=VALUE. Examples take several values in turn (needles=2,3,4,5,6 by default).
    filler
        A name, a file or a folder.
    layouts
        scatter, depth:25% or a pattern such as ANB; several with commas.
    tokenizer
        What counts the lengths: a hub name, a tokenizer.json or a tiktoken encoding. Without it they are estimates.
    seed
        Picks the problems (0 by default).
    keep_secrets
        Write the keys, tokens and passwords in your filler as they are, and do not mask them.
    """
    from longreach.cli.progress import Display
    from longreach.core.validation import validate
    from longreach.workflows.tune.examples import Recipe, write_examples

    given = _given(samples=samples, lengths=lengths, filler=filler, layouts=layouts, tokenizer=tokenizer, seed=seed)
    given |= {"task": task, "settings": read_settings(settings or []), "keep_secrets": keep_secrets}
    recipe = validate(Recipe, given, "option")
    with Display() as display:
        written = write_examples(recipe, out, display.progress)
    print(safe(f"{out}: {written.examples:,} examples, {'' if tokenizer else 'about '}{written.tokens:,} tokens."))
    tell(f"Next: longreach tune train {quoted(out)} --model hf/NAME")


@tune.command
def train(
    file: Path,
    /,
    *,
    model: str,
    out: Path | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    rank: int | None = None,
    seed: int | None = None,
    base_url: str | None = None,
    context_window: str | None = None,
    price: float | None = None,
    budget: str | None = None,
    dry_run: bool = False,
    yes: bool = False,
    keep_secrets: bool = False,
) -> int:
    """Fine-tune a model, and print the name that --model takes. The same command again goes on where it stopped.

    Parameters
    ----------
    file
        Chat-format JSONL, as from `longreach tune data`.
    model
        hf/NAME for LoRA in this process; azure/NAME, openai/NAME[@URL] or an alias for a job at a service.
    out
        The folder for the adapter or the job's record (by default, one under tuned/).
    epochs
        Passes over the examples (3 by default).
    batch_size
        Examples in a step (4 by default; a service chooses its own).
    learning_rate
        For hf/: the peak (0.0003 by default).
    rank
        For hf/: the adapter's rank (16 by default).
    seed
        For the order of the examples and the adapter's start (0 by default).
    base_url
        The service's address.
    context_window
        For hf/: allow examples up to this length, in place of the model's own window.
    price
        US dollars for a million training tokens, for the estimate.
    budget
        Refuse a job that is estimated at more: money (20usd) or training tokens (5M).
    dry_run
        Print the estimate, and train nothing.
    yes
        Do not ask before a job that may cost more than $5.
    keep_secrets
        Train on the keys, tokens and passwords in the examples as they are, and do not mask them.
    """
    from longreach.cli.progress import Display
    from longreach.core.lengths import parse_tokens
    from longreach.core.validation import validate
    from longreach.models.tuning.base import RECORD, Training
    from longreach.study.models import model_spec
    from longreach.workflows.tune.training import Tuning

    window = parse_tokens(context_window, "context window") if context_window else None
    spec = model_spec(model, changes=_given(base_url=base_url, context_window=window))
    settings = _given(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, rank=rank, seed=seed)
    with Display():
        tuning = Tuning(file, spec, validate(Training, settings, "option"), price, keep_secrets=keep_secrets)
        for note in tuning.notes:
            warn(note)
    (print if dry_run else tell)(_estimate(tuning))
    if budget:
        tuning.check_budget(budget)
    if dry_run:
        return 0
    out = out or Path("tuned", re.sub(r"[^\w.]+", "-", f"{spec.name.rpartition('/')[2]}-{file.stem}"))
    if not (yes or (out / RECORD).exists() or _agreed(tuning)):
        return 3
    try:
        with Display() as display:
            tuned = tuning.train(out, display.progress, display.say)
    except KeyboardInterrupt:
        tell("The same command goes on from here." if tuning.local else "The same command picks a started job up.")
        raise
    if tuned.losses:
        last = tuned.losses[-max(1, len(tuned.losses) // 10) :]
        tell(f"The loss went from {tuned.losses[0]:.3f} to {sum(last) / len(last):.3f} in {len(tuned.losses):,} steps.")
    if spec.provider == "azure":
        tell("Azure serves a tuned model only once it is deployed; give --model the deployment's name.")
    print(safe(tuned.model))
    tell(f"Next: longreach run paper/fine-tuning --model {quoted(model)} --model {quoted(tuned.model)}")
    return 0


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _estimate(tuning: "Tuning") -> str:
    estimate = tuning.estimate
    size = f"{estimate.examples:,} examples: about {estimate.tokens:,} training tokens over all epochs"
    if tuning.local:
        return f"{size}."
    return f"{size}, " + ("at an unknown price (see --price)." if estimate.cost is None else f"${estimate.cost:,.2f}.")


def _agreed(tuning: "Tuning") -> bool:
    cost = tuning.estimate.cost
    return (cost is not None and cost <= ASK_ABOVE) or not can_ask() or confirmed("Start the job?")
