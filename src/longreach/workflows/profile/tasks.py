"""The tasks of a profile: those that declare a place in a profile of this kind of material."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

from longreach.core.errors import InputError
from longreach.sources.materials import Materials
from longreach.strategies.compaction import Compaction
from longreach.strategies.naming import make_strategy
from longreach.study.definition import Study
from longreach.study.questions import own_text_keys
from longreach.tasks.base import InProfile, ProfileKind, make_task, tasks
from longreach.tasks.repository.base import open_repository
from longreach.workflows.profile.compactions import COMPACTIONS

_ROLES = ("searched", "easier", "control")


class Roles(NamedTuple):
    """The names of a profile's tasks, by their `InProfile.role`."""

    searched: list[str]
    easier: list[str]
    controls: list[str]


def roles_of(names: Sequence[str]) -> Roles:
    members = next(found for kind in get_args(ProfileKind) if _searches_any(found := _members(kind), names))
    return Roles(
        *([name for name, place in members.items() if name in names and place.role == role] for role in _ROLES)
    )


def profile_study(given: Mapping[str, Any], materials: Materials) -> Study:
    """Return the study of a profile: the user's keys, and a part for each task that suits the material."""
    keys = {**given, **own_text_keys(given)}
    folder = keys.get("docs") if keys.get("docs") != keys.get("questions") else None
    kind, filler = _kind_of(keys, materials), keys.pop("filler", None) or folder
    parts = []
    for name, place in _members(kind).items():
        if _suits(name, keys, materials):
            generated = kind == "generated" or place.role != "searched"
            own = {"settings": dict(place.settings)} if place.settings else {}
            parts.append({"task": name, **own} | ({"filler": filler} if filler and generated else {}))
    return Study(title="profile", parts=parts, **keys)


def _kind_of(keys: Mapping[str, Any], materials: Materials) -> ProfileKind:
    if keys.get("logs"):
        if keys.get("docs") or keys.get("filler"):
            raise InputError("A profile is about either documents or conversations; give only --logs, or leave it out.")
        for name in keys.get("strategy", ()):
            if not isinstance(make_strategy(name), Compaction):
                raise InputError(f"{name} does not compact a conversation; choose among {', '.join(COMPACTIONS)}.")
        return "logs"
    if not keys.get("docs"):
        return "generated"
    if not keys.get("questions"):
        repository = open_repository(keys["docs"], materials)
        # A folder of mostly prose, or with too little code for the first task on code, is read as documents.
        if repository.is_code and repository.files and _suits(next(iter(_members("code"))), keys, materials):
            return "code"
    return "documents"


def _members(kind: ProfileKind) -> dict[str, InProfile]:
    found = {name: vars(task).get("profiles", {}).get(kind) for name, task in tasks.all().items()}
    return dict(sorted(((name, place) for name, place in found.items() if place), key=lambda pair: pair[1].order))


def _searches_any(members: Mapping[str, InProfile], names: Sequence[str]) -> bool:
    return any(place.role == "searched" and name in names for name, place in members.items())


def _suits(name: str, keys: Mapping[str, Any], materials: Materials) -> bool:
    files = {key: keys[key] for key in tasks.get(name).paths if keys.get(key)}
    return make_task(name, files, materials).suits_profile()
