"""The manifest: everything that a run records beside its trials, calls and problems, with the type of each entry.

An entry is one JSON value in the table `notes`. The keys are part of the run format, so changing one takes a migration.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypedDict, TypeVar

from longreach.core.results import Condition
from longreach.store.database import Database
from longreach.store.materials import KnownMaterials

T = TypeVar("T")

#: The fields of a dataclass or a model from a higher layer, which checks them when it is built from them.
Fields: TypeAlias = dict[str, Any]


class CommandRecord(TypedDict):
    #: The conditions that the command named, without their lengths.
    axes: list[Fields]
    #: The id of the last call that was stored before the command began.
    last_call: int


#: The reported token counts that were shown to be of whole and of cut prompts, and the size from which prompts are cut.
TruncationRecord = TypedDict("TruncationRecord", {"whole": list[int], "cut": list[int], "from": int | None})


@dataclass(frozen=True)
class ManifestEntry(Generic[T]):
    """One value of the manifest. `empty` gives the value of an entry that was never set."""

    database: Database
    key: str
    empty: Callable[[], T]
    #: For a value that names the user's files, which are stored as digests.
    materials: KnownMaterials | None = None

    def get(self) -> T:
        row = self.database.row("SELECT value FROM notes WHERE key = ?", self.key)
        value: T = json.loads(row[0]) if row else self.empty()
        return self.materials.shown(value) if self.materials else value

    def set(self, value: T) -> None:
        stored = self.materials.stored(value) if self.materials else value
        self.database.execute("REPLACE INTO notes VALUES (?, ?)", self.key, json.dumps(stored))


def _none() -> None:
    return None


class Manifest:
    """A run's entries: attributes for those that a run has once, and methods for those of a model or a kind."""

    def __init__(self, database: Database, materials: KnownMaterials) -> None:
        self._database, self._materials = database, materials

        #: The release that last wrote to the run.
        self.version: ManifestEntry[str | None] = ManifestEntry(database, "version", _none)
        #: The studies that were run, oldest first.
        self.studies: ManifestEntry[list[Fields]] = ManifestEntry(database, "studies", list, materials)
        #: For a search, a profile or a verification, its `kind` and its goal.
        self.job: ManifestEntry[Fields | None] = ManifestEntry(database, "job", _none)
        #: By subject, such as a model or a filler: the facts that later commands must match.
        self.identity: ManifestEntry[dict[str, Fields]] = ManifestEntry(database, "identity", dict)
        #: The files and rows that were read and left out.
        self.inputs: ManifestEntry[Fields] = ManifestEntry(database, "inputs", dict)
        self.last_command: ManifestEntry[CommandRecord] = ManifestEntry(
            database, "last command", lambda: {"axes": [], "last_call": 0}, materials
        )
        #: For each command that made calls: the id of the last call before it, and its start in seconds since 1970.
        self.call_dates: ManifestEntry[list[tuple[int, int]]] = ManifestEntry(database, "call dates", list)
        #: By user's function, and by each thing that it reads: the digests which that had during the run.
        self.function_states: ManifestEntry[dict[str, dict[str, list[str]]]] = ManifestEntry(
            database, "function states", dict
        )
        self.warnings: ManifestEntry[list[str]] = ManifestEntry(database, "warnings", list)
        #: For each of those that a later command may mend: its cause, and the model that it is about.
        self.warning_causes: ManifestEntry[dict[str, list[str]]] = ManifestEntry(database, "warning causes", dict)
        self.open_batches: ManifestEntry[list[Fields]] = ManifestEntry(database, "batches", list)
        #: By the trial's number, whether a reviewer found the reply right.
        self.reviews: ManifestEntry[dict[str, bool]] = ManifestEntry(database, "reviews", dict)

        #: By model, its windows.
        self.models: ManifestEntry[dict[str, Fields]] = ManifestEntry(database, "models", dict)
        #: The models whose lengths are estimates.
        self.estimated: ManifestEntry[list[str]] = ManifestEntry(database, "estimated", list)
        #: By model under test, the hub name of the local judge, once that has decided one of the model's trials.
        self.local_judges: ManifestEntry[dict[str, str]] = ManifestEntry(database, "local judges", dict)
        #: By model, what its logs say of the user's agent.
        self.agents: ManifestEntry[dict[str, Fields | None]] = ManifestEntry(database, "conversations", dict)
        #: The searches, each with how it ended.
        self.searches: ManifestEntry[list[Fields]] = ManifestEntry(database, "searches", list, materials)
        #: For each model and budget, the stages and experiments of its profile.
        self.profiles: ManifestEntry[list[Fields]] = ManifestEntry(database, "profiles", list, materials)

        #: What `retrieve` searches on the user's documents where it does not say: "collection" or "context".
        self.retrieval_scope: ManifestEntry[str] = ManifestEntry(database, "retrieval scope", lambda: "collection")
        #: The rows of the user's question set that no task asks, but for those that the user rejected or repeated.
        self.set_aside: ManifestEntry[list[str]] = ManifestEntry(database, "set aside", list)

        #: For a verification: its servers, its lengths and how it ended.
        self.verification: ManifestEntry[Fields | None] = ManifestEntry(database, "verification", _none)

        #: The study whose questions are still being made.
        self.study_awaiting_questions: ManifestEntry[Fields | None] = ManifestEntry(
            database, "writing", _none, materials
        )
        #: The documents that the run's own question set is about.
        self.question_documents: ManifestEntry[str | None] = ManifestEntry(database, "questions from", _none, materials)
        #: The digest of the user's question set whose evidence was searched for.
        self.completed_set: ManifestEntry[str | None] = ManifestEntry(database, "questions completed from", _none)

    def question_outcomes(self, kind: str) -> ManifestEntry[dict[str, Fields]]:
        """By the candidate's number: its writer, its question, and why it was rejected."""
        return ManifestEntry(self._database, f"questions:{kind}", dict)

    def questions_saved(self, kind: str) -> ManifestEntry[int]:
        """How many kept questions have been added to the set's file."""
        return ManifestEntry(self._database, f"questions saved:{kind}", int)

    def questions_filled(self, kind: str) -> ManifestEntry[int]:
        """How many questions had been asked for when the writing last finished."""
        return ManifestEntry(self._database, f"questions filled:{kind}", int)

    def observations(self, model: str) -> ManifestEntry[Fields | None]:
        """What the model's replies have shown of it and of its server."""
        return ManifestEntry(self._database, f"observed:{model}", _none)

    def truncation(self, model: str) -> ManifestEntry[TruncationRecord]:
        return ManifestEntry(self._database, f"truncation:{model}", lambda: {"whole": [], "cut": [], "from": None})

    def drops_tools(self, model: str) -> ManifestEntry[bool | None]:
        """Whether the model's server fails to pass on tool schemas, calls or results; None until that is tried."""
        return ManifestEntry(self._database, f"tools as text:{model}", _none)

    def length_scales(self, axes: Condition) -> ManifestEntry[list[tuple[int, float]]]:
        """The corrections of estimated lengths, each with the problem from which it applies."""
        name = self._materials.key([axes.model, axes.task, dict(axes.settings), axes.filler])
        return ManifestEntry(self._database, f"length scale:{name}", list)

    def shared_contexts(self, axes: Condition) -> ManifestEntry[list[Fields]]:
        """The contexts that a search has planned, each with its problems."""
        return ManifestEntry(self._database, f"shared contexts:{self._materials.key(axes.as_json())}", list)

    def token_count(self, request_hash: int) -> ManifestEntry[int | None]:
        """A service's free count of one request's tokens."""
        return ManifestEntry(self._database, f"count:{request_hash:x}", _none)

    def computed(self, key: str) -> ManifestEntry[object]:
        """The result of a strategy's own work, such as a retriever's, which is replayed on resume."""
        return ManifestEntry(self._database, key, _none)
