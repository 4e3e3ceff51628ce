"""Named corpora: looked for in LONGREACH_DATA, or else downloaded once from a pinned address and checked."""

import hashlib
import logging
import os
import tomllib
from functools import cache
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from longreach.core.errors import InputError, unknown


class Corpus(NamedTuple):
    url: str
    licence: str
    #: "sha256:…", or "git-sha1:…" where only the file's git blob is pinned.
    hash: str


@cache
def corpora() -> dict[str, Corpus]:
    """Every file that longreach may download, by name."""
    pinned = tomllib.loads(resources.files(__package__).joinpath("corpora.toml").read_text("utf-8"))
    return {name: Corpus(**entry) for name, entry in pinned.items()}


def cache_folder(name: str) -> Path:
    """A folder, not yet made, under LONGREACH_CACHE or else the user's cache."""
    import platformdirs

    return Path(os.environ.get("LONGREACH_CACHE") or platformdirs.user_cache_dir("longreach")).expanduser() / name


def local_copy(file_name: str) -> Path | None:
    """The file or folder of this name in LONGREACH_DATA, if there is one."""
    folder = os.environ.get("LONGREACH_DATA")
    return path if folder and (path := Path(folder).expanduser() / file_name).exists() else None


def corpus_path(file_name: str) -> Path:
    if file_name not in corpora():
        raise unknown("corpus", file_name, corpora())
    corpus = corpora()[file_name]
    if path := local_copy(file_name):
        # Another edition would give other prompts under the same name.
        if not _matches(path, corpus):
            raise InputError(f"{path} is not the pinned edition; remove it, or replace it with {corpus.url}")
        return path
    path = cache_folder("corpora") / file_name
    if not _matches(path, corpus):
        _download(corpus, path)
    return path


def _matches(path: Path, corpus: Corpus) -> bool:
    try:
        content = path.read_bytes()
    except OSError:
        return False
    algorithm, expected = corpus.hash.split(":")
    if algorithm == "git-sha1":
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
    return hashlib.sha256(content).hexdigest() == expected


def _download(corpus: Corpus, path: Path) -> None:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    way_out = f"save {corpus.url} as {path.name} in a folder, and set LONGREACH_DATA to that folder."
    try:
        path.unlink(missing_ok=True)
        pooch.retrieve(corpus.url, None, fname=path.name, path=path.parent, downloader=pooch.HTTPDownloader(timeout=30))
    except OSError as error:  # The errors of `requests` are OSErrors too.
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else error.strerror if error.errno else "no connection"
        raise InputError(f"Could not download {path.name} ({cause}); {way_out}") from None
    if not _matches(path, corpus):
        path.unlink()
        raise InputError(f"The download of {path.name} does not match its pinned hash; try again, or {way_out}")
