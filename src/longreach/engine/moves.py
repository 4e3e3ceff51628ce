"""Recognises a run's documents, question sets and fillers by their content, after they have moved."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from longreach.core.results import Condition
from longreach.engine.identity import describe
from longreach.engine.prompting import Prompter
from longreach.fillers.loading import SHUFFLED
from longreach.store.paths import is_path, rename_paths
from longreach.store.run import Store
from longreach.study.plan import Grid, Setup
from longreach.tasks import hooks
from longreach.tasks.base import tasks

_FILLER = "the filler "


def known_paths(store: Store) -> set[str]:
    """List the files and folders that the run's tasks and fillers were read from."""
    settings = (value for setup in store.problems.setups() for _, value in setup.settings)
    fillers = (name.removeprefix(SHUFFLED) for name in _stored_fillers(store))
    return {str(value) for value in (*settings, *fillers) if is_path(value)}


def find_moves(store: Store, grids: Sequence[Grid], prompter: Prompter) -> dict[str, str]:
    """Map each of the run's paths that the grids do not name to the new path that has the same content."""
    known, fillers = (
        known_paths(store),
        {name for g in grids for name in g.fillers if not hooks.own_filler(g.setup.task, name)},
    )
    named = {value for grid in grids for _, value in grid.setup.settings} | {f.removeprefix(SHUFFLED) for f in fillers}
    moves: dict[str, str] = {}

    def add(pairs: Mapping[Any, Any]) -> None:
        """Take these moves together, if each is from a path no longer named to one that the run does not have."""
        fresh = {old: new for old, new in pairs.items() if moves.get(old) != new}
        if all(old in known - named - {*moves} and new not in {*known, *moves.values()} for old, new in fresh.items()):
            moves.update(fresh)

    for setup in dict.fromkeys(grid.setup for grid in grids):
        for stored in store.problems.setups():
            if (pairs := _differing_paths(stored, setup)) and _same_content(store, stored, setup):
                add(pairs)
    for name in sorted(name for name in fillers if is_path(name.removeprefix(SHUFFLED))):
        for old, fingerprint in _stored_fillers(store).items():
            if old != name and fingerprint == prompter.filler(name).fingerprint():
                add({old.removeprefix(SHUFFLED): name.removeprefix(SHUFFLED)})
    return moves


def follow_moves(store: Store, moves: Mapping[str, str]) -> None:
    """Have the run name its files by their new paths from now on."""
    known = known_paths(store)
    with store.database.transaction():
        store.manifest.studies.set([with_paths(study, known, {}) for study in store.manifest.studies.get()])
        rename_paths(store.database, moves)


def with_paths(study: Mapping[str, Any], known: Iterable[str], moves: Mapping[str, str]) -> dict[str, Any]:
    """Spell out the paths of a stored study, which are as the user typed them, and apply `moves` to them."""

    def spelt_out(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(spelt_out, value))
        if not isinstance(value, str):
            return value
        prefix = SHUFFLED if value.startswith(SHUFFLED) else ""
        path = _meant_by(value.removeprefix(prefix), known)
        return prefix + moves.get(path, path) if path else value

    files = {key for kind in tasks.all().values() for key in kind.paths}
    changes = {key: spelt_out(study[key]) for key in ("docs", "questions", "filler") if key in study}
    if settings := study.get("settings"):
        changes["settings"] = {key: spelt_out(value) if key in files else value for key, value in settings.items()}
    if parts := study.get("parts"):
        changes["parts"] = [with_paths(part, known, moves) for part in parts]
    return {**study, **changes}


def nearby(path: str, folder: Path) -> Iterator[str]:
    """Yield the places where a path may be if it moved with the working folder or with the run's `folder`."""
    parts = PurePath(path.replace("\\", "/")).parts[1:]
    for start in range(len(parts)):
        for base in (Path.cwd(), folder.resolve(), *folder.resolve().parents[:2]):
            if os.path.exists(found := base.joinpath(*parts[start:])):  # noqa: PTH110
                yield str(found.resolve())


def _meant_by(typed: str, known: Iterable[str]) -> str | None:
    """Find the one of the run's paths that a typed path stood for, whatever the working folder was."""
    if typed in known:
        return typed
    if typed and "\0" not in typed and (here := os.path.realpath(os.path.expanduser(typed))) in known:  # noqa: PTH111
        return here
    tail = tuple(part for part in PurePath(typed).parts if part not in ("..", "~"))
    alike = [path for path in known if tail and PurePath(path).parts[-len(tail) :] == tail]
    return alike[0] if len(alike) == 1 else None


def _differing_paths(stored: Condition, setup: Setup) -> dict[Any, Any]:
    """Pair a stored setup's paths with those of `setup`, where the two differ in nothing else."""
    before, now = dict(stored.settings), dict(setup.settings)
    if stored.task != setup.task.name or before.keys() != now.keys():
        return {}
    keys = [key for key in now if before[key] != now[key]]
    only_paths = all(key in setup.task.paths and is_path(before[key]) and is_path(now[key]) for key in keys)
    return {before[key]: now[key] for key in keys} if only_paths else {}


def _same_content(store: Store, stored: Condition, setup: Setup) -> bool:
    facts = store.manifest.identity.get().get(describe(stored.task, dict(stored.settings)), {})
    return facts.get("content of the files") == setup.task.fingerprint() and all(
        setup.problem(number) == problem for number, problem in store.problems.all(stored)
    )


def _stored_fillers(store: Store) -> dict[str, str]:
    """Map the name of each filler that the run has used to the fingerprint of its text."""
    identity = store.manifest.identity.get()
    return {name.removeprefix(_FILLER): facts["text"] for name, facts in identity.items() if name.startswith(_FILLER)}
