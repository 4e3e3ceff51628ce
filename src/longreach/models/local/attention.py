"""One forward pass over pieces of several sequences, each with a key-value cache of its own.

The pieces are packed into one row, so the linear layers see no padding, and a token being decoded
rides along with another prompt's prefill. transformers runs the model; only attention is ours.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

#: Architectures whose tokens meet only in plain causal or sliding attention. Each is tested against `generate`.
PACKABLE = frozenset(
    {"gemma", "gemma3_text", "granite", "llama", "mistral", "mixtral", "olmo2", "phi3", "qwen2", "qwen3", "qwen3_moe"}
    | {"smollm3"}
)


class Abandoned(Exception):
    """Raised to end a forward pass whose jobs were all cancelled."""


@dataclass(eq=False)
class KVCache:
    """The keys and values of `tokens`. For each layer: (keys or values, 1, heads, capacity, width)."""

    capacity: int
    tokens: list[int] = field(default_factory=list)
    layers: dict[int, Any] = field(default_factory=dict)

    def layer(self, number: int, like: Any) -> Any:
        if number not in self.layers:
            self.layers[number] = like.new_empty(2, 1, like.shape[-3], self.capacity, like.shape[-1])
        return self.layers[number]

    def start_from(self, other: "KVCache", count: int) -> None:
        for number, theirs in other.layers.items():
            self.layer(number, theirs)[..., :count, :] = theirs[..., :count, :]
        self.tokens = other.tokens[:count]


@dataclass
class TokenChunk:
    """The next tokens of one sequence, to be added to its cache in a forward pass."""

    cache: KVCache
    tokens: list[int]
    wants_logits: bool
    masks: dict[tuple[int | None, Any], Any] = field(default_factory=dict)


def can_pack(config: Any) -> bool:
    """Return whether several sequences of this architecture can share one packed forward pass."""
    # These kinds of position encoding change with the longest sequence in the pass.
    rope = str(getattr(config, "rope_parameters", ""))
    return config.model_type in PACKABLE and "dynamic" not in rope and "longrope" not in rope


def bytes_per_token(model: Any) -> int:
    config = model.config
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    return int(2 * config.num_hidden_layers * config.num_key_value_heads * width * model.dtype.itemsize)


def use_packed_attention(model: Any) -> None:
    AttentionInterface.register("longreach", _attend)
    model.set_attn_implementation("longreach")


def forward(model: Any, pieces: Sequence[TokenChunk], abandoned: Callable[[], bool]) -> Any:
    """Extend each cache by its piece in one forward pass, and return a row of logits for each piece that wants one."""
    tokens: list[int] = []
    positions: list[int] = []
    wanted = []
    for piece in pieces:
        known = len(piece.cache.tokens)
        tokens += piece.tokens
        positions += range(known, known + len(piece.tokens))
        if piece.wants_logits:
            wanted.append(len(tokens) - 1)
    logits = model(
        input_ids=torch.tensor([tokens], device=model.device),
        position_ids=torch.tensor([positions], device=model.device),
        logits_to_keep=torch.tensor(wanted or [0]),
        use_cache=False,
        pieces=pieces,
        abandoned=abandoned,
    ).logits[0, : len(wanted)]
    logits = logits.float().cpu()
    for piece in pieces:
        piece.cache.tokens += piece.tokens
    return logits


def _attend(
    module: Any,
    query: Any,
    key: Any,
    value: Any,
    attention_mask: None,
    *,
    pieces: Sequence[TokenChunk],
    abandoned: Callable[[], bool],
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Any, None]:
    if abandoned():
        raise Abandoned
    _, heads, total, width = query.shape
    output = query.new_empty(1, total, heads, width)
    fresh = torch.stack((key, value))
    at = 0
    for piece in pieces:
        count, known = len(piece.tokens), len(piece.cache.tokens)
        stored = piece.cache.layer(module.layer_idx, key)
        stored[..., known : known + count, :] = fresh[..., at : at + count, :]
        first = max(0, known + 1 - sliding_window) if sliding_window else 0
        keys, values = stored[..., first : known + count, :]
        asking = query[:, :, at : at + count]
        if count == 1:
            # Heads that share keys are asked together, so the cache is read once.
            grouped = asking.reshape(1, key.shape[1], -1, width)
            output[0, at] = scaled_dot_product_attention(grouped, keys, values, scale=scaling).reshape(heads, width)
        else:
            mask = _mask(piece, first, sliding_window, query) if known or sliding_window else None
            if query.device.type != "cpu":  # On a GPU, shared heads with a mask would fall back to a quadratic kernel.
                keys, values = (part.repeat_interleave(heads // key.shape[1], dim=1) for part in (keys, values))
            output[:, at : at + count] = scaled_dot_product_attention(
                asking, keys, values, mask, is_causal=mask is None, scale=scaling, enable_gqa=keys.shape[1] != heads
            ).transpose(1, 2)
        at += count
    return output, None


def _mask(piece: TokenChunk, first: int, window: int | None, like: Any) -> Any:
    if (window, like.device) not in piece.masks:
        count, behind = len(piece.tokens), len(piece.cache.tokens) - first
        hidden = like.new_full((count, behind + count), -torch.inf)
        mask = hidden.triu(behind + 1) + hidden.tril(behind - window) if window else hidden.triu_(behind + 1)
        piece.masks[window, like.device] = mask
    return piece.masks[window, like.device]
