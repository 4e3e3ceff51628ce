"""Embedders: a hub model in this process, or an embeddings endpoint."""

from functools import lru_cache
from pathlib import Path

from longreach.core.errors import InputError
from longreach.models.embedders.base import DEFAULT, CachingEmbedder


def load_embedder(spec: str | None = None) -> CachingEmbedder:
    """Load an embedder from a hub name or a folder (with or without `hf/`), or from `PROVIDER/NAME[@URL]`.

    A model is downloaded here, so that a wrong name is found before any call is paid for.
    """
    from longreach.models.embedders.served import SERVICES, ServedEmbedder

    spec = (spec or DEFAULT).strip()
    if Path(spec).expanduser().is_dir():
        return _in_process(spec)
    model, _, url = spec.partition("@")
    provider, _, name = model.partition("/")
    if provider in SERVICES and name:
        return ServedEmbedder(provider, name, url or None)
    if url or provider == "anthropic" or not name:
        raise InputError(
            f"Bad embedder {model!r}: give a hub name such as {DEFAULT}, a folder, "
            f"or PROVIDER/NAME[@URL] with one of {', '.join(SERVICES)}."
        )
    return _in_process(name if provider == "hf" else spec)


@lru_cache(maxsize=2)
def _in_process(name: str) -> CachingEmbedder:
    from longreach.models.embedders.hub import HubEmbedder

    return HubEmbedder(name)
