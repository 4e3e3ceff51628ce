import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import plain_generate, tiny_model, torch

from longreach.models.local import attention
from longreach.models.local.batching import Batcher, shared_start
from longreach.models.local.job import GenerationJob, NoMemory
from longreach.models.local.unbatched import UnbatchedDecoder

STOPS = frozenset({257})
SLIDING = {"sliding_window": 40, "layer_types": ["sliding_attention", "full_attention"]}
VARIANTS = {
    "gemma3_text": SLIDING,
    "mistral": {"sliding_window": 40},
    "mixtral": {"num_local_experts": 4},
    "qwen2": {"use_sliding_window": True, **SLIDING},
    "qwen3_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32},
    "smollm3": {"no_rope_layers": [1, 0]},
}


def tokens(seed, count):
    return random.Random(seed).choices(range(256), k=count)


def finish(decoder, *jobs):
    for job in jobs:
        decoder.add(job)
    with torch.inference_mode():
        for _ in range(500):
            if not decoder.busy:
                return jobs
            decoder.step()
    raise AssertionError("the jobs never ended")


@pytest.mark.parametrize("model_type", sorted(attention.PACKABLE))
def test_greedy_replies_match_plain_generate(model_type):
    model = tiny_model(model_type, **VARIANTS.get(model_type, {}))
    start = tokens(0, 600)
    prompts = [start + tokens(1, 30), tokens(2, 5), start[:300] + tokens(3, 90), start + tokens(1, 30), [7]]
    expected = [plain_generate(model, prompt, 6) for prompt in prompts]
    jobs = finish(Batcher(model, STOPS), *(GenerationJob(prompt, 6) for prompt in prompts))
    assert [job.future.result() for job in jobs] == [None] * 5
    assert [job.reply for job in jobs] == expected
    assert [job.cached for job in jobs] == [0, 0, 300, 629, 0]


def test_another_architecture_goes_through_generate():
    model = tiny_model("gemma2")
    assert not attention.can_pack(model.config)
    expected = plain_generate(model, tokens(0, 50), 6)
    [job] = finish(UnbatchedDecoder(model, STOPS), GenerationJob(tokens(0, 50), 6))
    assert job.reply == expected


def test_positions_that_depend_on_the_length_are_not_packed():
    rope = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 10000.0}
    assert not attention.can_pack(tiny_model(rope_parameters=rope).config)


def test_a_finished_call_lends_its_cache():
    batcher = Batcher(tiny_model(), STOPS)
    finish(batcher, GenerationJob(tokens(0, 200), 2), GenerationJob(tokens(1, 200), 2))
    [job] = finish(batcher, GenerationJob([*tokens(0, 150), 256, 1], 4))
    assert job.cached == 150
    assert job.reply == plain_generate(tiny_model(), job.prompt, 4)


def test_a_sample_depends_on_its_seed_and_not_on_the_batch():
    def job(seed, **more):
        return GenerationJob(tokens(0, 20), 12, temperature=1.0, seed=seed, **more)

    [alone] = finish(Batcher(tiny_model(), STOPS), job(5))
    other, same, narrow = finish(Batcher(tiny_model(), STOPS), job(6), job(5), job(5, top_p=1e-6))
    assert same.reply == alone.reply != other.reply
    assert narrow.reply == plain_generate(tiny_model(), narrow.prompt, 12)


def test_out_of_memory_shrinks_the_batch_then_marks_the_call(monkeypatch):
    forward = attention.forward

    def small_device(model, pieces, abandoned):
        if sum(piece.cache.capacity for piece in pieces) > 250 or sum(len(piece.tokens) for piece in pieces) > 150:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return forward(model, pieces, abandoned)

    monkeypatch.setattr(attention, "forward", small_device)
    jobs = [GenerationJob(tokens(seed, size), 5) for seed, size in enumerate([100, 100, 100, 400, 200, 500, 60])]
    finish(Batcher(tiny_model(), STOPS), *jobs)
    for job in jobs:
        if len(job.prompt) > 250:
            assert isinstance(job.future.exception(), NoMemory)
        else:
            assert job.reply == plain_generate(tiny_model(), job.prompt, 5)


def test_a_cancelled_call_is_dropped_and_the_others_go_on():
    batcher, dropped, kept = (
        Batcher(tiny_model(), frozenset()),
        GenerationJob(tokens(0, 9), 400),
        GenerationJob(tokens(1, 9), 5),
    )
    batcher.add(dropped)
    batcher.add(kept)
    with torch.inference_mode():
        batcher.step()
    dropped.future.cancel()
    finish(batcher)
    assert (len(dropped.reply), len(kept.reply)) == (1, 5)


def test_logits_that_are_not_numbers_are_an_error_and_not_a_reply():
    model = tiny_model()
    model.lm_head.weight.data[3] = torch.nan
    [job] = finish(Batcher(model, STOPS), GenerationJob([1, 2], 3))
    assert "not finite" in str(job.future.exception())


@given(st.integers(0, 1500), st.integers(0, 600), st.integers(0, 600))
def test_shared_start(common, first, second):
    assert shared_start([0] * common + [1] * first, [0] * common + [2] * second) == common
