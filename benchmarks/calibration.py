"""How true lengths are without a tokenizer: real prompts against the count of a tokenizer that the run cannot see.

python benchmarks/calibration.py [FILLER...]
"""

import logging
import statistics
import sys
import tempfile

import longreach
from longreach.core.calls import Reply, Request, Usage
from longreach.models.base import Model, ModelInfo, provider
from longreach.tokens.tokenizers import load_tokenizer

TOKENIZERS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2", "FacebookAI/xlm-roberta-base")
FILLERS = ("synthetic", "python-manual", "python-code", "novels", "look-alikes")
LENGTHS = (1000, 4000, 16_000)
SAMPLES = 20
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
    print("filler, tokenizer, then for each length: mean error, worst error, share within 3%; trials not scored")
    for filler in sys.argv[1:] or FILLERS:
        for tokenizer in TOKENIZERS:
            study = longreach.Study(
                task="needle", model=f"counter/{tokenizer}", filler=filler, lengths=list(LENGTHS), samples=SAMPLES
            )
            with tempfile.TemporaryDirectory() as folder:
                trials = list(longreach.run(study, out=folder).trials())
            cells = []
            for length in LENGTHS:
                errors = [trial["prompt_tokens"] / length - 1 for trial in trials if trial["length"] == length]
                within = statistics.fmean(abs(error) <= 0.03 for error in errors)
                cells.append(f"{statistics.fmean(errors):+6.1%} {max(errors, key=abs):+6.1%} {within:4.0%}")
            unscored = sum(trial["status"] != "scored" for trial in trials)
            print(f"{filler:14}{tokenizer.rpartition('/')[2][:12]:13}", *cells, unscored, sep=" | ", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main()
