"""Continuous batching, with the key-value cache reused across prompts that start alike."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from longreach.models.local import attention
from longreach.models.local.attention import Abandoned, KVCache, TokenChunk
from longreach.models.local.hardware import free_memory, out_of_memory, pack_linear_layers, release_memory
from longreach.models.local.job import GenerationJob, NoMemory

SMALLEST_CHUNK = 32
# Limits on the caches that are kept for later prompts with the same prefix. On a CPU they use main memory.
MOST_IDLE_CACHES = 64
MOST_IDLE_BYTES_ON_CPU = 2 * 2**30


class Batcher:
    """Runs jobs together: each step decodes a token for every running job, and reads a chunk of the next prompts."""

    def __init__(self, model: Any, stops: frozenset[int]) -> None:
        attention.use_packed_attention(model)
        pack_linear_layers(model)
        self._model = model
        self._stops = stops
        self._waiting: deque[GenerationJob] = deque()
        self._running: dict[GenerationJob, KVCache] = {}
        #: Finished jobs' caches, the least recently used first.
        self._idle: list[KVCache] = []
        on_cpu = model.device.type == "cpu"
        self._full_chunk = self._chunk = 512 if on_cpu else 2048
        size = attention.bytes_per_token(model)
        #: In tokens: what the device could hold, what all caches may take, and what idle ones may.
        self._room = free_memory(model) // size
        self._budget = self._room // 2 if on_cpu else self._room * 3 // 4
        self._idle_budget = MOST_IDLE_BYTES_ON_CPU // size if on_cpu else self._budget

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running)

    def add(self, job: GenerationJob) -> None:
        self._waiting.append(job)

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
        plan = self._plan()
        if not plan:
            return
        logits = attention.forward(self._model, list(plan.values()), lambda: all(job.future.done() for job in plan))
        for job, row in zip((job for job, piece in plan.items() if piece.wants_logits), logits, strict=True):
            job.choose(row, self._stops)
            if job.complete:
                self._retire(job)
                job.end()

    def _plan(self) -> dict[GenerationJob, TokenChunk]:
        plan: dict[GenerationJob, TokenChunk] = {}
        left = self._chunk
        jobs = deque(self._running)
        while jobs or (left > 0 and self._admit(jobs)):
            job = jobs.popleft()
            cache = self._running[job]
            known, size = len(cache.tokens), len(job.prompt)
            unread = job.prompt[known:] + job.reply[max(0, known - size) :]
            tokens = unread[: max(left, 1)]
            plan[job] = TokenChunk(cache, tokens, wants_logits=len(tokens) == len(unread))
            left -= len(tokens)
        return plan

    def _admit(self, jobs: deque[GenerationJob]) -> bool:
        """Start the next waiting job, unless memory is short or a running job is about to cache more of its prefix."""
        while self._waiting and (self._waiting[0].future.done() or self._waiting[0].capacity > self._room):
            self._waiting.popleft().end(NoMemory())
        if not self._waiting:
            return False
        job = self._waiting[0]
        if self._running and job.capacity + sum(other.capacity for other in self._running) > self._budget:
            return False
        # The last token is always read, for its logits.
        wanted = job.prompt[:-1]
        matches = ((shared_start(wanted, cache.tokens), cache) for cache in [*self._running.values(), *self._idle])
        count, donor = max(matches, key=lambda match: match[0], default=(0, None))
        if any(shared_start(wanted, other.prompt) > count + SMALLEST_CHUNK for other in self._running):
            return False
        if donor in self._idle:
            self._idle.remove(donor)
            self._idle.append(donor)
        self._waiting.popleft()
        self._running[job] = cache = KVCache(job.capacity)
        self._evict()
        if not job.reply:
            job.cached, job.started = count, time.monotonic()
        if donor and count:
            cache.start_from(donor, count)
        jobs.append(job)
        return True

    def _retire(self, job: GenerationJob) -> None:
        cache = self._running.pop(job)
        # Drop idle caches that are nearly a prefix of the new one; they would only crowd others out.
        self._idle = [old for old in self._idle if shared_start(old.tokens, cache.tokens) < 0.95 * len(old.tokens)]
        self._idle.append(cache)
        self._evict()

    def _evict(self) -> None:
        spare = self._budget - sum(job.capacity for job in self._running)
        while self._idle:
            held = sum(cache.capacity for cache in self._idle)
            few = len(self._idle) == 1 or (len(self._idle) <= MOST_IDLE_CACHES and held <= self._idle_budget)
            if few and held <= max(spare, 0 if self._running else self._room // 2):
                return
            del self._idle[0]

    def _shrink(self) -> None:
        """Recover from running out of memory: drop idle caches, else requeue a job, else halve the chunk, else fail the
        job.
        """
        if self._idle:
            self._idle.clear()
            self._idle_budget //= 2
        elif len(self._running) > 1:
            self._waiting.appendleft(self._running.popitem()[0])
            self._budget = sum(job.capacity for job in self._running)
        elif self._chunk > SMALLEST_CHUNK:
            self._chunk //= 2
        elif self._running:
            job, _ = self._running.popitem()
            self._room = job.capacity - 1
            self._chunk = self._full_chunk
            job.end(NoMemory())


def shared_start(first: Sequence[int], second: Sequence[int]) -> int:
    """Count the tokens that two lists share at their start. Comparing slices keeps the loop in C."""
    count, limit, stride = 0, min(len(first), len(second)), 512
    while stride:
        while count + stride <= limit and first[count : count + stride] == second[count : count + stride]:
            count += stride
        stride //= 8
    return count
