"""The thread that owns a model's weights."""

import atexit
import queue
import threading
from contextlib import nullcontext
from weakref import WeakSet

import torch

from longreach.models.cores import CORES
from longreach.models.local.attention import can_pack
from longreach.models.local.batching import Batcher
from longreach.models.local.checkpoints import Checkpoint
from longreach.models.local.hardware import load_weights, release_memory
from longreach.models.local.job import GenerationJob
from longreach.models.local.options import Options
from longreach.models.local.snapshots import SnapshotDecoder

# Seconds to wait for the thread to stop. A download cannot be interrupted, and is left to end with the process.
_PATIENCE = 10
# While it loads a model, transformers patches its own classes; a second load then loses its tied weights.
_LOADING = threading.Lock()


class Worker:
    """A background thread that loads a model and runs the jobs submitted to it."""

    def __init__(self, checkpoint: Checkpoint, options: Options, end_of_text: int | None) -> None:
        self._checkpoint = checkpoint
        self._options = options
        self._end_of_text = end_of_text
        self._inbox: queue.SimpleQueue[GenerationJob | None] = queue.SimpleQueue()
        self._jobs: WeakSet[GenerationJob] = WeakSet()
        self._lock = threading.Lock()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._work, name="longreach-model", daemon=True)
        self._thread.start()
        # A thread that is inside torch when the interpreter ends aborts the process.
        atexit.register(self.stop)

    def submit(self, job: GenerationJob) -> None:
        with self._lock:
            if self._failure:
                job.end(self._failure)
            else:
                self._jobs.add(job)
                self._inbox.put(job)

    def stop(self) -> None:
        atexit.unregister(self.stop)
        with self._lock:
            for job in self._jobs:
                job.future.cancel()
        self._inbox.put(None)
        self._thread.join(_PATIENCE)

    def _work(self) -> None:
        try:
            self._serve()
        except Exception as error:
            with self._lock:
                self._failure = error
                for job in self._jobs:
                    job.end(error)
        release_memory()

    def _serve(self) -> None:
        with _LOADING:
            model = load_weights(self._checkpoint, self._options)
        ends = model.generation_config.eos_token_id
        stops = frozenset(
            t for t in [*(ends if isinstance(ends, list) else [ends]), self._end_of_text] if t is not None
        )
        decoder = Batcher(model, stops) if can_pack(model.config) else SnapshotDecoder(model, stops)
        turn = CORES if model.device.type == "cpu" else nullcontext()
        with torch.inference_mode():
            while True:
                while not (decoder.busy and self._inbox.empty()):
                    job = self._inbox.get()
                    if job is None:
                        return
                    decoder.add(job)
                with turn:
                    decoder.step()
