"""Attention for training in float32 on a GPU.

PyTorch's only fused kernel for float32 takes no heads that share keys. With those, it falls back to one whose memory
grows with the square of the length.
"""

from typing import Any

from transformers import AttentionInterface, AttentionMaskInterface

_NAME = "longreach_repeated_heads"


def repeat_shared_heads(model: Any) -> None:
    """Give each head a copy of the keys and values that it shares, if the model uses PyTorch's attention."""
    if model.config._attn_implementation == "sdpa":
        AttentionInterface.register(_NAME, _attend)
        AttentionMaskInterface.register(_NAME, AttentionMaskInterface()["sdpa"])
        model.set_attn_implementation(_NAME)


class _Unshared:
    """An attention layer, as far as transformers' function reads it, whose heads have keys of their own."""

    def __init__(self, layer: Any) -> None:
        self.is_causal = getattr(layer, "is_causal", True)


def _attend(layer: Any, query: Any, key: Any, value: Any, *others: Any, **named: Any) -> Any:
    key, value = (part.repeat_interleave(query.shape[1] // part.shape[1], dim=1) for part in (key, value))
    return AttentionInterface()["sdpa"](_Unshared(layer), query, key, value, *others, **named)
