"""The migration to format 4 that puts digests in place of the paths by which a run knew the user's files."""

import json
import sqlite3
from collections.abc import Collection, Mapping
from pathlib import PureWindowsPath
from typing import Any

from longreach.core.json_strings import map_strings
from longreach.core.results import SHUFFLED
from longreach.sources.paths import absolute, is_absolute
from longreach.store.digests import OWN_QUESTIONS, filler_digest, task_digests, unused
from longreach.tasks.base import tasks

_FILLER, _SCALE = "the filler ", "length scale:"
_TYPED = ("docs", "questions", "logs", "rules", "filler")
#: A setting of the document tasks in format 2, which asked for the readers of format 1.
_OLD_TEXT = "format_1_text"


def name_files_by_content(connection: sqlite3.Connection) -> None:
    notes = {key: json.loads(value) for key, value in connection.execute("SELECT key, value FROM notes")}
    setups = {number: json.loads(key) for number, key in connection.execute("SELECT id, key FROM setups")}
    digests = _digests(connection, setups, notes.get("identity", {}), notes.get("writing") or {})
    for path, digest in digests.items():
        own = path == notes.get("question set")
        connection.execute("INSERT INTO materials VALUES (?, ?)", (digest, json.dumps(OWN_QUESTIONS if own else path)))
    names = digests | {SHUFFLED + path: SHUFFLED + digest for path, digest in digests.items()}

    def named(value: Any) -> Any:
        return map_strings(lambda text: names.get(text, text), value)

    def new_settings(task: str, settings: dict[str, Any]) -> Any:
        # A run may have the same setup under both readers. No columns are named either way.
        twin = settings.get(_OLD_TEXT) and [task, settings | {_OLD_TEXT: None}] in setups.values()
        return named({key: v for key, v in settings.items() if key != _OLD_TEXT} | ({"columns": ""} if twin else {}))

    def condition(value: dict[str, Any]) -> dict[str, Any]:
        if not {"task", "settings", "length"} <= value.keys():
            return value
        settings = new_settings(value["task"], dict(value["settings"]))
        as_pairs = isinstance(value["settings"], list)  # So a search's and a profile's records have them.
        return value | {
            "settings": sorted(settings.items()) if as_pairs else settings,
            "filler": named(value["filler"]),
        }

    subjects, scales = {_FILLER + path: _FILLER + name for path, name in names.items()}, {}
    for number, (task, settings) in setups.items():
        subjects[_subject(task, settings)] = _subject(task, new := new_settings(task, settings))
        connection.execute("UPDATE setups SET key = ? WHERE id = ?", (json.dumps([task, new], sort_keys=True), number))
    for number, key in connection.execute("SELECT id, key FROM conditions").fetchall():
        new = condition(old := json.loads(key))
        connection.execute("UPDATE conditions SET key = ? WHERE id = ?", (json.dumps(new, sort_keys=True), number))
        scale = f"{_SCALE}{old['model']} on {_subject(old['task'], old['settings'])} in {old['filler']}"
        scales[scale] = _SCALE + json.dumps(
            [new[axis] for axis in ("model", "task", "settings", "filler")], sort_keys=True
        )

    for key, value in notes.items():
        if key == "identity":
            value = {subjects.get(subject, subject): facts for subject, facts in value.items()}
        elif key == "studies":
            value = [_study(study, digests) for study in value]
        elif key == "writing" and value:
            value = _study(value, digests)
        elif key in ("last command", "searches", "profiles"):
            value = json.loads(json.dumps(value), object_hook=condition)
        elif key == "questions from":
            value = named(value)
        elif key not in scales:
            continue
        connection.execute(
            "UPDATE notes SET key = ?, value = ? WHERE key = ?", (scales.get(key, key), json.dumps(value), key)
        )
    connection.execute("DELETE FROM notes WHERE key = 'question set'")


def _digests(
    connection: sqlite3.Connection, setups: dict[int, Any], identity: dict[str, Any], writing: dict[str, Any]
) -> dict[str, str]:
    """By path, the digest of each file and folder that the run names."""
    found: list[tuple[str, str]] = []
    for number, (task, settings) in setups.items():
        keys = tasks.get(task).paths if task in tasks else settings  # A plug-in may not be loaded.
        files = {key: settings[key] for key in keys if is_absolute(settings.get(key))}
        first = connection.execute("SELECT digest FROM problems WHERE setup = ? AND number = 0", (number,)).fetchone()
        fingerprint = identity.get(_subject(task, settings), {}).get("content of the files")
        found += task_digests(files, fingerprint, first[0] if first else "").items()
    for subject, facts in identity.items():
        if subject.startswith(_FILLER) and is_absolute(path := subject.removeprefix(_FILLER).removeprefix(SHUFFLED)):
            found.append((path, filler_digest(facts["text"])))
    files = {key: writing[key] for key in ("docs", "questions") if is_absolute(writing.get(key))}
    found += task_digests(files, identity.get("the questions", {}).get("content of the files"), "").items()
    digests: dict[str, str] = {}
    for path, digest in found:
        digests.setdefault(path, unused(digest, digests.values()))
    return digests


def _study(study: dict[str, Any], digests: Mapping[str, str]) -> dict[str, Any]:
    """A study was stored with its paths as they were typed, in some working folder."""

    def named(typed: str) -> str:
        prefix = SHUFFLED if typed.startswith(SHUFFLED) else ""
        path = _meant_by(typed.removeprefix(prefix), digests)
        return prefix + digests[path] if path else typed

    files = {key for kind in tasks.all().values() for key in kind.paths} if digests else set()
    changes = {key: map_strings(named, study[key]) for key in _TYPED if key in study}
    if "filler" in study:  # The documents of a folder called `documents` are not the filler of that name.
        own = {name for kind in tasks.all().values() for name in kind.own_fillers} if digests else set()
        changes["filler"] = [name if name in own else named(name) for name in study["filler"]]
    if settings := study.get("settings"):
        kept = {key: value for key, value in settings.items() if key != _OLD_TEXT}
        changes["settings"] = {key: map_strings(named, value) if key in files else value for key, value in kept.items()}
    if parts := study.get("parts"):
        changes["parts"] = [_study(part, digests) for part in parts]
    return study | changes


def _meant_by(typed: str, known: Collection[str]) -> str | None:
    """Find the one of the run's paths that a typed path stood for."""
    if typed in known:
        return typed
    tail = tuple(part for part in PureWindowsPath(typed).parts if part not in ("..", "~"))  # It splits at both slashes.
    alike = [path for path in known if tail and PureWindowsPath(path).parts[-len(tail) :] == tail]
    if len(alike) == 1:
        return alike[0]
    return here if (here := absolute(typed)) in known else None


def _subject(task: str, settings: dict[str, Any]) -> str:
    """Format a task with its settings as the note `identity` does."""
    values = ", ".join(f"{key}={value}" for key, value in sorted(settings.items()) if value is not None)
    return f"{task} ({values})" if values else task
