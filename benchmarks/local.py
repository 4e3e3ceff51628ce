"""The local engine beside a plain `generate` loop, lm-eval's `hf` back end and llama.cpp's server.

    python benchmarks/local.py grid [--lm-eval] [--llama-server PROGRAM --gguf FILE...]
    python benchmarks/local.py shared --docs FOLDER --questions FILE --length 6000 [the same]

`grid` is a needle at five depths and three lengths. `shared` is a search's contexts on a question set. longreach runs
the study, and the others get its prompts ready made, in the order of its trials. Times are on the clock, with the
loading of the weights and without imports. transformers runs in the number format that longreach picks for the CPU.
"""

import argparse
import asyncio
import json
import socket
import subprocess
import tempfile
import time
import urllib.request
from functools import partial
from pathlib import Path

import torch
import transformers
from full_contexts import ask_contexts

import longreach
from longreach.models.local.hardware import pick_dtype
from longreach.models.providers.hf import HuggingFace
from longreach.models.spec import ModelSpec

DEPTHS = [f"depth:{depth}%" for depth in (0, 25, 50, 75, 100)]
DTYPE = pick_dtype("auto", "cpu")


def with_longreach(options, dtype="auto"):
    spec = {"model": f"hf/{options.model}", "params": {"dtype": dtype}}
    keys = {"model": "local", "models": {"local": spec}, "max_tokens": options.max_tokens}
    with tempfile.TemporaryDirectory() as scratch:
        began, folder = time.perf_counter(), Path(scratch, "run")
        if options.study == "grid":
            lengths = [options.length] if options.length else [500, 1000, 2000]
            longreach.run("needle", lengths=lengths, layouts=DEPTHS, samples=1, out=folder, **keys)
        else:
            study = longreach.Study(
                task="doc-qa", docs=options.docs, questions=options.questions, judge="contains", **keys
            )
            ask_contexts(study, folder, options.length or 6000, options.contexts)
        return time.perf_counter() - began, list(longreach.load(folder).trials(prompts=True))


def with_generate(prompts, max_tokens, name, tokenizer):
    began = time.perf_counter()
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=DTYPE)
    replies = []
    for prompt in prompts:
        inputs = tokenizer(prompt, return_tensors="pt")
        output = model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        replies.append(tokenizer.decode(output[0, inputs.input_ids.shape[1] :], skip_special_tokens=True))
    return time.perf_counter() - began, replies


def with_lm_eval(prompts, max_tokens, name):
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    began = time.perf_counter()
    model = HFLM(name, device="cpu", dtype=DTYPE)
    settings = {"until": [], "max_gen_toks": max_tokens, "do_sample": False}
    requests = [Instance("generate_until", {}, (prompt, settings), 0) for prompt in prompts]
    replies = model.generate_until(requests, disable_tqdm=True)
    return time.perf_counter() - began, replies


def with_llama_server(prompts, max_tokens, program, gguf):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    threads, began = str(torch.get_num_threads()), time.perf_counter()
    command = [program, "-m", gguf, "-c", "8192", "-fa", "1", "-np", "1", "-t", threads, "--port", str(port)]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def complete(prompt):
        body = json.dumps({"prompt": prompt, "n_predict": max_tokens, "temperature": 0}).encode()
        for _ in range(120):
            try:
                return json.load(opener.open(f"http://127.0.0.1:{port}/completion", body))["content"]
            except OSError:  # It is still loading.
                time.sleep(0.5)
        raise SystemExit("llama.cpp's server does not answer.")

    try:
        replies = [complete(prompt) for prompt in prompts]
        return time.perf_counter() - began, replies
    finally:
        server.terminate()
        server.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=("grid", "shared"))
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--docs")
    parser.add_argument("--questions")
    parser.add_argument("--contexts", type=int, default=2)
    parser.add_argument("--lm-eval", action="store_true")
    parser.add_argument("--llama-server")
    parser.add_argument("--gguf", nargs="*", default=[])
    parser.add_argument("--every", type=int, default=1, help="give the loop and lm-eval every Nth prompt, and scale up")
    parser.add_argument("--max-tokens", type=int, default=16)
    parser.add_argument("--length", type=int, help="one length, in place of the study's")
    options = parser.parse_args()

    asyncio.run(HuggingFace(ModelSpec(model=f"hf/{options.model}")).open())  # The imports.
    _ = transformers.LlamaForCausalLM
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    ours, trials = with_longreach(options)
    prompts = [tokenizer.apply_chat_template(t["messages"], add_generation_prompt=True, tokenize=False) for t in trials]
    tokens = [trial["prompt_tokens"] for trial in trials]
    print(f"{len(trials)} prompts, {sum(tokens):,} tokens, {torch.get_num_threads()} thread(s), {DTYPE}")
    print(f"{'':32}{'s':>8}{'÷ longreach':>13}  same replies\n{'longreach':32}{ours:8.1f}", flush=True)

    def report(name, contest, every):
        # Neither back end keeps anything between prompts, so its time is in proportion to their tokens.
        seconds, replies = contest(prompts[::every], options.max_tokens)
        seconds *= sum(tokens) / sum(tokens[::every])
        same = sum(a.strip() == b["response"].strip() for a, b in zip(replies, trials[::every], strict=True))
        print(f"{name:32}{seconds:8.1f}{seconds / ours:13.2f}  {same} of {len(replies)}", flush=True)

    def in_float32(*_):
        seconds, again = with_longreach(options, "float32")
        return seconds, [trial["response"] for trial in again]

    if torch.float32 != DTYPE:
        report("longreach, float32", in_float32, 1)
    report("generate loop", partial(with_generate, name=options.model, tokenizer=tokenizer), options.every)
    for gguf in options.gguf:
        report(f"llama.cpp, {Path(gguf).stem}", partial(with_llama_server, program=options.llama_server, gguf=gguf), 1)
    if options.lm_eval:
        report("lm-eval hf", partial(with_lm_eval, name=options.model), options.every)


if __name__ == "__main__":
    main()
