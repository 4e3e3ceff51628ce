"""HumanEval (Chen et al. 2021), the code filler of Progressive Needles."""

import gzip
import json

from longreach.fillers.base import Filler, TextFiller, filler
from longreach.sources.corpora import corpus_path


@filler("humaneval")
def humaneval() -> Filler:
    """The 164 solved functions of HumanEval: about 30k tokens. Downloaded on first use."""
    with gzip.open(corpus_path("HumanEval.jsonl.gz"), "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return TextFiller(["\n\n".join((row["prompt"] + row["canonical_solution"]).strip() for row in rows)], "code")
