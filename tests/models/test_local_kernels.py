import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_models import tiny_model, torch

from longreach.models.local import kernels
from longreach.models.local.cache import Extent
from longreach.models.local.kernels import QueryGroups, flash_agrees, group_by_group
from longreach.models.tuning.shared_heads import repeat_shared_heads


def masked_attention(query, keys, values, scale, causal, window):
    keys, values = (part.double().repeat_interleave(query.shape[1] // part.shape[1], 1) for part in (keys, values))
    scores = torch.einsum("qhw,khw->qhk", query.double(), keys) * scale
    behind = torch.arange(len(keys) - len(query), len(keys))[:, None, None] - torch.arange(len(keys))
    if causal:
        scores = scores.masked_fill((behind < 0) | (behind >= (window or len(keys))), -torch.inf)
    return torch.einsum("qhk,khw->qhw", scores.softmax(-1), values).float(), scores.logsumexp(-1).float()


@settings(max_examples=60, deadline=None)
@given(
    st.integers(1, 300),
    st.sampled_from([0, 1, 37, 600]),
    st.sampled_from([(False, None), (True, None), (True, 1), (True, 50), (True, 200)]),
    st.booleans(),
)
def test_the_kernels_give_what_a_dense_mask_does(count, earlier, kind, onednn):
    torch.manual_seed(count)
    query, (keys, values) = torch.randn(count, 4, 8), torch.randn(2, 5 + earlier + count, 2, 8)
    expected = masked_attention(query, keys[5:], values[5:], 0.7, *kind)
    groups = QueryGroups([count], [Extent(5, earlier + count)], causal=kind[0], window=kind[1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "onednn_is_faster", lambda: onednn and torch.backends.mkldnn.is_available())
        for found in (
            group_by_group(query, keys, values, groups, 0.7),
            kernels.blockwise(query, keys[5:], values[5:], 0.7, *kind),
        ):
            torch.testing.assert_close(tuple(found), expected, atol=1e-4, rtol=1e-4)


def stand_in_for_flash(*, reads_sizes):
    """FlashAttention's operator as its source defines it, or one that takes the starts for offsets."""

    def operator(query, keys, values, offsets, starts, most_rows, most_keys, dropout, causal, debug, **named):
        window = named["window_size_left"] + 1 if "window_size_left" in named else None
        sizes = named["seqused_k"] if reads_sizes else [most_keys] * len(named["seqused_k"])
        parts = [
            masked_attention(query[a:b], keys[at : at + n], values[at : at + n], named["scale"], causal, window)
            for a, b, at, n in zip(offsets, offsets[1:], starts, sizes, strict=False)
        ]
        return torch.cat([output for output, _ in parts]), torch.cat([log_sum for _, log_sum in parts]).T, None

    return operator


@pytest.mark.parametrize("right", [True, False])
def test_flash_attention_is_used_only_where_it_agrees_with_plain_products(monkeypatch, right):
    monkeypatch.setattr(torch.ops.aten, "_flash_attention_forward", stand_in_for_flash(reads_sizes=right))
    assert flash_agrees.__wrapped__(torch.device("cpu"), torch.float32, 4, 2, 16) == right


def test_the_call_fits_the_real_operator():
    query, keys = torch.empty(7, 4, 16, device="meta"), torch.empty(90, 2, 16, device="meta")
    groups = QueryGroups([3, 4], [Extent(50, 40), Extent(0, 9)], causal=True, window=5)
    found = kernels.in_one_call(query, keys, keys, groups, 1.0)
    assert (found.output.shape, found.log_sum.shape) == ((7, 4, 16), (7, 4))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_flash_attention_works_on_this_gpu():
    assert flash_agrees(torch.device("cuda"), torch.bfloat16, 32, 8, 128)


def test_repeating_shared_heads_keeps_a_model_s_logits_and_asks_for_no_sharing(monkeypatch):
    model = tiny_model(
        "qwen2", use_sliding_window=True, sliding_window=9, layer_types=["sliding_attention", "full_attention"]
    )
    tokens, attention, asked = torch.arange(40)[None], torch.nn.functional.scaled_dot_product_attention, []
    expected = model(tokens).logits

    def watched(query, key, *others, **named):
        asked.append((key.shape[1], named.get("enable_gqa", False)))
        return attention(query, key, *others, **named)

    repeat_shared_heads(model)
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", watched)
    torch.testing.assert_close(model(tokens).logits, expected)
    assert asked == [(4, False)] * 2
