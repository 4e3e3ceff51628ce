"""The migration to format 2 that writes out the settings which format 1 implied for the document tasks."""

import json
import sqlite3
from typing import Any

_TASKS = ("doc-qa", "doc-multi", "doc-cite", "doc-abstain")


def spell_out_document_settings(connection: sqlite3.Connection) -> None:
    """Add `arrangement=swim` and related settings to a format 1 run, so that it resumes with the same prompts."""
    subjects = {}
    for number, key in connection.execute("SELECT id, key FROM setups").fetchall():
        task, settings = json.loads(key)
        if task in _TASKS:
            completed = _completed(task, settings)
            subjects[_subject(task, settings)] = _subject(task, completed)
            key = json.dumps([task, completed], sort_keys=True)
            connection.execute("UPDATE setups SET key = ? WHERE id = ?", (key, number))
    for number, key in connection.execute("SELECT id, key FROM conditions").fetchall():
        key = json.dumps(json.loads(key, object_hook=_condition), sort_keys=True)
        connection.execute("UPDATE conditions SET key = ? WHERE id = ?", (key, number))
    for key, text in connection.execute("SELECT key, value FROM notes").fetchall():
        value = json.loads(text, object_hook=_condition if key == "profile" else None)
        if key == "identity":
            value = {subjects.get(subject, subject): facts for subject, facts in value.items()}
        for study in value if key == "studies" else [value] if key == "writing" and value else ():
            if any(task in _TASKS for part in [study, *study.get("parts", ())] for task in part.get("task", ())):
                study["settings"] = {**study.get("settings", {}), "arrangement": "swim", "format_1_text": True}
        connection.execute("UPDATE notes SET value = ? WHERE key = ?", (json.dumps(value), key))


def _completed(task: str, settings: dict[str, Any]) -> dict[str, Any]:
    needs = "several" if task == "doc-multi" else "one"
    added = {"arrangement": "swim", "columns": None, "format_1_text": True, "needs": needs}
    return dict(sorted((added | settings).items()))


def _condition(value: dict[str, Any]) -> dict[str, Any]:
    if value.get("task") in _TASKS and "settings" in value:
        return {**value, "settings": _completed(value["task"], value["settings"])}
    return value


def _subject(task: str, settings: dict[str, Any]) -> str:
    """Format a task with its settings as the note `identity` does."""
    return f"{task} ({', '.join(f'{key}={value}' for key, value in settings.items() if value is not None)})"
