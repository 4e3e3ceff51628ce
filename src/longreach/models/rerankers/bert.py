"""The forward pass of a BERT or XLM-RoBERTa sequence classifier."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longreach.models.encoder_layers import Array, EncoderLayers, gelu, softmax

#: By `model_type`: the prefix of its weights, and the two layers of its head.
ARCHITECTURES = {
    "bert": ("bert", "bert.pooler.dense", "classifier"),
    "xlm-roberta": ("roberta", "classifier.dense", "classifier.out_proj"),
}


class BertClassifier(EncoderLayers):
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> None:
        self._prefix, self._pooler, self._head = ARCHITECTURES[config["model_type"]]
        super().__init__(config, weights, f"{self._prefix}.embeddings.word_embeddings.weight")
        # RoBERTa numbers its positions from after that of padding.
        self._first_position: int = config["pad_token_id"] + 1 if self._prefix == "roberta" else 0
        self.window: int = config["max_position_embeddings"] - self._first_position
        self._layers = [f"{self._prefix}.encoder.layer.{number}" for number in range(config["num_hidden_layers"])]

    def logits(self, ids: Sequence[int], types: Sequence[int]) -> Array:
        """Classify one sequence, from its token ids and the segment that each token is in."""
        name = f"{self._prefix}.embeddings"
        positions, segments = (
            self._weights[f"{name}.{kind}_embeddings.weight"].T for kind in ("position", "token_type")
        )
        states = self._words[list(ids)].astype(np.float32) + positions[self._first_position :][: len(ids)]
        states = self._norm(f"{name}.LayerNorm", states + segments[np.minimum(types, len(segments) - 1)])
        for layer in self._layers:
            key, value = (self._by_head(self._linear(f"{layer}.attention.self.{p}", states)) for p in ("key", "value"))
            states = states[:1] if layer == self._layers[-1] else states  # Only the first token is classified.
            query = self._by_head(self._linear(f"{layer}.attention.self.query", states))
            weights = softmax(query * query.shape[-1] ** -0.5 @ key.swapaxes(1, 2))
            attended = (weights @ value).swapaxes(0, 1).reshape(len(states), -1)
            states = self._residual(f"{layer}.attention.output", attended, states)
            states = self._residual(
                f"{layer}.output", gelu(self._linear(f"{layer}.intermediate.dense", states)), states
            )
        logits: Array = self._linear(self._head, np.tanh(self._linear(self._pooler, states)))[0]
        return logits
