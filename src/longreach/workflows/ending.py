"""How a command's work on a run ended."""

from dataclasses import dataclass
from pathlib import Path

from longreach.core.errors import RunStopped
from longreach.engine.records.stored_replies import note_on_old_replies
from longreach.engine.session import Session


@dataclass(frozen=True)
class Ending:
    folder: Path
    #: Trials that it was to do and that are still unfinished.
    remaining: int
    stopped: RunStopped | None = None
    #: Says when the replies of earlier commands are from, if the results rest on any.
    note: str | None = None

    @classmethod
    def of(cls, session: Session, remaining: int, stopped: RunStopped | None = None) -> "Ending":
        since = session.store.manifest.last_command.get()["last_call"]
        return cls(session.plan.folder, remaining, stopped, note_on_old_replies(session.store, since))
