"""`longreach build`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from longreach.cli.options import BuildOptions
from longreach.core.errors import InputError
from longreach.core.files import replacing


def build(task: str, /, *, options: BuildOptions | None = None, out: Path | None = None) -> None:
    """Write a study's prompts and gold as JSONL that Inspect AI and `datasets` load. No model is asked.

    Give --tokenizer for true lengths, or --model to count its chat template too.

    Parameters
    ----------
    task
        A task, a shipped study or a TOML file; see `longreach list`.
    out
        The file to write (by default, standard output).
    """
    import asyncio

    from longreach.cli.commands.export import json_line
    from longreach.cli.progress import Display
    from longreach.workflows import build as workflow
    from longreach.workflows.api.planning import plan_prompts

    study = (options or BuildOptions()).study(task)
    with _output(out) as stream, Display() as display:
        plan = plan_prompts(study, display)
        count = asyncio.run(workflow.build(plan, lambda record: print(json_line(record), file=stream), display))
        if not count:
            raise InputError("No prompt fits its length and the model's window; change --lengths.")
    if out:
        display.say(f"Wrote {count:,} prompts to {out}.")


@contextmanager
def _output(path: Path | None) -> Iterator[TextIO | None]:
    """A file is replaced only when whole, since a part of one would load as if it were all."""
    if path is None:
        yield None
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as stream:
        yield stream
