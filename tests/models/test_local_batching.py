import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_models import plain_generate, tiny_model, torch

from longreach.models.local import attention, batching
from longreach.models.local.batching import Batcher
from longreach.models.local.cache import shared_start
from longreach.models.local.job import GenerationJob, NoMemory
from longreach.models.local.snapshots import SnapshotDecoder

STOPS = frozenset({257})
SLIDING = {"sliding_window": 40, "layer_types": ["sliding_attention", "full_attention"]}
GRANITE = {"num_local_experts": 0, "shared_intermediate_size": 96, "position_embedding_type": "rope"}
MAMBA = {"mamba_n_heads": 8, "mamba_d_state": 16, "mamba_chunk_size": 32}
LONGROPE = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
UNPACKED = {
    "gemma2": SLIDING,
    "gpt2": {},
    "granitemoehybrid": GRANITE | MAMBA | {"layer_types": ["mamba", "attention"]},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "phi3": {"rope_parameters": LONGROPE, "original_max_position_embeddings": 350},
}
VARIANTS = {
    "gemma3_text": SLIDING,
    "granitemoehybrid": GRANITE | {"layer_types": ["attention", "attention"]},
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


@pytest.mark.parametrize("model_type", UNPACKED)
def test_an_architecture_that_is_not_packed_shares_prefixes_too(model_type):
    model = tiny_model(model_type, **UNPACKED[model_type])
    assert not attention.can_pack(model.config)
    start = tokens(0, 500)
    prompts = [start + tokens(1, 30), start + tokens(2, 20), start[:200] + tokens(3, 30), start + tokens(4, 9)]
    expected = [plain_generate(model, prompt, 6) for prompt in prompts]
    jobs = finish(SnapshotDecoder(model, STOPS), *(GenerationJob(prompt, 6) for prompt in prompts))
    assert [job.future.result() for job in jobs] == [None] * 4
    assert [job.reply for job in jobs] == expected
    # Past 350 tokens this Phi-3 encodes all positions differently, so a short prompt has nothing of a long one's.
    assert [job.cached for job in jobs] == [0, 500, 0 if model_type == "phi3" else 200, 500]


def test_a_question_that_comes_later_finds_most_of_its_context():
    model = tiny_model("gemma2")
    decoder, start = SnapshotDecoder(model, STOPS), tokens(0, 900)
    cached = [finish(decoder, GenerationJob(start + tokens(n, 40), 2))[0].cached for n in (1, 2, 3)]
    assert cached == [0, 684, 900]


def test_a_model_that_forgets_its_cache_reads_every_prompt_whole(monkeypatch):
    model = tiny_model("gemma2")
    prompts = [tokens(0, 300) + tokens(n, 9) for n in (1, 2)]
    expected, generate = [plain_generate(model, prompt, 4) for prompt in prompts], model.generate

    def forgetful(prompt, attention_mask, cache=None, **settings):
        return generate(prompt[:, cache.get_seq_length() if cache else 0 :], **settings)

    monkeypatch.setattr(model, "generate", forgetful)
    jobs = finish(SnapshotDecoder(model, STOPS), *(GenerationJob(prompt, 4) for prompt in prompts))
    assert [(job.reply, job.cached) for job in jobs] == [(reply, 0) for reply in expected]


def test_the_questions_of_a_context_are_answered_together_on_one_copy(monkeypatch):
    model, start, passes, forward = tiny_model(), tokens(0, 1500), [], attention.forward
    prompts = [start + tokens(n, 12) for n in range(1, 31)]
    expected = [plain_generate(model, prompt, 5) for prompt in prompts[::6]]

    def watched(model, pool, chunks, abandoned):
        passes.append((len(chunks), pool.capacity))
        return forward(model, pool, chunks, abandoned)

    monkeypatch.setattr(attention, "forward", watched)
    jobs = finish(Batcher(model, frozenset()), *(GenerationJob(prompt, 5) for prompt in prompts))
    assert [job.reply for job in jobs[::6]] == expected
    assert len(passes) <= 9
    assert max(together for together, _ in passes) == 30
    assert max(slots for _, slots in passes) < 3 * 1500


@settings(max_examples=12, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(["llama", "mistral"]))
def test_prompts_that_branch_anywhere_keep_their_replies_in_little_memory(seed, model_type):
    rng, model, prompts = random.Random(seed), tiny_model(model_type, **VARIANTS.get(model_type, {})), [[]]
    for _ in range(12):
        parent = rng.choice(prompts)
        prompts.append(parent[: rng.randint(0, 300)] + tokens(rng.random(), rng.choice([1, 20, 150])))
    expected = [plain_generate(model, prompt, 3) for prompt in prompts[1:]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batching, "free_memory", lambda model: rng.choice([500, 1200]) * attention.bytes_per_token(model))
        batcher = Batcher(model, STOPS)
    jobs = [GenerationJob(prompt, 3) for prompt in prompts[1:]]
    for first in range(0, 12, 4):
        finish(batcher, *jobs[first : first + 4])
    assert [job.reply for job in jobs] == expected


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

    def small_device(model, pool, chunks, abandoned):
        if pool.capacity > 250 or sum(chunk.size for chunk in chunks) > 150:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return forward(model, pool, chunks, abandoned)

    monkeypatch.setattr(attention, "forward", small_device)
    jobs = [GenerationJob(tokens(seed, size), 5) for seed, size in enumerate([100, 100, 100, 400, 200, 500, 60])]
    finish(Batcher(tiny_model(), STOPS), *jobs)
    for job in jobs:
        if len(job.prompt) > 250:
            assert isinstance(job.future.exception(), NoMemory)
        else:
            assert job.reply == plain_generate(tiny_model(), job.prompt, 5)


def test_the_chunk_is_whole_again_after_the_prompt_that_needed_a_small_one(monkeypatch):
    forward, sizes = attention.forward, []

    def small_device(model, pool, chunks, abandoned):
        if len(chunks[0].sequence.tokens) > 600 and chunks[0].size > 100:
            raise torch.OutOfMemoryError("CUDA out of memory")
        sizes.append(chunks[0].size)
        return forward(model, pool, chunks, abandoned)

    monkeypatch.setattr(attention, "forward", small_device)
    batcher = Batcher(tiny_model(), STOPS)
    finish(batcher, GenerationJob(tokens(0, 640), 1))
    finish(batcher, GenerationJob(tokens(1, 500), 1))
    assert sizes == [64] * 10 + [500]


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
    assert shared_start(np.array([0] * common + [1] * first), np.array([0] * common + [2] * second)) == common
