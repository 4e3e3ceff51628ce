"""LoRA on a local model, with the loss on the answer only."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from longreach.core.errors import InputError, RunStopped, require
from longreach.core.files import replacing
from longreach.core.protocols import Progress
from longreach.core.seeds import seeded
from longreach.core.validation import validate
from longreach.models.local.chat import Chat
from longreach.models.local.checkpoints import Checkpoint, find_checkpoint
from longreach.models.local.hardware import load_weights, out_of_memory, pick_device, pick_dtype
from longreach.models.local.options import Options
from longreach.models.spec import ModelSpec
from longreach.models.tuning.base import Example, Training, job_folder
from longreach.models.tuning.shared_heads import repeat_shared_heads

DEFAULTS = {"batch_size": 4, "learning_rate": 3e-4, "rank": 16}
SECONDS_BETWEEN_CHECKPOINTS = 60
# Examples of more tokens than this use gradient checkpointing, which is about 50% slower but needs less memory.
RECOMPUTE_ABOVE = 1024

Encoded = tuple[list[int], list[int]]


def train_lora(
    spec: ModelSpec,
    examples: list[Example],
    training: Training,
    out: Path,
    progress: Progress,
    say: Callable[[str], None],
) -> list[float]:
    """Train a LoRA adapter into `out`, resuming from a checkpoint there if any, and return each step's loss."""
    options = validate(Options, spec.params, "hf parameter")
    checkpoint = find_checkpoint(spec.name, options.revision)
    if checkpoint.adapter:
        raise InputError(f"{spec.name} is an adapter; train its base, hf/{checkpoint.base}.")
    if pick_dtype(options.dtype, pick_device(options.device)) == torch.float16:
        options = options.model_copy(update={"dtype": "float32"})  # Gradients underflow in float16.
    chat = Chat(checkpoint, options)
    encoded = [chat.example(example.messages) for example in examples]
    _check_fit(examples, encoded, spec.context_window or checkpoint.window)
    settings = DEFAULTS | training.model_dump(exclude_none=True)
    with job_folder(out, examples, {"model": checkpoint.base, "weights": checkpoint.revision, **settings}) as record:
        if "losses" not in record.values or not (out / "adapter_config.json").is_file():
            progress("Loading the model", 0, 1)
            trainer = _Trainer(checkpoint, options, settings, out / "checkpoint.pt")
            trainer.train(encoded, progress, say)
            trainer.model.save_pretrained(out, save_embedding_layers=False)
            (out / "README.md").unlink(missing_ok=True)  # peft's blank model card.
            record.update(losses=[round(loss, 5) for loss in trainer.losses])
            (out / "checkpoint.pt").unlink(missing_ok=True)
        return list(record.values["losses"])


def _check_fit(examples: list[Example], encoded: list[Encoded], window: int | None) -> None:
    sizes = [len(prompt) + len(answer) for prompt, answer in encoded]
    if window and max(sizes) > window:
        raise InputError(
            f"{sum(size > window for size in sizes)} of {len(sizes)} examples exceed the model's window of {window:,} "
            f"tokens (line {examples[sizes.index(max(sizes))].line} has {max(sizes):,}), and none is ever cut; "
            "make shorter ones with `tune data --lengths`, or raise --context-window."
        )


def answer_loss(model: Any, prompt: list[int], answer: list[int]) -> Any:
    """Sum the loss over the answer's tokens. No logits are computed for the prompt."""
    tokens = torch.tensor([prompt + answer[:-1]], device=model.device)
    logits = model(input_ids=tokens, logits_to_keep=len(answer), use_cache=False).logits[0, -len(answer) :]
    targets = torch.tensor(answer, device=logits.device)
    return torch.nn.functional.cross_entropy(logits.float(), targets, reduction="sum")


