"""What every command that works on a run does last."""

from typing import TYPE_CHECKING

from longreach.cli.commands.summary import announce, print_summary
from longreach.cli.options import GateOptions
from longreach.cli.terminal import complain, quoted, resume_command, tell

if TYPE_CHECKING:
    from longreach.workflows.ending import Ending


def finish(ending: "Ending", bar: GateOptions | None = None) -> int:
    """Show the results, and then say what remains or apply `--min-reach`. Returns the exit status."""
    print_summary(ending.folder, bar, write_report=True)
    if ending.note:
        tell(ending.note)
    if ending.stopped:
        complain(str(ending.stopped))
    if ending.remaining:
        _say_what_remains(ending)
    if ending.remaining or ending.stopped:
        return 3
    if not bar or not (gate := bar.reach_gate()):
        return 0
    return announce(gate.on_last_command(ending.folder, reuse=bar.reuse))


def _say_what_remains(ending: "Ending") -> None:
    from longreach.store.run import Store

    with Store.read(ending.folder) as store:
        if store.trials.unjudged():
            rescore = f"longreach rescore {quoted(ending.folder)} --judge MODEL"
            tell(f"Some replies have no verdict. If the judge cannot decide them, name another: {rescore}")
    trials = "1 trial remains" if ending.remaining == 1 else f"{ending.remaining:,} trials remain"
    tell(f"{trials}; to go on: {resume_command(ending.folder)}")
