"""Attention of groups of queries, each to its own stretch of keys, with no mask the size of a prompt.

Queries are (rows, heads, width), and keys and values (slots, shared heads, width). Each kernel also returns the
logarithm of every softmax's denominator, by which attention to different keys can be merged exactly.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import torch

from longreach.core.warnings import LOGGER
from longreach.models.local.cache import Extent
from longreach.models.local.hardware import onednn_is_faster

#: The scores that the blockwise kernel holds at once: what fits a CPU's cache, and what keeps a GPU busy.
_SCORES_ON_CPU, _SCORES_ON_GPU = 2**19, 2**27
#: With fewer rows than this, oneDNN spends longer on preparing for a new shape than it saves.
_FEWEST_ROWS = 96


class Attended(NamedTuple):
    output: Any
    #: (rows, heads), in float32.
    log_sum: Any

    def merged(self, other: "Attended") -> "Attended":
        """Return the attention to the keys of both."""
        share = torch.sigmoid(other.log_sum - self.log_sum)[..., None]
        output = torch.lerp(self.output.float(), other.output.float(), share)
        return Attended(output.to(self.output.dtype), torch.logaddexp(self.log_sum, other.log_sum))


class QueryGroups:
    """Consecutive groups of queries, each with its keys. Under `causal`, a group's queries are its last keys."""

    def __init__(
        self, counts: Sequence[int], keys: Sequence[Extent], *, causal: bool, window: int | None = None
    ) -> None:
        self.counts, self.keys, self.causal, self.window = counts, keys, causal, window
        self.offsets = [0, *accumulate(counts)]
        self._tensors: dict[Any, list[Any]] = {}

    def tensors(self, device: Any) -> list[Any]:
        """Return the queries' offsets, the keys' starts and the keys' sizes, which all layers share."""
        if device not in self._tensors:
            lists = self.offsets, [*(k.start for k in self.keys), self.keys[-1].end], [k.size for k in self.keys]
            self._tensors[device] = [torch.tensor(values, dtype=torch.int32, device=device) for values in lists]
        return self._tensors[device]


def attend(query: Any, keys: Any, values: Any, groups: QueryGroups, scale: float) -> Attended:
    if query.is_cuda and flash_agrees(query.device, query.dtype, query.shape[1], *keys.shape[1:]):
        return in_one_call(query, keys, values, groups, scale)
    return group_by_group(query, keys, values, groups, scale)


def in_one_call(query: Any, keys: Any, values: Any, groups: QueryGroups, scale: float) -> Attended:
    """Use PyTorch's FlashAttention for sequences of varied lengths, which reads the pool in place."""
    offsets, starts, sizes = groups.tensors(query.device)
    window = {"window_size_left": groups.window - 1, "window_size_right": 0} if groups.window else {}
    longest = max(groups.counts), max(extent.size for extent in groups.keys)
    output, log_sum, *_ = torch.ops.aten._flash_attention_forward(
        query,
        keys,
        values,
        offsets,
        starts,
        *longest,
        0.0,
        groups.causal,
        False,
        scale=scale,
        seqused_k=sizes,
        **window,
    )
    return Attended(output, log_sum.T)


@cache
def flash_agrees(device: Any, dtype: Any, heads: int, shared_heads: int, width: int) -> bool:
    """Tell whether FlashAttention runs on this device and shape, and gives what plain products give.

    Its operator is not a public one, and a change in it must cost speed and not truth.
    """
    noise = torch.Generator().manual_seed(0)
    keys, values = torch.randn(2, 3000, shared_heads, width, generator=noise).to(device, dtype)
    extents = [Extent(200, 150), Extent(0, 70), Extent(0, 2900)]
    for counts in ([5, 1, 40], [1, 1, 1]):
        query = torch.randn(sum(counts), heads, width, generator=noise).to(device, dtype)
        for causal, window in ((False, None), (True, None), (True, 9)):
            given = query, keys, values, QueryGroups(counts, extents, causal=causal, window=window), 2 * width**-0.5
            try:
                for found, expected in zip(in_one_call(*given), group_by_group(*given), strict=True):
                    torch.testing.assert_close(found, expected, atol=0.06, rtol=0.02)
            except (AssertionError, RuntimeError, TypeError):
                LOGGER.info(f"FlashAttention does not work on {device} in {dtype}, so attention will be slower.")
                return False
    return True


