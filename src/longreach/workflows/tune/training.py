"""Training a model on a file of examples, here or at a service."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from longreach.calls.budget import parse_budget
from longreach.core.errors import InputError
from longreach.core.listener import Listener
from longreach.core.protocols import Progress, no_progress
from longreach.models.spec import ModelSpec
from longreach.models.tuning.base import Example, Training, parse_examples
from longreach.models.tuning.hosted import HostedTrainer
from longreach.sources.decoding import read_text
from longreach.sources.secrets.gate import Gate
from longreach.tokens.estimate import Estimator
from longreach.tokens.tokenizers import load_tokenizer

# OpenAI's last list prices, in US dollars for a million training tokens. genai-prices has none for training.
_PRICES = {"gpt-4.1": 25.0, "gpt-4.1-mini": 5.0, "gpt-4.1-nano": 1.5}
_TOKENS_AROUND_A_MESSAGE = 4
_log = Listener().say


@dataclass(frozen=True)
class TrainingEstimate:
    """The size and the price of a training job."""

    examples: int
    #: Training tokens, summed over all epochs.
    tokens: int
    #: US dollars; None where the price is unknown.
    cost: float | None


@dataclass(frozen=True)
class Tuned:
    """The result of a finished training job."""

    #: The tuned model's name, as `--model` takes it.
    model: str
    #: Each step's loss, where the training was local.
    losses: tuple[float, ...] = ()


class Tuning:
    """A training job that has been checked and priced, and is ready to start."""

    def __init__(
        self, data: Path, spec: ModelSpec, training: Training, price: float | None = None, *, keep_secrets: bool = False
    ) -> None:
        if price is not None and not 0 <= price < 1e6:
            raise InputError(f"Bad price {price}: give US dollars for a million training tokens, such as 5.")
        self._spec = spec
        self._training = training
        gate = Gate(keep_secrets)
        self._examples = gate.twice(partial(_masked, gate), parse_examples(read_text(data), str(data)))
        self.local = spec.provider == "hf"
        self._hosted = None if self.local else HostedTrainer(spec, self._examples, training)
        self.notes = (*gate.sentences("the examples"), *(self._hosted.notes if self._hosted else ()))
        if self._hosted and self._hosted.at_openai and price is None:
            price = _PRICES.get(re.sub(r"-\d{4}-\d\d-\d\d$", "", spec.name))
        texts = [message["content"] for example in self._examples for message in example.messages]
        counter = load_tokenizer(spec.tokenizer) if spec.tokenizer else Estimator()
        tokens = training.epochs * round(sum(counter.count(texts)) + _TOKENS_AROUND_A_MESSAGE * len(texts))
        cost = 0.0 if self.local else None if price is None else tokens * price / 1e6
        self.estimate = TrainingEstimate(len(self._examples), tokens, cost)

    def check_budget(self, budget: str) -> None:
        limit = parse_budget(budget)
        if limit.money and self.estimate.cost is None:
            raise InputError("A budget in money needs the training price; give --price, or a budget in tokens.")
        needed = limit.of(self.estimate.tokens, self.estimate.cost)
        if needed > limit.amount:
            raise InputError(
                f"Training needs about {limit.format(needed)}, over the budget of {limit.format(limit.amount)}; "
                "raise --budget, or use fewer examples or --epochs."
            )

    def train(self, out: Path, progress: Progress = no_progress, say: Callable[[str], None] = _log) -> Tuned:
        """Begin the job in the folder `out`, or go on with the one that is there."""
        if self._hosted:
            return Tuned(asyncio.run(self._hosted.train(out, progress)))
        from longreach.models.local.checkpoints import import_transformers

        import_transformers()  # Fails with install instructions if the next import's dependencies are missing.
        from longreach.models.tuning.lora import train_lora

        losses = train_lora(self._spec, self._examples, self._training, out, progress, say)
        return Tuned(f"hf/{out}", tuple(losses))


def _masked(gate: Gate, examples: list[Example]) -> list[Example]:
    return [Example(example.line, gate.masked_json(example.messages)) for example in examples]
