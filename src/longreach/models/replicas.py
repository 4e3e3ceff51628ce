"""Several servers, or workers, of one model behind one name."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from longreach.core.calls import Reply, Request
from longreach.core.errors import InputError
from longreach.core.seeds import stable_hash
from longreach.core.text import Span
from longreach.models.base import CallError, Model, ModelInfo
from longreach.models.spec import ModelSpec

# A member that failed is passed over for this long at first, and twice as long with each further failure.
_REST, _LONGEST_REST = 1.0, 60.0


@dataclass
class _Replica:
    model: Model
    info: ModelInfo | None = None
    running: int = 0
    failures: int = 0
    rests_until: float = 0.0


class Fleet(Model):
    """Prompts that start alike go to one member, whose cache holds their start; if it fails, to the next."""

    def __init__(self, spec: ModelSpec, members: Sequence[Model]) -> None:
        super().__init__(spec)
        self._members = [_Replica(model) for model in members]
        self._info = ModelInfo()
        for model in members:
            self.refused |= model.refused
            model.refused = self.refused

    def known(self) -> ModelInfo:
        return self._members[0].model.known() if self._members else ModelInfo()

    async def open(self) -> ModelInfo:
        results = await asyncio.gather(*(member.model.open() for member in self._members), return_exceptions=True)
        infos = [result for result in results if isinstance(result, ModelInfo)]
        for member, result in zip(self._members, results, strict=True):
            if isinstance(result, ModelInfo):
                member.info = result
            elif infos and isinstance(result, InputError | CallError):
                self._rest(member)
            else:
                raise result
        if len({info.revision for info in infos}) > 1:
            raise InputError(f"The servers of {self.spec.model} hold different weights; give them all the same.")
        self._info = replace(
            infos[0],
            window=min((info.window for info in infos if info.window), default=None),
            concurrency=infos[0].concurrency * len(self._members),
        )
        return self._info

    async def complete(self, request: Request) -> Reply:
        member = self._choose(request)
        member.running += 1
        try:
            member.info = member.info or await self._reopen(member)
            reply = await member.model.complete(request)
        except CallError as error:
            if error.kind == "transient":
                self._rest(member)
            raise
        except asyncio.CancelledError:  # The engine's time limit: a server that hangs is as dead as one that refuses.
            self._rest(member)
            raise
        finally:
            member.running -= 1
        member.failures = 0
        return reply

    async def count(self, request: Request) -> int | None:
        member = self._choose(request)
        return await member.model.count(request) if member.info else None

    async def close(self) -> None:
        await asyncio.gather(*(member.model.close() for member in self._members))

    def _choose(self, request: Request) -> _Replica:
        """Choose a member by rendezvous hashing, so that a member's loss moves only its own prompts."""
        now = time.monotonic()
        start = next(((s.source.digest, s.start) for s in request.prompt if isinstance(s, Span)), request.digest)
        ranked = sorted(enumerate(self._members), key=lambda pair: stable_hash(start, pair[0]))
        awake = [member for _, member in ranked if member.rests_until <= now]
        if not awake:
            return min(self._members, key=lambda member: member.rests_until)
        if request.shared_prefix:
            return awake[0]
        share = self._info.concurrency / len(self._members)
        return next((member for member in awake if member.running < share), awake[0])

    async def _reopen(self, member: _Replica) -> ModelInfo:
        try:
            return await member.model.open()
        except InputError as error:
            raise CallError("transient", str(error)) from None

    def _rest(self, member: _Replica) -> None:
        if member.rests_until <= time.monotonic():  # Calls that were under way report the same failure.
            member.rests_until = time.monotonic() + min(_REST * 2**member.failures, _LONGEST_REST)
            member.failures += 1
