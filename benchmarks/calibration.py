"""How true lengths are without a tokenizer: real prompts against the count of a tokenizer that the run cannot see.

python benchmarks/calibration.py [FILLER...] [--tokenizers NAME...] [--lengths 1000 4000 16000] [--samples 20]
"""

import argparse
import logging
import statistics
import tempfile

import longreach
from longreach.core.calls import Reply, Request, Usage
from longreach.models.base import Model, ModelInfo, provider
from longreach.tokens.tokenizers import load_tokenizer

TOKENIZERS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2", "FacebookAI/xlm-roberta-base")
FILLERS = ("synthetic", "python-manual", "python-code", "novels", "look-alikes")
TEMPLATE = 11


@provider("counter")
class Counter(Model):
    """Reports each prompt's tokens, as a server would, and offers no free count."""

    async def open(self) -> ModelInfo:
        return ModelInfo()

    async def complete(self, request: Request) -> Reply:
        counts = load_tokenizer(self.spec.name).count([request.system, request.content, request.prefill])
        return Reply("Answer: 0", usage=Usage(round(sum(counts)) + TEMPLATE, 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fillers", nargs="*", default=FILLERS)
    parser.add_argument("--tokenizers", nargs="+", default=TOKENIZERS)
    parser.add_argument("--lengths", nargs="+", type=int, default=[1000, 4000, 16_000])
    parser.add_argument("--samples", type=int, default=20)
    options = parser.parse_args()
    print("filler, tokenizer, then for each length: mean error, worst error, share within 3%; trials not scored")
    for filler in options.fillers:
        for tokenizer in options.tokenizers:
            study = longreach.Study(
                task="needle",
                model=f"counter/{tokenizer}",
                filler=filler,
                lengths=options.lengths,
                samples=options.samples,
            )
            with tempfile.TemporaryDirectory() as folder:
                trials = list(longreach.run(study, out=folder).trials())
            cells = []
            for length in options.lengths:
                errors = [trial["prompt_tokens"] / length - 1 for trial in trials if trial["length"] == length]
                within = statistics.fmean(abs(error) <= 0.03 for error in errors)
                cells.append(f"{statistics.fmean(errors):+6.1%} {max(errors, key=abs):+6.1%} {within:4.0%}")
            unscored = sum(trial["status"] != "scored" for trial in trials)
            print(f"{filler:14}{tokenizer.rpartition('/')[2][:12]:13}", *cells, unscored, sep=" | ", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main()
