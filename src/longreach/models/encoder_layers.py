"""The layers that small encoders share, in NumPy, so that running one needs no torch."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float32]


class EncoderLayers:
    """`config` and `weights` are the contents of a checkpoint's `config.json` and `model.safetensors`."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]], words: str) -> None:
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        # The word embeddings are half of the model and are only looked up, so they keep their stored precision.
        self._words = weights[words]
        self._weights: dict[str, Array] = {
            name: np.ascontiguousarray(array.T, dtype=np.float32) for name, array in weights.items() if name != words
        }

    def _by_head(self, states: Array) -> Array:
        return states.reshape(len(states), self._heads, -1).swapaxes(0, 1)

    def _residual(self, name: str, inputs: Array, states: Array) -> Array:
        return self._norm(f"{name}.LayerNorm", self._linear(f"{name}.dense", inputs) + states)

    def _linear(self, name: str, inputs: Array) -> Array:
        outputs = inputs @ self._weights[f"{name}.weight"]
        outputs += self._weights[f"{name}.bias"]
        return outputs

    def _norm(self, name: str, inputs: Array) -> Array:
        outputs: Array = inputs - inputs.mean(axis=-1, keepdims=True)
        outputs /= np.sqrt(np.square(outputs).mean(axis=-1, keepdims=True) + self._epsilon)
        outputs *= self._weights[f"{name}.weight"]
        outputs += self._weights[f"{name}.bias"]
        return outputs


def gelu(inputs: Array) -> Array:
    """GELU in its tanh form, since NumPy has no error function."""
    outputs: Array = np.tanh(inputs * (0.7978845608 + 0.0356774081 * inputs * inputs))
    outputs += 1
    outputs *= 0.5 * inputs
    return outputs


def softmax(scores: Array) -> Array:
    weights: Array = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights
