"""The entry point: finds the command, and turns every expected failure into one line and an exit status."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from longreach.cli.terminal import complain, use_utf8
from longreach.core.errors import InputError, RunStopped

if TYPE_CHECKING:
    from cyclopts import App

# Each is the function of that name in the module of that name, imported only when it is used.
COMMANDS = {
    "demo": "Run a small real study on a local model.",
    "run": "Run a task or a study.",
    "resume": "Finish a run.",
    "reach": "Find a model's reach with as few tokens as possible.",
    "profile": "Find the reach, its cause and a remedy, within a budget.",
    "decide": "Choose the model and strategy to ship, on your own questions.",
    "summary": "Show a run's scores, reach and effects.",
    "report": "Write one HTML page about one or more runs.",
    "compare": "Compare two runs, or two models, on the same problems.",
    "verify": "Test whether a change to a server broke long prompts.",
    "show": "Show one trial: its prompt, the reply and the scoring.",
    "export": "Write a run's trials as JSONL or CSV.",
    "rescore": "Score a run's stored replies again.",
    "questions": "Make a question set from documents.",
    "review": "Verify questions or verdicts in the browser.",
    "ask": "Answer a question about documents, as a run measured it.",
    "build": "Write a study's prompts and gold without calling a model.",
    "tune": "Make training data, and fine-tune a model on it.",
    "list": "List the tasks, fillers, strategies or studies.",
}


_ABOUT = "Measure how much context a language model can be trusted with."
_MORE = """\
For a command's options: longreach COMMAND --help. For the version: longreach --version.
Every command takes --plugin FILE.py, which adds your own task, filler, strategy or model."""


def make_app() -> "App":
    from cyclopts import App, Parameter

    app = App(
        name="longreach",
        help=_ABOUT,
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=False),
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        function = "list_" if name == "list" else name
        app.command(f"longreach.cli.commands.{name}:{function}", name=name, help=summary, sort_key=order)
    return app


def execute(arguments: Sequence[str]) -> int:
    try:
        status = _dispatch(_after_plugins(arguments))
        sys.stdout.flush()
    except InputError as error:
        complain(str(error))
        return 2
    except RunStopped as error:
        complain(str(error))
        return 3
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has what it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        return 2
    return status if isinstance(status, int) else 0


def _dispatch(arguments: list[str]) -> object:
    if arguments in ([], ["--help"], ["-h"], ["help"]):  # Importing the parser would take four times as long.
        commands = "\n".join(f"  {name:11}{summary}" for name, summary in COMMANDS.items())
        print(f"Usage: longreach COMMAND\n\n{_ABOUT}\n\n{commands}\n\n{_MORE}")
        return 0
    from cyclopts import CycloptsError

    try:
        return make_app()(arguments, print_error=False, exit_on_error=False, result_action="return_value")
    except CycloptsError as error:
        raise InputError(str(error)) from None


def _after_plugins(arguments: Sequence[str]) -> list[str]:
    """Load each --plugin, wherever it stands, and give the other arguments."""
    others, remaining = [], iter(arguments)
    for argument in remaining:
        flag, equals, file = argument.partition("=")
        if flag == "--plugin":
            from longreach.core.plugins import load_plugin

            load_plugin(file if equals else next(remaining, ""))
        else:
            others += [argument, *remaining] if argument == "--" else [argument]
    return others


def main() -> NoReturn:
    use_utf8()
    gc.set_threshold(20_000)  # Most of what a run makes is short-lived, and holds no cycles.
    arguments = sys.argv[1:]
    del sys.argv[1:]  # A user's function that parses them must find none, as in `python app.py`.
    status = execute(arguments)
    gc.freeze()  # The interpreter would search all that is left for cycles before it ends.
    sys.exit(status)
