"""Continuous batching, with one copy of the key-value cache for prompts that start alike."""

import time
from collections import deque
from typing import Any

import numpy as np

from longreach.models.local import attention
from longreach.models.local.attention import Abandoned, TokenChunk
from longreach.models.local.cache import PAGE, CachedSequence, Extent, Pool, shared_start, size_of
from longreach.models.local.hardware import free_memory, out_of_memory, pack_linear_layers, release_memory
from longreach.models.local.job import GenerationJob, NoMemory, choose_tokens

SMALLEST_CHUNK = 32
# Limits on the sequences that are kept for later prompts with the same prefix. On a CPU they use main memory.
MOST_IDLE_SEQUENCES = 128
MOST_IDLE_BYTES_ON_CPU = 2 * 2**30


class Batcher:
    """Runs jobs together: each step decodes a token for every running job, and reads a chunk of the next prompts."""

    def __init__(self, model: Any, stops: frozenset[int]) -> None:
        attention.use_packed_attention(model)
        pack_linear_layers(model)
        self._model = model
        self._stops = stops
        self._pool = Pool()
        self._waiting: deque[tuple[GenerationJob, CachedSequence]] = deque()
        self._running: dict[GenerationJob, CachedSequence] = {}
        #: Finished jobs' sequences, the least recently used first.
        self._idle: list[CachedSequence] = []
        on_cpu = model.device.type == "cpu"
        self._full_chunk = self._chunk = 512 if on_cpu else 8192
        size = attention.bytes_per_token(model)
        #: In tokens: what the device could hold, what all sequences may take, and what idle ones may.
        self._room = free_memory(model) // size
        self._budget = self._room // 2 if on_cpu else self._room * 3 // 4
        self._idle_budget = MOST_IDLE_BYTES_ON_CPU // size if on_cpu else self._budget // 2

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running)

    def add(self, job: GenerationJob) -> None:
        self._waiting.append((job, _unread(job)))

    def step(self) -> None:
        for job in [job for job in self._running if job.future.done()]:
            self._retire(job)
        try:
            self._advance()
            return
        except Abandoned:
            return
        except Exception as error:
            if not out_of_memory(error):
                for job in self._running:
                    job.end(error)
                self._running.clear()
                return
        # Outside the handler, whose traceback would keep the failed pass's tensors alive.
        self._shrink()
        release_memory()

    def _advance(self) -> None:
        if not (plan := self._plan()):
            return
        logits = attention.forward(
            self._model, self._pool, list(plan.values()), lambda: all(job.future.done() for job in plan)
        )
        jobs = [job for job, chunk in plan.items() if chunk.wants_logits]
        choose_tokens(jobs, logits, self._stops)
        for job in jobs:
            self._running[job].tokens[plan[job].sequence.known] = job.reply[-1]
            if job.complete:
                self._retire(job)
                job.end()
        if not self._running:
            self._chunk = self._full_chunk

    def _plan(self) -> dict[GenerationJob, TokenChunk]:
        plan: dict[GenerationJob, TokenChunk] = {}
        left = self._chunk
        jobs = deque(self._running)
        while jobs or (left > 0 and self._admit(jobs)):
            job = jobs.popleft()
            unread = len(job.prompt) + len(job.reply) - self._running[job].known
            size = min(unread, max(left, 1))
            plan[job] = TokenChunk(self._running[job], size, wants_logits=size == unread)
            left -= size
        return plan

    def _admit(self, jobs: deque[GenerationJob]) -> bool:
        """Start the next waiting job, unless memory is short or a running job is about to cache more of its prefix."""
        while self._waiting and (self._waiting[0][0].future.done() or self._waiting[0][0].capacity > self._room):
            self._waiting.popleft()[0].end(NoMemory())
        if not self._waiting:
            return False
        job, sequence = self._waiting[0]
        # The last token is always read, for its logits.
        wanted, count, donor, coming = sequence.tokens[: len(job.prompt) - 1], 0, None, 0
        for other in [*self._running.values(), *self._idle]:
            alike = shared_start(wanted, other.tokens)
            coming = max(coming, alike)
            if min(alike, other.known) > count:
                count, donor = min(alike, other.known), other
        needed = job.capacity - (count - count % PAGE)
        if coming > count + SMALLEST_CHUNK or not self._has_memory(needed, donor if count >= PAGE else None):
            return False
        self._waiting.popleft()
        self._running[job] = sequence
        if donor in self._idle:
            self._idle.remove(donor)
            self._idle.append(donor)
        if self._pool.free < needed:
            self._repack(sequence, needed, donor if count >= PAGE else None)
            if donor not in (*self._idle, *self._running.values()):
                needed, count, donor = job.capacity, 0, None
        if not job.reply:
            job.cached, job.started = count, time.monotonic()
        self._pool.place(sequence, donor, count)
        jobs.append(job)
        return True

    def _has_memory(self, needed: int, donor: CachedSequence | None) -> bool:
        kept = [*self._running.values(), *filter(None, [donor])]
        return not self._running or needed <= self._pool.free or size_of(kept) + needed <= self._budget

    def _repack(self, new: CachedSequence, needed: int, donor: CachedSequence | None) -> None:
        """Make room for a new sequence, and for more, so that repacking is rare."""
        running = [sequence for sequence in self._running.values() if sequence is not new]
        most = min(self._budget - needed, size_of(running) + self._idle_budget)
        # The donor was used last, so it is dropped last.
        while self._idle and self._idle[0] is not donor and size_of([*running, *self._idle]) > most:
            del self._idle[0]
        used = size_of(kept := [*running, *self._idle]) + needed
        self._pool.repack(kept, max(used, min(used + max(needed, used // 4), self._budget)))
        release_memory()

    def _retire(self, job: GenerationJob) -> None:
        sequence = self._running.pop(job)
        lent = sum(extent.size for extent in sequence.borrowed)
        if sequence.known <= lent:
            return
        sequence.tokens = sequence.tokens[: sequence.known]
        sequence.own = Extent(sequence.own.start, sequence.known - lent)
        # Idle sequences that are nearly a prefix of the new one would only crowd others out.
        self._idle = [old for old in self._idle if shared_start(old.tokens, sequence.tokens) < old.known - 2 * PAGE]
        self._idle = [*self._idle[1 - MOST_IDLE_SEQUENCES :], sequence]

    def _shrink(self) -> None:
        """Recover from running out of memory, by starting the running jobs again in an empty pool.

        The next try has a smaller pool if this one held more than a job, else a smaller chunk. Then the job fails.
        """
        jobs, capacity = list(self._running), self._pool.capacity
        if len(jobs) > 1 or self._idle or (jobs and capacity > jobs[0].capacity):
            self._budget = min(self._budget, max(capacity, sum(job.capacity for job in jobs))) // 2
        elif self._chunk > SMALLEST_CHUNK:
            self._chunk //= 2
        elif jobs:
            self._room, self._chunk = jobs[0].capacity - 1, self._full_chunk
        self._pool, self._running, self._idle = Pool(), {}, []
        self._waiting.extendleft((job, _unread(job)) for job in reversed(jobs))


def _unread(job: GenerationJob) -> CachedSequence:
    # No token has the number -1, so the room for a reply matches no prompt.
    return CachedSequence(np.array(job.prompt + job.reply + [-1] * (job.max_tokens - len(job.reply)), np.int64))
