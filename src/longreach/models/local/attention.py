"""One forward pass over the next tokens of several sequences.

The tokens are packed into one row, so the linear layers see no padding, and a token being decoded rides along with
another prompt's prefill. transformers runs the model; only attention is ours. Each sequence attends to its own slots,
and all that borrow the same slots attend to those together, so a context is read once for all its questions.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import AttentionInterface

from longreach.models.local.cache import CachedSequence, Extent, Pool
from longreach.models.local.kernels import Attended, QueryGroups, attend

#: Architectures whose tokens meet only in plain causal or sliding attention. Each is tested against `generate`.
PACKABLE = frozenset(
    {"gemma", "gemma3_text", "granite", "granitemoehybrid", "llama", "mistral", "mixtral", "olmo2", "phi3", "qwen2"}
    | {"qwen3", "qwen3_moe", "smollm3"}
)
_ATTENTION_LAYERS = {"attention", "full_attention", "sliding_attention"}


class Abandoned(Exception):
    """Raised to end a forward pass whose jobs were all cancelled."""


class TokenChunk(NamedTuple):
    """The next `size` tokens of one sequence, to be read in a forward pass."""

    sequence: CachedSequence
    size: int
    wants_logits: bool

    @property
    def end(self) -> int:
        return self.sequence.known + self.size


def can_pack(config: Any) -> bool:
    """Return whether several sequences of this architecture can share one packed forward pass."""
    # These kinds of position encoding change with the longest sequence in the pass.
    rope = str(getattr(config, "rope_parameters", ""))
    attends = set(getattr(config, "layer_types", None) or ()) <= _ATTENTION_LAYERS
    return config.model_type in PACKABLE and attends and "dynamic" not in rope and "longrope" not in rope


def bytes_per_token(model: Any) -> int:
    config = model.config
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    return int(2 * config.num_hidden_layers * config.num_key_value_heads * width * model.dtype.itemsize)


def use_packed_attention(model: Any) -> None:
    AttentionInterface.register("longreach", _attend)
    model.set_attn_implementation("longreach")


def forward(model: Any, pool: Pool, chunks: Sequence[TokenChunk], abandoned: Callable[[], bool]) -> Any:
    """Read the chunks into the pool, and return a row of logits for each that wants one."""
    tokens = np.concatenate([chunk.sequence.tokens[chunk.sequence.known : chunk.end] for chunk in chunks])
    positions = np.concatenate([np.arange(chunk.sequence.known, chunk.end) for chunk in chunks])
    ends = accumulate(chunk.size for chunk in chunks)
    wanted = [end - 1 for end, chunk in zip(ends, chunks, strict=True) if chunk.wants_logits]
    logits = model(
        input_ids=torch.from_numpy(tokens)[None].to(model.device),
        position_ids=torch.from_numpy(positions)[None].to(model.device),
        logits_to_keep=torch.tensor(wanted or [0]),
        use_cache=False,
        packed=_Pass(pool, chunks),
        abandoned=abandoned,
    ).logits[0, : len(wanted)]
    for chunk in chunks:
        chunk.sequence.known = chunk.end
    return logits


class _Pass:
    """Which slots the tokens of a forward pass write and attend to. It is worked out once for all the layers."""

    def __init__(self, pool: Pool, chunks: Sequence[TokenChunk]) -> None:
        self._pool, self._chunks, self._counts = pool, chunks, [chunk.size for chunk in chunks]
        self._written = np.concatenate([chunk.sequence.slots(chunk.sequence.known, chunk.end) for chunk in chunks])
        self._own = QueryGroups(self._counts, [chunk.sequence.extents(chunk.end)[-1] for chunk in chunks], causal=True)
        self._longest = max(chunk.end for chunk in chunks)
        self._tensors: dict[tuple[int, Any], Any] = {}
        self._windows: dict[int, tuple[Any, QueryGroups]] = {}
        self._plan_borrowed()

    def attend(self, layer: int, query: Any, key: Any, value: Any, scale: float, window: int | None) -> Any:
        stored, device = self._pool.layer(layer, key), query.device
        stored[:, self._on(device, self._written)] = torch.stack((key, value))
        if window and window < self._longest:
            slots, groups = self._within(window)
            keys, values = stored[:, self._on(device, slots)]
            return attend(query, keys, values, groups, scale).output
        keys, values = stored
        own = attend(query, keys, values, self._own, scale)
        if self._borrowed.counts:
            borrowed = attend(query[self._on(device, self._borrowers)], keys, values, self._borrowed, scale)
            for places in self._merges:
                rows, sources = self._on(device, places)
                own.output[rows], own.log_sum[rows] = _taken(own, rows).merged(_taken(borrowed, sources))
        return own.output

    def _plan_borrowed(self) -> None:
        """Split the borrowed slots into stretches that the same sequences borrow, and gather each one's queries."""
        edges = sorted({edge for chunk in self._chunks for e in chunk.sequence.borrowed for edge in (e.start, e.end)})
        stretches: dict[Extent, list[int]] = {}
        for number, chunk in enumerate(self._chunks):
            for extent in chunk.sequence.borrowed:
                for start, end in pairwise(edge for edge in edges if extent.start <= edge <= extent.end):
                    stretches.setdefault(Extent(start, end - start), []).append(number)
        # A row is merged with one stretch at a time: `merges` has each row's first, then each row's second, and so on.
        rows: list[int] = []
        merges: dict[int, list[tuple[int, int]]] = {}
        met: Counter[int] = Counter()
        for numbers in stretches.values():
            for number in numbers:
                own = range(*self._own.offsets[number : number + 2])
                merges.setdefault(met[number], []).extend(zip(own, range(len(rows), len(rows) + len(own)), strict=True))
                met[number] += 1
                rows += own
        counts = [sum(self._counts[number] for number in numbers) for numbers in stretches.values()]
        self._borrowed, self._borrowers = QueryGroups(counts, list(stretches), causal=False), np.array(rows)
        self._merges = [np.array(pairs).T for pairs in merges.values()]

    def _within(self, window: int) -> tuple[Any, QueryGroups]:
        """Return the slots that a sliding window covers, sequence by sequence, and the groups among those."""
        if window not in self._windows:
            slots = [chunk.sequence.slots(chunk.sequence.known + 1 - window, chunk.end) for chunk in self._chunks]
            extents = [
                Extent(end - len(own), len(own)) for own, end in zip(slots, accumulate(map(len, slots)), strict=True)
            ]
            self._windows[window] = (
                np.concatenate(slots),
                QueryGroups(self._counts, extents, causal=True, window=window),
            )
        return self._windows[window]

    def _on(self, device: Any, indices: Any) -> Any:
        if (key := (id(indices), device)) not in self._tensors:
            self._tensors[key] = torch.from_numpy(indices).to(device)
        return self._tensors[key]


def _taken(attended: Attended, rows: Any) -> Attended:
    return Attended(attended.output[rows], attended.log_sum[rows])


def _attend(
    module: Any,
    query: Any,
    key: Any,
    value: Any,
    attention_mask: None,
    *,
    packed: _Pass,
    abandoned: Callable[[], bool],
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Any, None]:
    if abandoned():
        raise Abandoned
    query, key, value = (part[0].transpose(0, 1) for part in (query, key, value))
    return packed.attend(module.layer_idx, query, key, value, scaling, sliding_window)[None], None
