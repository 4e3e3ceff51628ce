"""Token counters: a hub name, a folder, a `tokenizer.json` or a tiktoken encoding."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError, unknown
from longreach.core.protocols import TokenCounter
from longreach.tokens.by_word import by_word

_ENCODINGS = ("o200k_base", "o200k_harmony", "cl100k_base", "p50k_base", "r50k_base")
# For fewer characters than this, the threads of the library take memory and save little time.
_WORTH_THREADS = 50_000
_WAYS = "Give --tokenizer a hub name, a tokenizer.json or a tiktoken encoding."


def read_tokenizer(file: Path) -> Any:
    """Read a `tokenizer.json` so that it takes all of a text as plain text, words such as [SEP] included."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(file))
    # Some files turn on truncation or padding.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


class HubTokenizer:
    """Counts tokens with a Hugging Face `tokenizer.json`."""

    def __init__(self, file: Path) -> None:
        try:
            self._tokenizer = read_tokenizer(file)
        except Exception as error:  # The library raises nothing narrower.
            raise InputError(f"{file} is not a tokenizer.json ({str(error)[:80]}). {_WAYS}") from None

    def count(self, texts: Sequence[str]) -> list[int]:
        if len(texts) < 8 or sum(map(len, texts)) < _WORTH_THREADS:
            return [len(self._tokenizer.encode(text, add_special_tokens=False)) for text in texts]
        return list(map(len, self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)))


class Tiktoken:
    """Counts tokens with one of OpenAI's tiktoken encodings."""

    def __init__(self, name: str) -> None:
        import tiktoken

        try:
            self._encoding = tiktoken.get_encoding(name)
        except (OSError, ValueError):
            raise InputError(
                f"The encoding {name} could not be downloaded. Put its file in TIKTOKEN_CACHE_DIR, or give another "
                "--tokenizer."
            ) from None

    def count(self, texts: Sequence[str]) -> list[int]:
        return [len(self._encoding.encode_ordinary(text)) for text in texts]


@cache
def load_tokenizer(spec: str) -> TokenCounter:
    """Load a token counter from a hub name, a folder, a `tokenizer.json` or a tiktoken encoding's name."""
    path = Path(spec).expanduser()
    if path.is_dir():
        path /= "tokenizer.json"
        if not path.is_file():
            raise InputError(f"{spec} holds no tokenizer.json. {_WAYS}")
    if path.is_file():
        return by_word(HubTokenizer(path))
    if spec in _ENCODINGS:
        return Tiktoken(spec)
    if re.fullmatch(r"[a-z]+\d+k\w*", spec):
        raise unknown("tiktoken encoding", spec, _ENCODINGS)
    if spec.endswith(".json") or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", spec):
        raise InputError(f"There is no tokenizer at {spec}. {_WAYS}")
    return by_word(HubTokenizer(_cached(spec) or _download(spec)))


def _cached(name: str) -> Path | None:
    """Find a tokenizer.json in the hub's cache by its documented layout; the hub's own look-up is slow to import."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    if not (folder / "refs/main").is_file():
        return None
    path = folder / "snapshots" / (folder / "refs/main").read_text("ascii", "replace").strip() / "tokenizer.json"
    return path if path.is_file() else None


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "tokenizer.json"))
    except Exception as error:  # The hub's errors have no common base.
        raise InputError(f"No tokenizer.json could be fetched for {name!r} ({type(error).__name__}). {_WAYS}") from None
