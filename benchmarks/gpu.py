"""The local engine beside transformers' `generate` on a GPU, with random weights in the shape of Llama-3.1-8B.

python benchmarks/gpu.py [--tiny]

It takes about 70 GiB. `generate` is timed with and without cuDNN's attention, and the better time counts. --tiny runs
the same steps on a very small model, also on a CPU.
"""

import argparse
import random
import time
from contextlib import nullcontext

import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel

from longreach.models.local.batching import Batcher
from longreach.models.local.hardware import release_memory
from longreach.models.local.job import GenerationJob

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
LLAMA_8B = {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "num_attention_heads": 32}
LLAMA_8B |= {"num_key_value_heads": 8, "vocab_size": 128_256}
TINY = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
TINY |= {"num_key_value_heads": 2, "vocab_size": 1000}
NOT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def workloads(unit):
    """By name: the prompts, the tokens of each reply, how many `generate` takes at once, and the target."""
    rng = random.Random(0)

    def tokens(count):
        return rng.choices(range(1000), k=count)

    contexts = [tokens(32 * unit) for _ in range(3)]
    return {
        "warming up": ([tokens(unit)], 2, 1, None),
        **{f"reading {n * unit:,}": ([tokens(n * unit)], 1, 1, 1) for n in (4, 32, 128)},
        f"16 prompts of {2 * unit:,}": ([tokens(2 * unit) for _ in range(16)], unit // 4, 16, 0.5),
        f"36 prompts in 3 contexts of {32 * unit:,}": (
            [c + tokens(24) for c in contexts for _ in range(12)],
            8,
            1,
            0.1,
        ),
    }


def timed(work):
    """Both kinds of work end by reading their replies, which waits for the GPU."""
    release_memory()
    began, replies = time.perf_counter(), work()
    return time.perf_counter() - began, replies


def with_generate(model, prompts, size, together):
    replies = []
    for first in range(0, len(prompts), together):
        batch = torch.tensor(prompts[first : first + together], device=DEVICE)
        settings = {"max_new_tokens": size, "do_sample": False, "pad_token_id": 0}
        replies += model.generate(batch, attention_mask=torch.ones_like(batch), **settings)[
            :, batch.shape[1] :
        ].tolist()
    return replies


def best_of_generate(model, *work):
    found = []
    for kernels in (nullcontext(), sdpa_kernel(NOT_CUDNN)):
        with kernels:
            found.append(timed(lambda: with_generate(model, *work)))
    return min(found)


def with_engine(engine, prompts, size):
    jobs = [GenerationJob(prompt, size) for prompt in prompts]
    for job in jobs:
        engine.add(job)
    while engine.busy:
        engine.step()
    for job in jobs:
        job.future.result()
    return [job.reply for job in jobs]


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tiny", action="store_true")
    tiny = parser.parse_args().tiny
    config = transformers.LlamaConfig(**TINY if tiny else LLAMA_8B, max_position_embeddings=2**18, eos_token_id=None)
    with torch.device(DEVICE):
        dtype = torch.bfloat16 if DEVICE == "cuda" else torch.float32
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    work = workloads(8 if tiny else 1024)
    # The engine changes the model's attention, so `generate` goes first.
    theirs = {name: best_of_generate(model, *own[:3]) for name, own in work.items()}
    release_memory()
    engine, pairs = Batcher(model, frozenset()), []
    print("| work | longreach, s | `generate`, s | share | target |\n|---|--:|--:|--:|--:|")
    for name, (prompts, size, _, target) in work.items():
        seconds, replies = timed(lambda prompts=prompts, size=size: with_engine(engine, prompts, size))
        pairs += zip(replies, theirs[name][1], strict=True)
        if target:
            print(f"| {name} | {seconds:.2f} | {theirs[name][0]:.2f} | {seconds / theirs[name][0]:.2f} | {target} |")
    # Random weights give many near ties, at which two orders of rounding part ways.
    first, whole = sum(a[0] == b[0] for a, b in pairs), sum(a == b for a, b in pairs)
    print(f"Replies with the same first token: {first} of {len(pairs)}; the same throughout: {whole}.")


if __name__ == "__main__":
    main()
