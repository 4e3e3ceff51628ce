"""Named corpora: looked for in LONGREACH_DATA, or else downloaded once from a pinned address and checked."""

import asyncio
import hashlib
import os
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from longreach.core.errors import InputError, unknown
from longreach.core.files import replacing
from longreach.core.http_client import HttpClient, NoResponse, Response


class PinnedFile(NamedTuple):
    url: str
    licence: str
    #: "sha256:…", or "git-sha1:…" where only the file's git blob is pinned.
    hash: str


@cache
def corpora() -> dict[str, PinnedFile]:
    """Every file that longreach may download, by name."""
    pinned = tomllib.loads(resources.files(__package__).joinpath("corpora.toml").read_text("utf-8"))
    return {name: PinnedFile(**entry) for name, entry in pinned.items()}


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


def _matches(path: Path, corpus: PinnedFile) -> bool:
    try:
        return _is_pinned_edition(path.read_bytes(), corpus)
    except OSError:
        return False


def _is_pinned_edition(content: bytes, corpus: PinnedFile) -> bool:
    algorithm, expected = corpus.hash.split(":")
    if algorithm == "git-sha1":
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
    return hashlib.sha256(content).hexdigest() == expected


def _download(corpus: PinnedFile, path: Path) -> None:
    way_out = f"save {corpus.url} as {path.name} in a folder, and set LONGREACH_DATA to that folder."
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {path.parent} ({error.strerror}); set LONGREACH_CACHE, or {way_out}") from None
    try:
        with ThreadPoolExecutor(1) as thread:  # The calling thread may be running an event loop.
            response = thread.submit(asyncio.run, _get(corpus.url)).result()
    except NoResponse:
        raise InputError(f"Could not download {path.name} (no connection); {way_out}") from None
    if response.status != 200:
        raise InputError(f"Could not download {path.name} (HTTP {response.status}); {way_out}")
    if not _is_pinned_edition(response.content, corpus):
        raise InputError(f"The download of {path.name} does not match its pinned hash; try again, or {way_out}")
    try:
        with replacing(path) as draft:
            draft.write_bytes(response.content)
    except InputError:  # Its advice is about a run's folder.
        raise InputError(f"Cannot write {path}; make room, set LONGREACH_CACHE, or {way_out}") from None


async def _get(url: str) -> Response:
    client = HttpClient(url, longest_silence=30)
    try:
        return await client.request(url, {}, follow_redirects=True)
    finally:
        await client.close()
