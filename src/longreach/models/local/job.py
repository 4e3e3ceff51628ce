"""The state of one call to a local model while its reply is generated."""

import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import torch


class NoMemory(Exception):
    """The call does not fit the device, even alone."""


@dataclass(eq=False)
class GenerationJob:
    """One call to a local model: its prompt, sampling settings and reply so far."""

    prompt: list[int]
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0
    top_p: float = 1.0
    top_k: int | None = None

    #: Resolved when the reply is whole; cancelling it drops the job.
    future: "Future[None]" = field(default_factory=Future)
    reply: list[int] = field(default_factory=list)
    #: Whether the model ended the reply itself.
    finished: bool = False
    #: Prompt tokens that came from another call's cache.
    cached: int = 0
    started: float = field(default_factory=time.monotonic)
    _generator: Any = None

    @property
    def capacity(self) -> int:
        return len(self.prompt) + self.max_tokens

    @property
    def complete(self) -> bool:
        return self.finished or len(self.reply) >= self.max_tokens

    def choose(self, logits: Any, stops: frozenset[int]) -> None:
        """Pick the next token and add it to the reply.

        Each job has its own generator, so batching does not affect sampling.
        """
        best = int(logits.argmax())
        if not torch.isfinite(logits[best]):
            raise ArithmeticError("the model's logits are not finite; set params.dtype to 'bfloat16' or 'float32'")
        token = self._sample(logits - logits[best]) if self.temperature > 0 else best
        self.reply.append(token)
        self.finished = token in stops

    def end(self, error: BaseException | None = None) -> None:
        with suppress(InvalidStateError):  # The job was cancelled meanwhile.
            if error:
                self.future.set_exception(error)
            else:
                self.future.set_result(None)

    def _sample(self, logits: Any) -> int:
        self._generator = self._generator or torch.Generator().manual_seed(self.seed % 2**63)
        chances = torch.softmax(logits.double() / self.temperature, dim=-1)
        if self.top_k or self.top_p < 1:
            ranked, order = chances.sort(descending=True)
            ranked[self.top_k or len(ranked) :] = 0
            ranked[ranked.cumsum(0) - ranked >= self.top_p * ranked.sum()] = 0
            chances = torch.zeros_like(chances).scatter_(0, order, ranked)
        return int(torch.multinomial(chances, 1, generator=self._generator))
