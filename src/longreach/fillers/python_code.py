"""Functions from the running interpreter's standard library."""

import ast
import hashlib
import re
import sysconfig
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from longreach.core.errors import InputError
from longreach.core.text import Source, Span
from longreach.fillers.base import Filler, following, interpreter_filler, once_around
from longreach.tokens.cuts import make_source, parse_python

# Longer functions would leave evidence far from the depth that was asked for.
LONGEST_FUNCTION = 2_000

# Tests repeat themselves, codecs are tables, and the rest is missing from some builds of Python.
_LEFT_OUT = {
    "__pycache__", "dist-packages", "distutils", "encodings", "ensurepip", "idlelib", "lib2to3", "pydoc_data",
    "site-packages", "test", "tkinter", "turtle", "turtledemo", "venv",
}  # fmt: skip
_UNWANTED = re.compile(r"_sysconfigdata|sitecustomize|/tests?/")


class StandardLibrary(Filler):
    """A filler of standard-library functions, one block for each module. A module is parsed on first use."""

    kind = "code"

    def __init__(self, modules: Sequence[str]) -> None:
        self._modules = modules
        self._source = cache(lambda number: _functions(modules[number]))

    def spans(self, start: float) -> Iterator[Span]:
        first, within = divmod(start * len(self._modules), 1)
        sources = filter(None, map(self._source, [int(first), *following(int(first), len(self._modules))]))
        opening = next(sources)
        return once_around(opening, opening.cuts[int(within * (len(opening.cuts) - 1))], sources)

    def fingerprint(self) -> str:
        return hashlib.sha256("\0".join(self._modules).encode()).hexdigest()[:32]


@interpreter_filler("python-code", StandardLibrary)
def python_code() -> list[str]:
    """Whole functions from this interpreter's standard library: about 1M tokens that parse as Python."""
    root = Path(sysconfig.get_path("stdlib"))
    folders = [path for path in root.iterdir() if path.is_dir() and path.name not in _LEFT_OUT]
    files = chain(root.glob("*.py"), *(folder.rglob("*.py") for folder in folders if folder.name.isidentifier()))
    names = sorted(file.relative_to(root).as_posix() for file in files if file.stem not in _LEFT_OUT)
    if modules := [(root / name).read_text("utf-8", "replace") for name in names if not _UNWANTED.search(name)]:
        return modules
    raise InputError("This Python ships without the source of its library; use --filler humaneval or a folder.")


def _functions(text: str) -> Source | None:
    module = parse_python(text)
    lines = text.split("\n")
    nodes = chain.from_iterable(n.body if isinstance(n, ast.ClassDef) else [n] for n in (module.body if module else ()))
    found: dict[str, None] = {}
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            function = textwrap.dedent("\n".join(lines[node.lineno - 1 : node.end_lineno]))
            # A method whose string reaches into the margin cannot be dedented. One-liners recur in every class.
            if not function.startswith((" ", "\t")) and function.count("\n") >= 3 and len(function) <= LONGEST_FUNCTION:
                found[function] = None
    joined = "\n\n".join(found)
    try:
        return make_source(joined, "code") if found else None
    except ValueError:
        return None