class _Trainer:
    def __init__(self, checkpoint: Checkpoint, options: Options, settings: dict[str, Any], path: Path) -> None:
        peft = require("peft", "tune")
        base = load_weights(checkpoint, options)
        if base.device.type == "cuda" and base.dtype == torch.float32:
            repeat_shared_heads(base)
        torch.manual_seed(settings["seed"])
        rank = settings["rank"]
        config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM")
        self.model = peft.get_peft_model(base, config, revision=checkpoint.commit).train()
        self.losses: list[float] = []
        self._settings = settings
        self._path = path
        self._weights = {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}
        self._optimizer = torch.optim.AdamW(self._weights.values(), weight_decay=0.0)
        #: False while a step has changed only some of the weights.
        self._whole = True
        if path.exists():
            state = torch.load(path, map_location="cpu", weights_only=True)
            self.model.load_state_dict(state["weights"], strict=False)
            self._optimizer.load_state_dict(state["optimizer"])
            self.losses = state["losses"]

    def train(self, examples: list[Encoded], progress: Progress, say: Callable[[str], None]) -> None:
        batches = self._batches(examples)
        if self.losses:
            say(f"Resuming from step {len(self.losses):,} of {len(batches):,}.")
        saved = time.monotonic()
        try:
            for batch in batches[len(self.losses) :]:
                progress("Training", len(self.losses), len(batches))
                self._step(batch, len(batches))
                if time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS:
                    self._save()
                    saved = time.monotonic()
                    recent = self.losses[-10:]
                    say(f"Checkpoint at step {len(self.losses):,}; loss {sum(recent) / len(recent):.3f}.")
        finally:
            if self._whole:
                self._save()
        progress("Training", len(batches), len(batches))

    def _batches(self, examples: list[Encoded]) -> list[list[Encoded]]:
        size = self._settings["batch_size"]
        batches = []
        for epoch in range(self._settings["epochs"]):
            order = seeded(self._settings["seed"], "epoch", epoch).sample(examples, len(examples))
            batches += [order[at : at + size] for at in range(0, len(order), size)]
        return batches

    def _step(self, batch: list[Encoded], steps: int) -> None:
        """Take one optimizer step.

        Examples run one at a time, so nothing is padded and memory is that of the longest.
        """
        step = len(self.losses)
        torch.manual_seed(self._settings["seed"] + step)
        tokens = sum(len(answer) for _, answer in batch)
        loss = sum(self._backward(prompt, answer, tokens) for prompt, answer in batch)
        norm = torch.nn.utils.clip_grad_norm_(self._weights.values(), 1.0)
        if not math.isfinite(loss + float(norm)):
            raise InputError(f"The loss is not finite at step {step + 1}; lower --learning-rate, with another --out.")
        warm_up = max(1, steps // 20)
        share = min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
        self._optimizer.param_groups[0]["lr"] = self._settings["learning_rate"] * share
        self._whole = False
        self._optimizer.step()
        self.losses.append(loss)
        self._whole = True
        self._optimizer.zero_grad()

    def _backward(self, prompt: list[int], answer: list[int], tokens: int) -> float:
        size = len(prompt) + len(answer)
        recompute = size > RECOMPUTE_ABOVE and self.model.supports_gradient_checkpointing
        if recompute and not self.model.is_gradient_checkpointing:
            self.model.gradient_checkpointing_enable({"use_reentrant": False})
        elif self.model.is_gradient_checkpointing and not recompute:
            self.model.gradient_checkpointing_disable()
        try:
            loss = answer_loss(self.model, prompt, answer) / tokens
            loss.backward()
        except (RuntimeError, MemoryError) as error:
            if not out_of_memory(error):
                raise
            raise RunStopped(
                f"Out of memory on an example of {size:,} tokens. Repeat the command on a larger device to resume."
            ) from error
        return float(loss.detach())

    def _save(self) -> None:
        weights = {name: weight.detach() for name, weight in self._weights.items()}
        with replacing(self._path) as draft:
            torch.save({"weights": weights, "optimizer": self._optimizer.state_dict(), "losses": self.losses}, draft)
