"""The tasks of a profile, for each kind of material: documents, a repository, logs, or none."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from longreach.core.errors import InputError
from longreach.strategies.base import make_strategy
from longreach.strategies.compaction import Compaction
from longreach.study.definition import Study
from longreach.tasks.repository.base import open_repository
from longreach.tasks.repository.call_chain import CallChain
from longreach.tasks.repository.find_function import FindFunction
from longreach.workflows.profile.compactions import COMPACTIONS

_ON_CONVERSATIONS = ("chat-recall", "chat-latest", "chat-rule", "chat-tool")
#: The tasks that a profile makes up, the easiest first.
_GENERATED = ("needle", "needle-chain", "distance")
#: With fewer functions to ask for, a search could never show that a length holds.
_FEWEST_FUNCTIONS = 24


class Roles(NamedTuple):
    #: The tasks whose reach is sought, and those that take their place for a model that can do none of them.
    searched: list[str]
    easier: list[str]
    #: Generated tasks that show how general a failure on the user's material is.
    controls: list[str]


def roles_of(tasks: Sequence[str]) -> Roles:
    generated = [task for task in _GENERATED if task in tasks]
    if own := [task for task in tasks if task not in generated]:
        return Roles(own, [], generated)
    # Matching the question's words solves the easiest task, so it is kept for models that fail the rest.
    return Roles(generated[1:], generated[:1], [])


def profile_study(changes: Mapping[str, Any]) -> Study:
    """The tasks of a profile, with the user's keys. Each task's first setting is the one whose reach is sought."""
    keys = dict(changes)
    if keys.get("logs"):
        return Study(title="profile", parts=_conversation_parts(keys), **keys)
    filler = keys.pop("filler", None) or keys.get("docs")
    shared = {"filler": filler} if filler else {}
    if keys.get("docs") and not keys.get("questions") and (code := _repository_parts(keys)):
        parts = [*code, {"task": "needle", **shared}]
    elif keys.get("docs"):
        own = {"task": "doc-qa", "settings": {"needs": "any"}}
        parts = [own, {"task": "needle", **shared}, {"task": "needle-chain", "settings": {"needles": 4}, **shared}]
    else:
        parts = [
            {"task": "needle-chain", "settings": {"needles": [4, 2, 8]}, **shared},
            {"task": "distance", "settings": {"direction": ["forward", "backward"]}, **shared},
            {"task": "needle", **shared},
        ]
    return Study(title="profile", parts=parts, **keys)


def _conversation_parts(keys: Mapping[str, Any]) -> list[dict[str, Any]]:
    if keys.get("docs") or keys.get("filler"):
        raise InputError("A profile is about either documents or conversations; give only --logs, or leave it out.")
    for name in keys.get("strategy", ()):
        if not isinstance(make_strategy(name), Compaction):
            raise InputError(f"{name} does not compact a conversation; choose among {', '.join(COMPACTIONS)}.")
    return [
        {"task": task} for task in ([*_ON_CONVERSATIONS, "chat-qa"] if keys.get("questions") else _ON_CONVERSATIONS)
    ]


def _repository_parts(keys: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the study's parts on a repository's own code; none if the folder is mostly prose or has little code."""
    given = {"docs": keys["docs"], "keep_secrets": bool(keys.get("keep_secrets"))}
    repository = open_repository(**given)
    if not (repository.is_code and repository.files and CallChain(**given).has_room()):
        return []
    chain = {"task": "call-chain", "settings": {"needles": [4, 2]}}
    return [chain, {"task": "find-function"}] if len(FindFunction(**given).targets) >= _FEWEST_FUNCTIONS else [chain]
