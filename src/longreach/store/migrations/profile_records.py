"""The migration of what searches and profiles noted, from formatted keys to lists of records."""

import json
import sqlite3
from typing import Any

#: By the end of a stage's key, the role of its trials. The other stages' trials need no record.
_ROLES = {" cause pick": "screening", " cause confirm": "confirming", " controls": "control"}
_NOTES = "SELECT key, value FROM notes WHERE key IN ('job', 'profile', 'recommendation', 'searches')"
_STAGES = ("reach", "causes", "remedies", "controls", "reach", "causes", "remedies")


def list_searches_and_profiles(connection: sqlite3.Connection) -> None:
    notes = {key: json.loads(value) for key, value in connection.execute(_NOTES)}
    kind = (notes.get("job") or {}).get("kind")
    if not kind:
        return
    stored = [json.loads(key) for (key,) in connection.execute("SELECT key FROM conditions ORDER BY id")]
    experiments = [
        {"role": role, "conditions": plan["conditions"], "first": plan["problems"][0], "end": plan["problems"][1]}
        for key, plan in notes.get("profile", {}).items()
        for ending, role in _ROLES.items()
        if key.endswith(ending) and plan["conditions"]
    ]
    searches: dict[str, dict[str, Any]] = {}
    for condition in (condition for condition in stored if condition["length"]):
        endings = notes.get("searches", {}).get(condition["model"], {})
        axes, ending = condition | {"length": 0}, endings.get(condition["task"], {}).get("ending")
        # A profile searches before it does anything else, so a task's first series is its search.
        searched = json.dumps([axes["model"], axes["task"]] if kind == "profile" else axes, sort_keys=True)
        if kind != "profile" or not endings or condition["task"] in endings:
            searches.setdefault(searched, {"axes": _with_pairs(axes), "ending": ending})
    profiles = [
        {
            "model": model,
            "experiments": [
                experiment | {"conditions": list(map(_with_pairs, experiment["conditions"]))}
                for experiment in experiments
                if experiment["conditions"][0]["model"] == model
            ],
            **_as_finished(model, notes),
        }
        for model in dict.fromkeys(condition["model"] for condition in stored if kind == "profile")
    ]
    connection.execute("DELETE FROM notes WHERE key = 'profile'")
    for key, value in {"searches": list(searches.values()), "profiles": profiles}.items():
        connection.execute("REPLACE INTO notes VALUES (?, ?)", (key, json.dumps(value)))


def _as_finished(model: str, notes: dict[str, Any]) -> dict[str, Any]:
    """Mark every stage as done where a model's profile had ended, so that the same budget buys no more trials."""
    state = notes.get("profile", {})
    searched_again = any(
        key.startswith(f"{model} searched") and " again" in key and v is True for key, v in state.items()
    )
    if not (searched_again or notes.get("recommendation")):
        return {}
    return {
        "budget": state.get("budget"),
        "goal": {key: value for key, value in notes["job"].items() if key != "kind"},
        "stages": [{"kind": kind, "until": 0, "done": True} for kind in _STAGES],
    }


def _with_pairs(condition: dict[str, Any]) -> dict[str, Any]:
    return condition | {"settings": sorted(condition["settings"].items())}
