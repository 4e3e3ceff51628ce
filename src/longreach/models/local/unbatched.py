"""One call at a time through transformers' own `generate`, for architectures that cannot be packed."""

import time
from collections import deque
from typing import Any

import torch
from transformers import GenerationConfig

from longreach.models.local.hardware import out_of_memory, release_memory
from longreach.models.local.job import GenerationJob, NoMemory


class UnbatchedDecoder:
    """Runs jobs one at a time, with the same interface as `Batcher`."""

    def __init__(self, model: Any, stops: frozenset[int]) -> None:
        # The checkpoint's own settings, such as a repetition penalty, would change greedy replies.
        model.generation_config = GenerationConfig(do_sample=False, pad_token_id=min(stops, default=0))
        self._model = model
        self._stops = stops
        self._waiting: deque[GenerationJob] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def add(self, job: GenerationJob) -> None:
        self._waiting.append(job)

    def step(self) -> None:
        job = self._waiting.popleft()
        if job.future.done():
            return
        job.started = time.monotonic()
        try:
            self._generate(job)
            job.end()
        except Exception as error:
            job.end(NoMemory() if out_of_memory(error) else error)
        release_memory()

    def _generate(self, job: GenerationJob) -> None:
        def choose(tokens: Any, scores: Any) -> Any:
            job.choose(scores[0].float().cpu(), self._stops)
            forced = torch.full_like(scores, -torch.inf)
            forced[0, job.reply[-1]] = 0
            return forced

        def stop(tokens: Any, scores: Any, **_: Any) -> Any:
            return torch.tensor([job.complete or job.future.done()], device=tokens.device)

        prompt = torch.tensor([job.prompt], device=self._model.device)
        self._model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=job.max_tokens,
            logits_processor=[choose],
            stopping_criteria=[stop],
        )
