"""Batches that were sent to a service and not yet collected. Their calls are charged at their maximum cost."""

from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

from longreach.core.calls import Request
from longreach.store.calls import CallKey
from longreach.store.requests import Requests
from longreach.store.run import Store


@dataclass
class OpenBatch:
    """A batch that was sent, or is about to be, and whose replies are not collected yet."""

    #: longreach's name for the batch, which is also in the id of each of its requests.
    tag: str
    model: str
    #: The Unix time just before the batch was sent.
    since: float
    #: The ids of the budget holds on the batch's calls, in the order of its requests.
    holds: list[int]
    #: The service's id for the batch; None until the service is known to have accepted it.
    id: str | None = None
    #: The thinking-token allowance of each request.
    thinking_tokens: list[int] = field(default_factory=list)


class Held(NamedTuple):
    """A call whose maximum cost is reserved in the budget while its reply is awaited."""

    key: CallKey
    request: Request
    tokens: int
    cost: float | None


class OpenBatches:
    """Reads and writes a run's list of open batches."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._requests = Requests(store.database)

    def all(self) -> list[OpenBatch]:
        return [OpenBatch(**values) for values in self._store.manifest.open_batches.get()]

    def save(self, batch: OpenBatch) -> None:
        self._store.manifest.open_batches.set([*self._without(batch), asdict(batch)])

    def remove(self, batch: OpenBatch, *, release: bool = True) -> None:
        """Remove a batch from the list. Without `release`, its calls stay charged to the budget."""
        with self._store.database.transaction():
            self._store.manifest.open_batches.set(self._without(batch))
            for hold in batch.holds if release else ():
                self._store.calls.release(hold)

    def held(self, hold: int) -> Held:
        sql = "SELECT scope, step, model, request, role, tokens, cost FROM calls WHERE id = ?"
        scope, step, model, request, role, tokens, cost = self._store.database.row(sql, hold)
        return Held(CallKey(scope, step, model), replace(self._requests.load(request), role=role), tokens, cost)

    def _without(self, batch: OpenBatch) -> list[dict[str, object]]:
        return [values for values in self._store.manifest.open_batches.get() if values["tag"] != batch.tag]
