"""The beginning of a pre-training data set. Its shards are far too large to read whole, or to download."""

import gzip
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

from longreach.core.errors import InputError, require
from longreach.core.protocols import Progress, no_progress
from longreach.sources import limits
from longreach.sources.documents.cache import Cache
from longreach.sources.documents.readers import TEXT_COLUMN
from longreach.sources.documents.walking import list_folder
from longreach.sources.tables import iter_rows

HUB = "hf://"
#: Characters that are taken: about 10M tokens.
SAMPLE = 48_000_000

_SHARD = re.compile(r"\.(?:parquet|(?:jsonl|ndjson)(?:\.gz|\.zstd?)?|json\.(?:gz|zstd?))$", re.I)
# What stands beside the shards in a copy of a data set.
_PAPERWORK = re.compile(r"readme.*|licen[cs]e.*|dataset_infos?\.json|_success", re.I)

_Shard: TypeAlias = tuple[str, Callable[[], AbstractContextManager[IO[bytes]]]]


def shards_in(path: Path) -> list[Path]:
    """The JSON Lines or Parquet files that a path stands for; none if it holds other documents too."""
    files = (
        [entry for entry in list_folder(path, from_root=False) if isinstance(entry, Path)] if path.is_dir() else [path]
    )
    files = [file for file in files if not _PAPERWORK.fullmatch(file.name)]
    return files if all(_SHARD.search(file.name) for file in files) else []


def shard_texts(files: Iterable[Path], progress: Progress = no_progress) -> list[str]:
    return _sample(((str(file), partial(limits.open_file, file)) for file in files), progress)


def hub_texts(address: str, progress: Progress = no_progress) -> list[str]:
    """`address` is hf://datasets/OWNER/NAME, then a folder or a file. It is fetched once."""
    if not re.fullmatch(r"hf://datasets/[\w.-]+/[\w.@-]+(/.*)?", address):
        raise InputError(f"Bad filler {address!r}; write a data set as hf://datasets/OWNER/NAME/FOLDER.")
    cache, key = Cache("datasets"), f"{address} {SAMPLE}"
    if cached := cache.get(key):
        return list(cached)
    from huggingface_hub import HfFileSystem

    hub = HfFileSystem()
    try:
        names = _hub_shards(hub, address.removeprefix(HUB).rstrip("/"))
        texts = _sample(((name, partial(hub.open, name, "rb")) for name in names), progress)
    except InputError:
        raise
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if isinstance(error, FileNotFoundError) or status in (401, 403):
            cause = "it is not there, or needs HF_TOKEN"
        else:
            cause = f"HTTP {status}" if status else f"the hub cannot be reached: {type(error).__name__}"
        raise InputError(f"Could not read {address} ({cause}); give a local JSONL or Parquet file instead.") from None
    cache.put(key, texts)
    return texts


def _hub_shards(hub: Any, path: str) -> Iterator[str]:
    """One folder is listed at a time, since a whole data set may have a million files."""
    if _SHARD.search(path):
        yield path
        return
    for entry in sorted(hub.ls(path), key=lambda entry: entry["name"]):
        if entry["type"] == "directory" or _SHARD.search(entry["name"]):
            yield from _hub_shards(hub, entry["name"])


def _sample(shards: Iterable[_Shard], progress: Progress) -> list[str]:
    """The first texts, each once."""
    texts: dict[str, None] = {}
    size = 0
    for text in _texts(shards):
        if text and text not in texts:
            texts[text] = None
            size += len(text)
            if size >= SAMPLE:
                break
            progress("Reading filler", size, SAMPLE)
    if not texts:
        raise InputError("The data set has no text in it; give JSONL or Parquet files with a column named text.")
    progress("Reading filler", size, size)
    return list(texts)


def _texts(shards: Iterable[_Shard]) -> Iterator[str]:
    for name, opener in shards:
        with opener() as stream:
            table = stream if name.lower().endswith(".parquet") else _first_lines(stream, name)
            yield from (row["text"] for row in iter_rows(table, name, TEXT_COLUMN))


def _first_lines(stream: IO[bytes], name: str) -> IO[bytes]:
    most = min(3 * SAMPLE, limits.MAX_FILE)
    source: limits.Readable = stream
    if name.lower().endswith((".zst", ".zstd")):
        source = require("pyarrow", "parquet").CompressedInputStream(stream, "zstd")
    elif name.lower().endswith(".gz"):
        source = gzip.GzipFile(fileobj=stream)
    with limits.parsing(name, "what its name says"):
        content = source.read(most)
    return io.BytesIO(content if len(content) < most else content[: content.rfind(b"\n") + 1] or content)
