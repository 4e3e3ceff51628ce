"""One call at a time through transformers' own `generate`, for architectures that cannot be packed.

A recurrent layer's cache cannot be cut back to a prefix, so a copy of the whole cache is kept where prompts part.
"""

import copy
import time
from collections import deque
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import GenerationConfig

from longreach.models.local.cache import PAGE, shared_start
from longreach.models.local.hardware import out_of_memory, release_memory
from longreach.models.local.job import GenerationJob, NoMemory, choose_tokens

#: A prompt that no other is yet known to share is expected to part from later ones within its last so many tokens.
_LIKELY_QUESTION = 256
_MOST_SNAPSHOTS = 3


class _Snapshot(NamedTuple):
    tokens: NDArray[np.int64]
    cache: Any


class SnapshotDecoder:
    """Runs jobs one at a time, with the same interface as `Batcher`."""

    def __init__(self, model: Any, stops: frozenset[int]) -> None:
        # The checkpoint's own settings, such as a repetition penalty, would change greedy replies.
        model.generation_config = GenerationConfig(do_sample=False, pad_token_id=min(stops, default=0))
        self._model = model
        self._stops = stops
        self._waiting: deque[tuple[GenerationJob, NDArray[np.int64]]] = deque()
        self._previous: NDArray[np.int64] = np.zeros(0, np.int64)
        #: The least recently used first.
        self._snapshots: list[_Snapshot] = []
        self._resumes = self._resumes_from_a_cache()

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def add(self, job: GenerationJob) -> None:
        self._waiting.append((job, np.array(job.prompt, np.int64)))

    def step(self) -> None:
        job, prompt = self._waiting.popleft()
        job.started = time.monotonic()
        for shares in (True, False) if self._resumes else (False,):
            if job.future.done():
                return
            try:
                self._answer(job, prompt, self._start_of(job, prompt) if shares else None)
                job.end()
            except Exception as error:
                if not (shares and out_of_memory(error)):
                    job.end(NoMemory() if out_of_memory(error) else error)
                self._snapshots, job.reply, job.cached = [], [], 0
            release_memory()

    def _start_of(self, job: GenerationJob, prompt: NDArray[np.int64]) -> Any:
        """Return a copy of the cache of the prompt's start, and keep one wherever it parts from another prompt."""
        usable = [
            number
            for number, (tokens, _) in enumerate(self._snapshots)
            if shared_start(tokens, prompt[:-1]) == len(tokens) and self._same_positions(len(tokens), len(prompt))
        ]
        cache, known = None, 0
        if usable:
            self._snapshots.append(self._snapshots.pop(max(usable, key=lambda n: len(self._snapshots[n].tokens))))
            cache, known = copy.deepcopy(self._snapshots[-1].cache), len(self._snapshots[-1].tokens)
        job.cached = known
        others = [self._previous, *(tokens for _, tokens in self._waiting)]
        self._previous = prompt
        partings = {shared_start(prompt[:-1], other) for other in others}
        if max(partings) < len(prompt) - _LIKELY_QUESTION:
            partings.add(len(prompt) - _LIKELY_QUESTION)
        for parting in sorted(partings):
            if parting >= known + PAGE and self._same_positions(parting, len(prompt)):
                cache, known = self._generate(prompt[:parting], cache, max_new_tokens=1).cache, parting
                self._snapshots = self._snapshots[1 - _MOST_SNAPSHOTS :]
                self._snapshots.append(_Snapshot(prompt[:parting], copy.deepcopy(cache)))
        return cache

    def _same_positions(self, start: int, whole: int) -> bool:
        """Tell whether a start that is read by itself gets the position encoding that it has in the whole prompt."""
        config = self._model.config.get_text_config()
        rope = getattr(config, "rope_parameters", None) or {}
        if "longrope" in str(rope):
            switch = rope.get("original_max_position_embeddings", config.max_position_embeddings)
            return bool((start > switch) == (whole > switch))
        return "dynamic" not in str(rope) or whole <= config.max_position_embeddings

    def _resumes_from_a_cache(self) -> bool:
        """Tell whether reading a prompt in two parts gives what reading it whole does, as it should."""
        prompt = np.random.default_rng(0).integers(100, size=24)
        try:
            cache = copy.deepcopy(self._generate(prompt[:16], None, max_new_tokens=1).cache)
            whole, resumed, forgetful = (
                self._generate(tokens, start, max_new_tokens=1, output_logits=True).logits[0].float()
                for tokens, start in ((prompt, None), (prompt, cache), (prompt[16:], None))
            )
        except Exception:  # An architecture without such a cache may fail in any way.
            return False
        rounding = 1e-3 if self._model.dtype == torch.float32 else 0.1
        return cache is not None and bool((resumed - whole).norm() <= rounding * (forgetful - whole).norm())

    def _answer(self, job: GenerationJob, prompt: NDArray[np.int64], cache: Any) -> None:
        def choose(tokens: Any, scores: Any) -> Any:
            choose_tokens([job], scores, self._stops)
            forced = torch.full_like(scores, -torch.inf)
            forced[0, job.reply[-1]] = 0
            return forced

        def stop(tokens: Any, scores: Any, **_: Any) -> Any:
            return torch.tensor([job.complete or job.future.done()], device=tokens.device)

        self._generate(
            prompt, cache, max_new_tokens=job.max_tokens, logits_processor=[choose], stopping_criteria=[stop]
        )

    def _generate(self, tokens: NDArray[np.int64], cache: Any, **settings: Any) -> Any:
        prompt = torch.from_numpy(tokens)[None].to(self._model.device)
        given = {} if cache is None else {"cache": cache}
        mask = torch.ones_like(prompt)
        return self._model.generate(prompt, attention_mask=mask, return_dict_in_generate=True, **given, **settings)
