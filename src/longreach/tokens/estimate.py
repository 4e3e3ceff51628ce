"""Counting tokens without the model's tokenizer: a weighted sum of what a text is made of."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

_SIGNS = r"!-/:-@\[-`{-~"
# Each entry is a pattern, its cost in tokens in a typical tokenizer, and the spread of that cost among tokenizers. Down
# to the accented letters, these are the median and the spread of five tokenizers on prose and code. No weight may be
# negative, since more text must never count for less.
_FEATURES = [
    (re.compile(pattern), weight, spread)
    for pattern, weight, spread in [
        (r"[A-Za-z]+", 1.03, 0.03),
        (r"(?<=[A-Za-z]{4})[a-z]", 0.02, 0.06),  # Long words are often split,
        (r"(?<=[A-Za-z]{8})[a-z]", 0.06, 0.05),
        (r"(?<=[a-z,] )[A-Z][a-z]{2}", 0.5, 0.12),  # and so are names,
        (r"\b[A-Z][a-z]{4}", 0.29, 0.13),
        (r"(?<=[A-Za-z])[A-Z]", 0.31, 0.09),  # capitals within a word,
        (r"(?<=[^ ])\b[A-Za-z]{4}", 0.01, 0.09),  # words with no space before them,
        (r"[b-df-hj-np-tv-xz]{4}|[aiouv]\b(?<=[a-z]{4})|\b[b-df-hj-np-tv-xz]{2,}\b", 0.48, 0.16),  # and odd spellings.
        (r"[0-9]+", 0.79, 0.31),
        (r"(?<=[0-9])[0-9]", 0.54, 0.34),
        (r" [0-9]", 0.76, 0.53),
        # The first punctuation mark of a run, except a mark that some tokenizers join to the next word.
        (rf"(?<![^ ])[{_SIGNS}]|(?<![ {_SIGNS}])(?![._(\-'][A-Za-z])[{_SIGNS}]", 1.02, 0.08),
        (rf"(?<=[^ {_SIGNS}])[._(\-'][A-Za-z]", 0.8, 0.65),
        (rf"([{_SIGNS}])(?=[{_SIGNS}])(?!\1)", 0.24, 0.3),
        (rf"([{_SIGNS}])(?=\1)", 0.03, 0.11),
        (r"(?<=[a-z])’[a-z]", 1.14, 0.81),
        (r"(?!(?<=[a-z])’[a-z])[\u2000-\u206f]", 0.49, 0.7),
        (rf"(?<![{_SIGNS}\n])\n", 0.5, 0.36),
        (rf"(?<=[{_SIGNS}])\n", 0.4, 0.64),
        (r"(?<=\n)\n", 0.1, 0.16),
        (r"\n(?:  |\t)", 0.4, 0.53),
        (r"(?<![\n \t])(?:  |\t)", 0.96, 0.64),
        (r"(?<=[ \t])[ \t]", 0.01, 0.48),
        (r"[\u0080-\u024f]", 1.41, 0.39),
        (r"[\u0250-\u07ff]", 0.45, 0.4),  # Greek to Arabic,
        (r"[\u0800-\u1fff]", 0.7, 0.8),  # the scripts of South Asia,
        (r"[^\x00-\u206f]", 1.0, 0.6),  # and those of East Asia.
        (r" [^\x00-\u024f\u2000-\u206f]", 0.2, 0.4),
    ]
]
# Gateways that lack the model's tokenizer report a multiple of one of these: characters, bytes or words.
_SIZES: list[Callable[[str], int]] = [
    len,
    lambda text: len(text.encode(errors="replace")),
    lambda text: len(text.split()),
]
TYPICAL = (*(weight for _, weight, _ in _FEATURES), *(0.0 for _ in _SIZES))
_SPREADS = (*(spread for _, _, spread in _FEATURES), *(0.0 for _ in _SIZES))
# The prior spread of a factor common to all weights, and the noise in a count, per square root of a token.
_SCALE, _NOISE = 0.1, 0.35
# A size explains a server's counts if at least so many of them are within so many tokens of a multiple of it.
_FEWEST_COUNTS, _ROUNDING = 6, 2


class Estimator:
    """Estimates token counts from the kinds of characters in a text, without a tokenizer."""

    def __init__(self, weights: Sequence[float] = TYPICAL) -> None:
        self.weights = tuple(weights)

    def count(self, texts: Sequence[str]) -> list[float]:
        return [sum(w * n for w, n in zip(self.weights, _features(text), strict=True)) for text in texts]


def fit(samples: Sequence[tuple[str, float]]) -> Estimator:
    """Fit an estimator to texts with known token counts, keeping its weights near the typical ones.

    Counts that are in proportion to the texts' sizes come from no tokenizer, and are matched exactly.
    """
    import numpy as np

    features = np.array([_features(text) for text, _ in samples], dtype=float)
    counts = np.array([count for _, count in samples], dtype=float)
    for column in range(len(_FEATURES), len(TYPICAL)):
        rate = counts.sum() / max(features[:, column].sum(), 1)
        if len(counts) >= _FEWEST_COUNTS and abs(counts - rate * features[:, column]).max() <= _ROUNDING:
            return Estimator([round(float(rate), 5) if at == column else 0 for at in range(len(TYPICAL))])
    prior = np.array(TYPICAL)
    covariance = np.diag(np.square(_SPREADS)) + _SCALE**2 * np.outer(prior, prior)
    noise = np.diag(_NOISE**2 * np.maximum(counts, 1))
    shift = (
        covariance @ features.T @ np.linalg.solve(features @ covariance @ features.T + noise, counts - features @ prior)
    )
    weights = np.maximum(prior + shift, 0)
    weights *= counts.sum() / max((features @ weights).sum(), 1)
    return Estimator([round(float(weight), 5) for weight in weights])


def _features(text: str) -> tuple[int, ...]:
    """Count each feature in a text. Short texts are remembered, since each new set of weights recounts the filler."""
    return _remembered_matches(text) if len(text) < 1_000 else _matches(text)


def _matches(text: str) -> tuple[int, ...]:
    return (*[len(pattern.findall(text)) for pattern, _, _ in _FEATURES], *[size(text) for size in _SIZES])


_remembered_matches = lru_cache(maxsize=32_768)(_matches)
