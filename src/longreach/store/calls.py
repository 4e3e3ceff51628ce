"""Every call that a run made, kept as it arrived, so that none is paid for twice."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from longreach.core.calls import Reply, Request, Usage
from longreach.store.database import Database
from longreach.store.packing import to_json
from longreach.store.requests import Requests

#: The scope of the calls that are made only to learn how a server counts.
PROBES = "calibration"
#: The scope of the calls that any trial may reuse, and the start of the note that lists those which one scope used.
_SHARED, _SHARED_BY = "reusable", "shared calls:"


class CallKey(NamedTuple):
    """Identifies a call by its trial and step; with the request's digest, it is the replay key."""

    scope: str
    step: int
    model: str


def shared_key(model: str) -> CallKey:
    """Return the key under which a model's calls are stored when any trial may reuse them."""
    return CallKey(_SHARED, 0, model)


@dataclass(frozen=True)
class Call:
    """A stored request with its reply."""

    request: Request
    reply: Reply
    role: str
    model: str


@dataclass(frozen=True)
class Spending:
    """The calls, prompt tokens and cost of one model in one role. `cost` is None where any price was unknown."""

    model: str
    role: str
    calls: int
    prompt_tokens: int
    cost: float | None


class Calls:
    """Reads and writes the table of calls."""

    def __init__(self, database: Database, requests: Requests) -> None:
        self._db = database
        self._requests = requests

    def find(self, key: CallKey, request: Request) -> Reply | None:
        """Return the stored reply to a request, or None. A call that ended in `error` is never replayed."""
        row = self._db.row(
            "SELECT reply FROM calls WHERE scope = ? AND step = ? AND model = ? AND replay "
            "AND request = (SELECT id FROM requests WHERE digest = ?)",
            *key,
            bytes.fromhex(request.digest),
        )
        return _reply(row[0]) if row else None

    def save(self, key: CallKey, request: Request, reply: Reply, tokens: int, cost: float | None) -> None:
        """Store a finished call, with the `tokens` and `cost` that it counts for in the budget."""
        body = _body(reply)
        self._insert(key, request, reply.failure != "error", tokens, cost, body)

    def hold(self, key: CallKey, request: Request, tokens: int, cost: float | None) -> int:
        """Charge for a call before it is sent, so that one lost in flight still counts in the budget."""
        return self._insert(key, request, False, tokens, cost, None)

    def settle(self, hold: int, reply: Reply, tokens: int, cost: float | None, *, replay: bool) -> None:
        """Store the reply to a held call, with what the call really cost."""
        sql = "UPDATE calls SET replay = ?, tokens = ?, cost = ?, reply = ? WHERE id = ?"
        self._db.execute(sql, replay, tokens, cost, _body(reply), hold)

    def release(self, hold: int) -> None:
        self._db.execute("DELETE FROM calls WHERE id = ?", hold)

    def forget(self, key: CallKey, request: Request) -> None:
        """Stop replaying a stored call, so that it is sent again. Its cost still counts in the budget."""
        self._forget(key, self._requests.find(request))

    def forget_scope(self, scope: str) -> None:
        """Stop replaying all calls of a scope, so that they are sent again. Their cost still counts in the budget."""
        self._db.execute("UPDATE calls SET replay = 0 WHERE scope = ?", scope)
        for model, request in self._shared_by(scope).values():
            self._forget(shared_key(model), request)

    def _forget(self, key: CallKey, request: int | None) -> None:
        sql = "UPDATE calls SET replay = 0 WHERE scope = ? AND step = ? AND model = ? AND request = ?"
        self._db.execute(sql, *key, request)

    def first_by_scope(self) -> dict[str, int]:
        """Return the id of each scope's first call that has a reply to replay, those that it shares included."""
        first = dict(self._db.rows("SELECT scope, min(id) FROM calls WHERE replay GROUP BY scope"))
        sql = "SELECT model, request, id FROM calls WHERE scope = ? AND replay"
        shared = {(model, request): call for model, request, call in self._db.rows(sql, _SHARED)}
        for key, steps in self._db.rows("SELECT key, value FROM notes WHERE key GLOB ?", f"{_SHARED_BY}*"):
            scope = key.removeprefix(_SHARED_BY)
            for call in filter(None, (shared.get(tuple(step)) for step in json.loads(steps).values())):
                first[scope] = min(call, first.get(scope, call))
        return first

    def first_answer(self, model: str) -> Reply | None:
        """Return the model's first stored reply to a trial's call."""
        sql = "SELECT reply FROM calls WHERE model = ? AND replay AND scope != ? ORDER BY id LIMIT 1"
        row = self._db.row(sql, model, PROBES)
        return _reply(row[0]) if row else None

    def of(self, scope: str) -> list[Call]:
        """Return a scope's answered calls in order, with the latest attempt at each step."""
        columns = "SELECT step, request, reply, role, model, max(id) FROM calls WHERE reply IS NOT NULL AND"
        rows = {row[0]: row for row in self._db.rows(f"{columns} scope = ? GROUP BY step", scope)}
        for step, (model, request) in self._shared_by(scope).items():
            row = self._db.row(
                f"{columns} scope = ? AND step = ? AND model = ? AND request = ?", *shared_key(model), request
            )
            rows |= {int(step): row} if row[1] else {}
        return [Call(self._requests.load(row[1]), _reply(row[2]), row[3], row[4]) for _, row in sorted(rows.items())]

    def note_shared(self, scope: str, step: int, model: str, request: Request) -> None:
        """Record that a scope's step is a call that any trial may reuse, so that it is shown among the scope's."""
        shared = self._shared_by(scope) | {str(step): [model, self._requests.find(request)]}
        self._db.execute("REPLACE INTO notes VALUES (?, ?)", _SHARED_BY + scope, json.dumps(shared))

    def _shared_by(self, scope: str) -> dict[str, list[Any]]:
        row = self._db.row("SELECT value FROM notes WHERE key = ?", _SHARED_BY + scope)
        return json.loads(row[0]) if row else {}

    def answered(self, scope: str) -> int:
        """Count a scope's calls that have a reply to replay, its judge's and those that it shares included."""
        sql = "SELECT count(*) FROM calls WHERE scope IN (?, ?) AND replay"
        own = int(self._db.row(sql, scope, f"{scope}:judge")[0])
        sql = "SELECT 1 FROM calls WHERE scope = ? AND step = ? AND model = ? AND request = ? AND replay"
        shared = self._shared_by(scope).values()
        return own + sum(bool(self._db.row(sql, *shared_key(model), request)) for model, request in shared)

    def unanswered(self) -> int:
        """Count the requests that are charged at their maximum cost because no reply has come."""
        return int(self._db.row("SELECT count(*) FROM calls WHERE reply IS NULL AND role != 'embedder'")[0])

    def cached_tokens(self, model: str) -> int:
        """Count the prompt tokens that the model's server read from its cache."""
        sql = "SELECT total(min(json_extract(reply, '$.usage.cache_read'), tokens)) FROM calls WHERE model = ?"
        return int(self._db.row(sql, model)[0])

    def spending(self) -> list[Spending]:
        rows = self._db.rows(
            "SELECT model, role, count(*), sum(tokens), "
            "CASE WHEN sum(cost IS NULL AND tokens) = 0 THEN total(cost) END "
            "FROM calls GROUP BY model, role ORDER BY min(id)"
        )
        return [Spending(*row) for row in rows]

    def _insert(
        self, key: CallKey, request: Request, replay: bool, tokens: int, cost: float | None, reply: str | None
    ) -> int:
        with self._db.transaction():
            return self._db.execute(
                "INSERT INTO calls (scope, step, model, request, role, replay, tokens, cost, reply) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *key,
                self._requests.save(request),
                request.role,
                replay,
                tokens,
                cost,
                reply,
            )


def _body(reply: Reply) -> str:
    return to_json(_changed(reply) | {"usage": _changed(reply.usage)}) or ""


def _changed(record: Reply | Usage) -> dict[str, object]:
    """Return the fields that differ from their defaults; only those are stored."""
    return {name: value for name, value in vars(record).items() if value != getattr(type(record), name)}


def _reply(body: str) -> Reply:
    values = json.loads(body)
    values["usage"] = Usage(**values.get("usage", {}))
    values["notes"] = tuple(values.get("notes", ()))
    values["probabilities"] = tuple(tuple(map(tuple, place)) for place in values.get("probabilities", ()))
    return Reply(**values)
