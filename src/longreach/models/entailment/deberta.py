"""The forward pass of a DeBERTa-v3 sequence classifier (He et al. 2021)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longreach.models.encoder_layers import Array, EncoderLayers, gelu, softmax


class DebertaClassifier(EncoderLayers):
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> None:
        super().__init__(config, weights, "deberta.embeddings.word_embeddings.weight")
        self.window: int = config["max_position_embeddings"]
        self._buckets: int = config["position_buckets"]
        self._layers = [f"deberta.encoder.layer.{number}" for number in range(config["num_hidden_layers"])]
        distances = self._norm("deberta.encoder.LayerNorm", self._weights["deberta.encoder.rel_embeddings.weight"].T)
        self._distance_projections = {
            name: self._by_head(self._linear(name, distances)).swapaxes(1, 2)
            for layer in self._layers
            for name in (f"{layer}.attention.self.query_proj", f"{layer}.attention.self.key_proj")
        }

    def probabilities(self, sequences: Sequence[Sequence[int]]) -> Array:
        """Return a row of class probabilities for each sequence of token ids. They are joined, not padded."""
        ends = np.cumsum([len(ids) for ids in sequences])
        spans = [slice(end - len(ids), end) for ids, end in zip(sequences, ends, strict=True)]
        buckets = [self._distance_buckets(len(ids)) for ids in sequences]
        states = self._norm("deberta.embeddings.LayerNorm", self._words[np.concatenate(sequences)].astype(np.float32))
        for layer in self._layers:
            query, key, value = (
                self._by_head(self._linear(f"{layer}.attention.self.{part}_proj", states))
                for part in ("query", "key", "value")
            )
            attended = np.concatenate(
                [
                    self._attend(layer, query[:, span], key[:, span], value[:, span], distances)
                    for span, distances in zip(spans, buckets, strict=True)
                ]
            )
            if layer == self._layers[-1]:  # Only each sequence's first token is classified.
                firsts = [span.start for span in spans]
                states, attended = states[firsts], attended[firsts]
            states = self._residual(f"{layer}.attention.output", attended, states)
            inner = gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._residual(f"{layer}.output", inner, states)
        return softmax(self._linear("classifier", gelu(self._linear("pooler.dense", states))))

    def _attend(self, layer: str, query: Array, key: Array, value: Array, buckets: NDArray[np.int64]) -> Array:
        """Disentangled attention: content to content, content to position and position to content."""
        used = slice(buckets.min(), buckets.max() + 1)
        places = np.arange(len(buckets))
        to_position = query @ self._distance_projections[f"{layer}.attention.self.key_proj"][..., used]
        from_position = key @ self._distance_projections[f"{layer}.attention.self.query_proj"][..., used]
        scores = query @ key.swapaxes(1, 2)
        scores += to_position[:, places[:, None], buckets - used.start]
        scores += from_position[:, places[None, :], buckets - used.start]
        scores /= (3 * query.shape[-1]) ** 0.5
        return (softmax(scores) @ value).swapaxes(0, 1).reshape(len(buckets), -1)

    def _distance_buckets(self, length: int) -> NDArray[np.int64]:
        """Return each pair of tokens' row in the table of distances. Far distances share rows, on a log scale."""
        distance = np.arange(length)[:, None] - np.arange(length)[None, :]
        near = self._buckets // 2
        scaled = np.log(np.maximum(np.abs(distance), near) / near) / np.log((self.window - 1) / near)
        bucket = np.where(np.abs(distance) <= near, distance, np.sign(distance) * (np.ceil(scaled * (near - 1)) + near))
        return np.asarray(bucket + self._buckets, dtype=np.int64)
