"""Loads an entailment model from the hub. Only its weights, tokenizer and settings are read, never its code."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from longreach.core.calls import Entailment
from longreach.core.errors import InputError
from longreach.models.cores import CORES
from longreach.models.entailment.deberta import DebertaClassifier
from longreach.models.hub_files import find_file
from longreach.tokens.tokenizers import read_tokenizer

_LABELS = ("entailment", "neutral", "contradiction")


class EntailmentModel:
    def __init__(self, name: str, commit: str) -> None:
        from safetensors.numpy import load_file

        config_file, tokenizer_file, weights_file = (
            _need(name, file, commit) for file in ("config.json", "tokenizer.json", "model.safetensors")
        )
        try:
            config = json.loads(config_file.read_text(encoding="utf-8"))
            self._tokenizer = read_tokenizer(tokenizer_file)
            self._classifier = DebertaClassifier(config, load_file(weights_file))
        except Exception as error:  # The errors of these libraries have no common base.
            raise InputError(
                f"its files in {config_file.parent} cannot be read ({type(error).__name__}); delete them"
            ) from None
        self._columns = [config["label2id"][label] for label in _LABELS]

    def classify(self, pairs: Sequence[tuple[str, str]]) -> list[Entailment] | None:
        """Classify each premise and hypothesis. Return None if a pair is longer than the model's window."""
        encodable = ([text.encode(errors="replace").decode() for text in pair] for pair in pairs)
        sequences = [self._tokenizer.encode(premise, hypothesis).ids for premise, hypothesis in encodable]
        if max(map(len, sequences)) > self._classifier.window:
            return None
        with CORES:
            probabilities = self._classifier.probabilities(sequences)
        return [Entailment(*row) for row in probabilities[:, self._columns].tolist()]


@cache
def load_entailment_model(name: str, commit: str) -> EntailmentModel:
    """Load the model once for the process, or raise an `InputError` that says why it cannot be had."""
    return EntailmentModel(name, commit)


def _need(name: str, file: str, commit: str) -> Path:
    if found := find_file(name, file, commit):
        return found
    raise InputError(f"its {file} could not be downloaded; check the connection to the Hugging Face hub")