def group_by_group(query: Any, keys: Any, values: Any, groups: QueryGroups, scale: float) -> Attended:
    parts = []
    for first, count, extent in zip(groups.offsets, groups.counts, groups.keys, strict=False):
        given = query[first : first + count], keys[extent.start : extent.end], values[extent.start : extent.end]
        many = count * query.shape[1] // keys.shape[1] >= _FEWEST_ROWS and extent.size > 512
        if query.device.type != "cpu" or groups.window or (many and onednn_is_faster()):
            parts.append(blockwise(*given, scale, groups.causal, groups.window))
        else:
            parts.append(_cpu_flash(*given, scale, groups.causal))
    return Attended(*map(torch.cat, zip(*parts, strict=True)))


def _cpu_flash(query: Any, keys: Any, values: Any, scale: float, causal: bool) -> Attended:
    kernel = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    (count, heads, _), shared = query.shape, keys.shape[1]
    if not causal or count == 1:
        # Heads that share keys are asked together, so the keys are read once.
        asked = _by_shared_head(query, shared)
        output, log_sum = kernel(asked[None], keys.transpose(0, 1)[None], values.transpose(0, 1)[None], scale=scale)
        return Attended(_by_row(output[0], count), _by_row(log_sum[0, ..., None], count)[..., 0])
    # This kernel's causal mask starts at the first key, so earlier keys are attended to apart.
    fresh = (part[-count:].repeat_interleave(heads // shared, 1).transpose(0, 1)[None] for part in (keys, values))
    output, log_sum = kernel(query.transpose(0, 1)[None], *fresh, is_causal=True, scale=scale)
    recent = Attended(output[0].transpose(0, 1), log_sum[0].T)
    if len(keys) == count:
        return recent
    return recent.merged(_cpu_flash(query, keys[:-count], values[:-count], scale, causal=False))


def blockwise(query: Any, keys: Any, values: Any, scale: float, causal: bool, window: int | None) -> Attended:
    """Attend by plain products, a block of queries at a time, on any device. The scores are in float32."""
    (count, heads, _), (size, shared, _) = query.shape, keys.shape
    together, on_cpu = heads // shared, query.device.type == "cpu"
    rows = max((_SCORES_ON_CPU if on_cpu else _SCORES_ON_GPU) // min(size, 2 * (window or size)) // together, 32)
    rows = min(rows, count, window or count, 128 if on_cpu else 2048)
    hidden = torch.ones(rows, rows, dtype=torch.bool, device=query.device).triu(1).repeat_interleave(together, 0)
    asked = _by_shared_head(query.float() * scale, shared)
    output, log_sum = torch.empty_like(asked, dtype=query.dtype), asked.new_empty(shared, count * together, 1)
    product: Callable[[Any, Any], Any] = _onednn if on_cpu and onednn_is_faster() else torch.nn.functional.linear
    for head in range(shared):
        own_keys, own_values = keys[:, head].float(), values[:, head].T
        for first in range(0, count, rows):
            taken = min(rows, count - first)
            block = slice(first * together, (first + taken) * together)
            end = size - count + first + taken if causal else size
            start = end - taken + 1 - window if window else -rows
            scores = product(asked[head, block], own_keys[max(start, 0) : end])
            if causal:
                scores[:, -taken:].masked_fill_(hidden[: taken * together, :taken], -torch.inf)
            if (expired := taken + min(start, 0)) > 0:
                before = hidden[: taken * together, :taken] | torch.eye(taken).to(hidden).repeat_interleave(together, 0)
                scores[:, :expired].masked_fill_(~before[:, -expired:], -torch.inf)
            weights = scores.softmax(-1)
            log_sum[head, block] = scores.amax(-1, keepdim=True) - weights.amax(-1, keepdim=True).log()
            output[head, block] = product(weights.to(query.dtype), own_values[:, max(start, 0) : end])
    return Attended(_by_row(output, count), _by_row(log_sum, count)[..., 0])


def _onednn(inputs: Any, weights: Any) -> Any:
    return torch.ops.mkldnn._linear_pointwise(inputs, weights, None, "none", [], "")


def _by_shared_head(query: Any, shared: int) -> Any:
    """From (rows, heads, width) to (shared heads, rows times the heads that share one, width)."""
    return query.unflatten(1, (shared, -1)).transpose(0, 1).flatten(1, 2)


def _by_row(grouped: Any, count: int) -> Any:
    return grouped.unflatten(1, (count, -1)).transpose(0, 1).flatten(1, 2)
