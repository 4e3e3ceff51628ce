"""The local engine beside a plain `generate` loop, lm-eval's `hf` back end and llama.cpp's server.

    OMP_NUM_THREADS=1 python benchmarks/local.py grid|shared [--lm-eval] [--llama-server PROGRAM --gguf FILE]

longreach runs the study, and the others get its prompts ready made, in the order of its trials. Times
are CPU seconds, with the loading of the weights and without imports.
transformers runs in float32, since its default for this checkpoint, bfloat16, is emulated on most CPUs.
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

import psutil
import torch
import transformers

import longreach
from longreach.models.providers.hf import HuggingFace
from longreach.models.spec import ModelSpec

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEPTHS = [f"depth:{depth}%" for depth in (0, 25, 50, 75, 100)]
STUDIES = {
    "grid": {"lengths": [500, 1000, 2000], "samples": 1},
    "shared": {"lengths": [2000], "samples": 20, "share_context": True},
}


def with_longreach(study):
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        run = longreach.run(study, out=Path(folder, "run"))
        seconds = time.process_time() - began
        return seconds, list(run.trials(prompts=True))


def with_generate(prompts, max_tokens, tokenizer):
    began = time.process_time()
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    replies = []
    for prompt in prompts:
        inputs = tokenizer(prompt, return_tensors="pt")
        output = model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        replies.append(tokenizer.decode(output[0, inputs.input_ids.shape[1] :], skip_special_tokens=True))
    return time.process_time() - began, replies


def with_lm_eval(prompts, max_tokens):
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    began = time.process_time()
    model = HFLM(MODEL, device="cpu", dtype="float32")
    settings = {"until": [], "max_gen_toks": max_tokens, "do_sample": False}
    requests = [Instance("generate_until", {}, (prompt, settings), 0) for prompt in prompts]
    replies = model.generate_until(requests, disable_tqdm=True)
    return time.process_time() - began, replies


def with_llama_server(prompts, max_tokens, program, gguf):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [program, "-m", gguf, "-c", "8192", "-t", str(torch.get_num_threads()), "--port", str(port)]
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
        return sum(psutil.Process(server.pid).cpu_times()[:2]), replies
    finally:
        server.terminate()
        server.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--lm-eval", action="store_true")
    parser.add_argument("--llama-server")
    parser.add_argument("--gguf")
    parser.add_argument("--every", type=int, default=1, help="give the loop and lm-eval every Nth prompt, and scale up")
    parser.add_argument("--max-tokens", type=int, default=16)
    parser.add_argument("--length", type=int, help="one length, in place of the study's")
    arguments = parser.parse_args()

    asyncio.run(HuggingFace(ModelSpec(model=f"hf/{MODEL}")).open())  # The imports.
    _ = transformers.LlamaForCausalLM
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    shared = {"task": "needle", "model": f"hf/{MODEL}", "layouts": DEPTHS, "max_tokens": arguments.max_tokens}
    keys = shared | STUDIES[arguments.study] | ({"lengths": [arguments.length]} if arguments.length else {})
    ours, trials = with_longreach(longreach.Study(**keys))
    prompts = [tokenizer.apply_chat_template(t["messages"], add_generation_prompt=True, tokenize=False) for t in trials]
    tokens = [trial["prompt_tokens"] for trial in trials]
    print(f"{len(trials)} prompts, {sum(tokens):,} tokens, {torch.get_num_threads()} thread(s)")
    print(f"{'':24}{'CPU s':>8}{'÷ longreach':>13}  same replies\n{'longreach':24}{ours:8.1f}", flush=True)

    def report(name, contest, every):
        # Neither back end keeps anything between prompts, so its time is in proportion to their tokens.
        seconds, replies = contest(prompts[::every], arguments.max_tokens)
        seconds *= sum(tokens) / sum(tokens[::every])
        same = sum(a.strip() == b["response"].strip() for a, b in zip(replies, trials[::every], strict=True))
        print(f"{name:24}{seconds:8.1f}{seconds / ours:13.2f}  {same} of {len(replies)}", flush=True)

    report("generate loop", partial(with_generate, tokenizer=tokenizer), arguments.every)
    if arguments.llama_server:
        report("llama.cpp server", partial(with_llama_server, program=arguments.llama_server, gguf=arguments.gguf), 1)
    if arguments.lm_eval:
        report("lm-eval hf", with_lm_eval, arguments.every)


if __name__ == "__main__":
    main()
