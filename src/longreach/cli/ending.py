"""What every command that works on a run does last."""

from typing import TYPE_CHECKING

from longreach.cli.commands.summary import print_summary
from longreach.cli.options import BarOptions
from longreach.cli.terminal import complain, resume_command, tell

if TYPE_CHECKING:
    from longreach.workflows.run import Ending


def finish(ending: "Ending", bar: BarOptions | None = None) -> int:
    """Show the results and say what remains. Returns the exit status."""
    status = print_summary(ending.folder, bar, write_report=True)
    if ending.stopped:
        complain(str(ending.stopped))
    if ending.remaining:
        trials = "1 trial remains" if ending.remaining == 1 else f"{ending.remaining:,} trials remain"
        tell(f"{trials}; to go on: {resume_command(ending.folder)}")
    return 3 if ending.remaining or ending.stopped else status
