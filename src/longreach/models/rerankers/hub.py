"""Loads a cross-encoder from the hub or a folder. Only its weights, tokenizer and settings are read, never its code."""

import json
import time
from collections.abc import Sequence
from functools import lru_cache

from longreach.core.errors import InputError
from longreach.models.cores import CORES
from longreach.models.hub_files import find_file
from longreach.models.rerankers.bert import ARCHITECTURES, BertClassifier
from longreach.tokens.tokenizers import read_tokenizer

_LONGEST = 512


class CrossEncoder:
    def __init__(self, name: str) -> None:
        from safetensors.numpy import load_file

        files = {file: find_file(name, file) for file in ("config.json", "tokenizer.json", "model.safetensors")}
        config_file, tokenizer_file, weights_file = files.values()
        if not (config_file and tokenizer_file and weights_file):
            missing = next(file for file, path in files.items() if not path)
            raise InputError(
                f"The cross-encoder {name} could not be loaded: no {missing} was found. Check the name and the "
                "connection, or give a folder, as in --strategy rerank:4:model=FOLDER."
            )
        try:
            self._classifier = BertClassifier(json.loads(config_file.read_bytes()), load_file(weights_file))
            self._tokenizer = read_tokenizer(tokenizer_file)
            self._tokenizer.enable_truncation(min(self._classifier.window, _LONGEST))
            self.score("a", ["b"])
        except Exception:  # The errors of these libraries have no common base.
            raise InputError(
                f"{name} is not a cross-encoder of the type {' or '.join(ARCHITECTURES)} in 16-bit or 32-bit floats; "
                "name another, or re-rank in your own --retriever."
            ) from None

    def score(self, query: str, passages: Sequence[str]) -> tuple[list[float], float]:
        """Return how well each passage answers the query, and the seconds that took once the cores were free."""
        with CORES:
            started = time.perf_counter()
            texts = ([text.encode(errors="replace").decode() for text in (query, passage)] for passage in passages)
            pairs = (self._tokenizer.encode(*pair) for pair in texts)
            logits = [self._classifier.logits(pair.ids, pair.type_ids) for pair in pairs]
            # With two classes, the second is "relevant".
            scores = [round(float(own[-1] - (own[0] if len(own) > 1 else 0)), 3) for own in logits]
            return scores, time.perf_counter() - started


@lru_cache(maxsize=2)
def load_cross_encoder(name: str) -> CrossEncoder:
    return CrossEncoder(name)
