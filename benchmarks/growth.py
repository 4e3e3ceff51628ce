"""How the harness grows with trials and with length, against an instant server.

python benchmarks/growth.py [--scale 1]
"""

import argparse
import random
import tempfile
import time
from functools import partial
from pathlib import Path

from measuring import TOKENIZER, instant_server, longreach, measure

from longreach.core.results import Condition
from longreach.core.seeds import Draw
from longreach.fillers.loading import load_filler
from longreach.prompts.build import Builder
from longreach.prompts.context import Placement
from longreach.prompts.in_filler import InFiller
from longreach.prompts.wording import make_wording
from longreach.store.run import Store
from longreach.tasks.base import make_task
from longreach.tokens.index import Meter
from longreach.tokens.tokenizers import load_tokenizer


def runs(url: str, work: Path, scale: float) -> None:
    for number, (full, length) in enumerate([(1_000, "2k"), (10_000, "2k"), (200, "32k"), (200, "320k")]):
        samples = max(round(scale * full), 1)
        flags = ["--samples", samples, "--lengths", length, "--filler", "synthetic", "--out", work / str(number)]
        took = measure(longreach("run", "needle", "--model", f"openai/instant@{url}", "--tokenizer", TOKENIZER, *flags))
        print(f"{2 * samples:>6,} trials, {length:>4}: {took.cpu:5.1f} CPU s, {took.mib:.0f} MiB", flush=True)


def long_prompt(length: int) -> None:
    task, builder, filler = (
        make_task("needle-chain", {}),
        Builder(Meter(load_tokenizer(TOKENIZER))),
        load_filler("synthetic"),
    )
    for number, label in enumerate(["with its filler to make and index", "once that is indexed"]):
        problem, began = task.problem(Draw(0, number)), time.process_time()
        wording = make_wording(task.frame(), problem)
        prompt = InFiller(problem.evidence, partial(filler.spans, number / 100)).at(
            builder, wording, Placement(length, [0.1, 0.3, 0.6, 0.9])
        )
        size = len(prompt.request.content)
        print(f"{prompt.tokens:,} tokens ({size:,} characters), {label}: {time.process_time() - began:.2f} CPU s")


def large_summary(small: Path, folder: Path, problems: int) -> None:
    """Summarise made-up trials: 40 conditions of so many problems."""
    rng = random.Random(0)
    with Store.read(small) as model, Store.write(folder) as store:
        store.manifest.studies.set(model.manifest.studies.get())
        base = model.trials.conditions()[0]
        grid = [(f"depth:{depth}%", 1000 * 2**step) for depth in (0, 25, 50, 75, 100) for step in range(8)][1:]
        conditions = [base, *(Condition(base.model, base.task, base.settings, "synthetic", *axes) for axes in grid)]
        store.trials.plan((condition, number) for condition in conditions for number in range(problems))
        store.database.many(
            "UPDATE trials SET status = 'scored', score = ?, metrics = '{\"refusal\":0}', prompt_tokens = ?, "
            "characters = 9000, positions = ?, calls = 1, input_tokens = 2000, seconds = ? WHERE id = ?",
            (
                (
                    float(rng.random() < 0.99 - length / 200_000),
                    length or 70,
                    f"[{rng.randrange(60)}]",
                    rng.random(),
                    row + 1,
                )
                for row in range(40 * problems)
                for length in [conditions[row // problems].length]
            ),
        )
    took = measure(longreach("summary", folder))
    print(f"The summary of {40 * problems:,} trials: {took.cpu:.1f} CPU s, {took.mib:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a factor on the trials, and on the longest prompt")
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as scratch, instant_server() as url:
        runs(url, Path(scratch), scale)
        large_summary(Path(scratch) / "0", Path(scratch) / "summary", round(scale * 25_000))
        # Last, since a child's peak memory counts what this process held when it started.
        long_prompt(round(scale * 10**7))


if __name__ == "__main__":
    main()
