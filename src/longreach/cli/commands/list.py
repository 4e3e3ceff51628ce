"""`longreach list`."""

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, get_args, get_origin

if TYPE_CHECKING:
    from pydantic import BaseModel


def list_(what: Literal["tasks", "fillers", "strategies", "studies"] = "tasks", /) -> None:
    """List the tasks, fillers, strategies or shipped studies. The first value of a setting is its default.

    Parameters
    ----------
    what
        Tasks by default.
    """
    entries = list({"tasks": _tasks, "fillers": _fillers, "strategies": _strategies, "studies": _studies}[what]())
    width = max(len(name) for name, *_ in entries) + 2
    for name, description, options in entries:
        print(f"{name:{width}}{description}")
        if options:
            print(textwrap.indent(textwrap.fill(options, 120 - width, break_on_hyphens=False), " " * width))


def _tasks() -> Iterator[tuple[str, str, str]]:
    from longreach.tasks.base import tasks

    return ((name, _first_line(task.__doc__), _options(task)) for name, task in tasks.all().items())


def _strategies() -> Iterator[tuple[str, str, str]]:
    from longreach.strategies.base import strategies

    return ((name, _first_line(kind.__doc__), _options(kind)) for name, kind in strategies.all().items())


def _fillers() -> Iterator[tuple[str, str, str]]:
    from longreach.fillers.base import fillers
    from longreach.sources.documents import NAMED
    from longreach.tasks.base import fillers_of_tasks

    yield from ((name, _first_line(load.__doc__), "") for name, load in fillers.all().items())
    for name, kinds in fillers_of_tasks().items():
        yield name, kinds[0].own_fillers[name], f"For {', '.join(kind.name for kind in kinds)}."
    yield "shuffled:FILLER", "The words of any filler, in random order.", ""
    yield from ((name, "A named corpus of documents, which --docs takes too.", "") for name in NAMED)
    yield "hf://datasets/…", "Pre-training text from a data set on the hub.", ""
    yield "PATH", "Your own file, archive or folder.", ""


def _studies() -> Iterator[tuple[str, str, str]]:
    from longreach.study.definition import Study, shipped_studies

    return ((name, Study.load(path).title or "", "") for name, path in shipped_studies().items())


def _first_line(doc: str | None) -> str:
    return (doc or "").strip().partition("\n")[0]


def _options(kind: "type[BaseModel]") -> str:
    options = []
    for name, field in kind.model_fields.items():
        if field.exclude:
            continue
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        default = "…" if field.is_required() or field.default is None else field.default
        values = (str(v).lower() if isinstance(v, bool) else str(v) for v in dict.fromkeys([default, *choices]))
        options.append(f"{name}={'|'.join(values)}")
    return "  ".join(options)
