"""What was released keeps working: the documented surface only grows, and stored runs open whole.

To add to the surface, run this file with Python and commit `surface.txt`. A line is never removed from it.
"""

import dataclasses
import inspect
import json
import re
import shutil
from pathlib import Path

import pytest
from release.released_runs import DROPPED

import longreach
from longreach.cli.main import COMMANDS, make_app
from longreach.fillers.base import fillers
from longreach.models.base import providers
from longreach.models.spec import ModelSpec
from longreach.store.migrations import FORMAT
from longreach.strategies.base import strategies
from longreach.study.definition import shipped_studies
from longreach.tasks.base import tasks

HERE = Path(__file__).parent
NAME = r"[\w-]+"


def parameters(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        position = "" if parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD) else f" at {place}"
        yield f"python {name}({parameter.name}{position})"


def python_surface():
    for name in longreach.__all__:
        value = getattr(longreach, name)
        yield f"python {name}"
        if inspect.isfunction(value) or dataclasses.is_dataclass(value):
            yield from parameters(name, value)
        if inspect.isclass(value):
            for member, found in vars(value).items():
                if not member.startswith(("_", "model_")):
                    yield f"python {name}.{member}"
                    yield from parameters(f"{name}.{member}", found) if inspect.isfunction(found) else ()


def command_surface():
    app = make_app()
    for path in [*((name,) for name in COMMANDS if name != "tune"), ("tune", "data"), ("tune", "train")]:
        command = app[path[0]] if len(path) == 1 else app[path[0]][path[1]]
        yield f"command {' '.join(path)}"
        for argument in command.assemble_argument_collection(default_parameter=app.default_parameter):
            yield from (f"command {' '.join(path)} {name}" for name in argument.names if name.startswith("--"))


def named_surface():
    for kind, registry in {"task": tasks, "strategy": strategies, "filler": fillers, "provider": providers}.items():
        for name, entry in registry.all().items():
            if entry.__module__.startswith("longreach."):
                yield f"{kind} {name}"
                settings = (key for key, field in getattr(entry, "model_fields", {}).items() if not field.exclude)
                yield from (f"{kind} {name} {setting}" for setting in settings)
    yield from (f"study {name}" for name in shipped_studies())
    yield from (f"study key {key}" for key in longreach.Study.model_fields)
    yield from (f"model key {key}" for key in ModelSpec.model_fields)


def surface():
    return sorted({*python_surface(), *command_surface(), *named_surface()})


def documented(lines):
    """Keep the lines all of whose names stand in the manual's code spans and blocks."""
    root = HERE.parents[1]
    pages = [page for page in (root / "docs").glob("*.md") if page.name != "architecture.md"]  # That is of internals.
    manual = "".join(page.read_text("utf-8") for page in [root / "README.md", *pages])
    shown = set(re.findall(NAME, " ".join(re.findall(r"(?ms)^```.*?^```|`[^`]+`|^    longreach [^\n]+", manual))))
    return [line for line in lines if set(re.findall(NAME, re.sub(r"^\w+ (key )?| at \d+|\(self", " ", line))) <= shown]


def test_the_documented_surface_is_the_recorded_one():
    recorded, found = set((HERE / "surface.txt").read_text("utf-8").splitlines()), surface()
    assert sorted(recorded - set(found)) == [], "documented in a release, and now gone"
    assert sorted(set(documented(found)) - recorded) == [], "documented, and not yet recorded"


def test_every_earlier_format_has_a_stored_run():
    assert {path.name for path in HERE.glob("format-*")} == {f"format-{n}" for n in range(1, FORMAT)}


@pytest.mark.parametrize("stored", sorted(HERE.glob("format-*")), ids=lambda path: path.name)
def test_a_stored_run_opens_whole(cli, tmp_path, stored):
    shutil.copytree(stored, tmp_path / "run")
    expected = [json.loads(line) for line in (stored / "export.jsonl").read_text("utf-8").splitlines()]

    def assert_whole(may_gain=("settings",)):
        found = cli("export", "run", "--prompts").lines
        for line, old in zip(found, expected, strict=True):
            line |= {field: {key: (DROPPED | line[field])[key] for key in old[field]} for field in may_gain}
            assert {key: line[key] for key in old} == old

    assert_whole()
    rows = cli("summary", "run", "--json").json["conditions"]
    assert sum(sum(row["statuses"].values()) for row in rows) == len(expected)
    assert all(cli("show", "run", line["trial"]).status == 0 for line in expected)
    assert cli("report", "run").status == 0
    assert (tmp_path / "run" / "run.db").read_bytes() == (stored / "run.db").read_bytes()
    assert cli("rescore", "run").status in (0, 3)
    assert_whole(may_gain=("settings", "metrics"))  # A newer scorer may measure more.


if __name__ == "__main__":
    file = HERE / "surface.txt"
    lines = sorted({*file.read_text("utf-8").splitlines(), *documented(surface())})
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
