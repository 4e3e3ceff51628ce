"""Batches that were sent to a service and not yet collected. Their calls are held at the most they can cost."""

from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

from longreach.core.calls import Request
from longreach.store.calls import CallKey
from longreach.store.requests import Requests
from longreach.store.run import Store

_NOTE = "batches"


@dataclass
class OpenBatch:
    #: Our own name for it, which is also in the id of each of its requests.
    tag: str
    model: str
    #: Unix time, just before it was sent.
    since: float
    #: Its calls' holds, in the order of its requests.
    holds: list[int]
    #: The service's name for it; None until the service is known to have taken it.
    id: str | None = None
    #: The room for thinking that each request was given.
    thinking_tokens: list[int] = field(default_factory=list)


class Held(NamedTuple):
    key: CallKey
    request: Request
    tokens: int
    cost: float | None


class OpenBatches:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._requests = Requests(store.database)

    def all(self) -> list[OpenBatch]:
        return [OpenBatch(**values) for values in self._store.note(_NOTE, [])]

    def save(self, batch: OpenBatch) -> None:
        self._store.set_note(_NOTE, [*self._without(batch), asdict(batch)])

    def remove(self, batch: OpenBatch, *, release: bool = True) -> None:
        """Without `release`, what it may have cost still counts."""
        with self._store.database.transaction():
            self._store.set_note(_NOTE, self._without(batch))
            for hold in batch.holds if release else ():
                self._store.calls.release(hold)

    def held(self, hold: int) -> Held:
        sql = "SELECT scope, step, model, request, role, tokens, cost FROM calls WHERE id = ?"
        scope, step, model, request, role, tokens, cost = self._store.database.row(sql, hold)
        return Held(CallKey(scope, step, model), replace(self._requests.load(request), role=role), tokens, cost)

    def _without(self, batch: OpenBatch) -> list[dict[str, object]]:
        return [values for values in self._store.note(_NOTE, []) if values["tag"] != batch.tag]
