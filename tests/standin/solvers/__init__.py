"""One file a task. Each has `solve(prompt) -> Solution | None`, and imports nothing from longreach."""

import importlib
import pkgutil
import re
from functools import cache


@cache
def _solvers():
    return [importlib.import_module(f"{__name__}.{module.name}").solve for module in pkgutil.iter_modules(__path__)]


def _own_file_only(prompt):
    """Spoil the facts of other files, and keep every offset."""
    if not (asked := re.search(r"Use only the facts from the (\w+) file\. ", prompt)):
        return prompt
    prompt = re.sub(rf"(From the (?!{asked[1]} )\w+ file: )The", r"\1Xxx", prompt)
    return prompt.replace(asked[0], "")


def solve(prompt):
    prompt = _own_file_only(prompt)
    return next(filter(None, (solver(prompt) for solver in _solvers())), None)
