"""Finds the files of a model that runs in this process, and downloads them on first use."""

from pathlib import Path


def find_file(name: str, file: str, commit: str | None = None) -> Path | None:
    """Return a file of the model in the folder `name`, or else on the hub. None where it cannot be had."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if (folder := Path(name).expanduser()).is_dir():
        return folder / file if (folder / file).is_file() else None
    try:
        cached = try_to_load_from_cache(name, file, revision=commit)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, file, revision=commit))
    except Exception:  # The hub's client raises those of its HTTP library too.
        return None
