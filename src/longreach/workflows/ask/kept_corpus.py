"""A corpus in the cache, with its indexes, so that the next question reads only the few passages that it needs."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, overload

import numpy as np

from longreach.core.calls import Steps, Vectors
from longreach.prompts.corpus import Chunks, Corpus
from longreach.prompts.term_index import TermIndex

_TEXTS, _CONTENTS = "texts.utf8", "contents.json"


class KeptCorpus(Corpus):
    """Raises `OSError` or `ValueError` where the folder does not hold a whole one. `notes` were kept with it."""

    def __init__(self, folder: Path, embedder: str | None) -> None:
        contents = json.loads((folder / _CONTENTS).read_bytes())
        named = {name: (heading, number) for name, heading, number in contents["named"]}
        super().__init__(contents["headings"], _TextsInAFile(folder / _TEXTS, contents["offsets"]), named)
        self.sizes, self.notes = contents["sizes"], contents["notes"]
        self.folder, self.embedder = folder, embedder

    def _chunks(self, size: int, overlap: int) -> Chunks:
        return _KeptChunks(self, f"{size}-{overlap}", lambda: Corpus._chunks(self, size, overlap).ranges)


def keep_corpus(corpus: Corpus, notes: Any, folder: Path) -> None:
    """Write a corpus in place of the other versions of its documents, which are the folder's neighbours."""
    encoded = [text.encode(errors="replace") for text in corpus.texts]
    contents = {
        "headings": corpus.headings,
        "named": [[name, *place] for name, place in corpus.named.items()],
        "offsets": [0, *accumulate(map(len, encoded))],
        "sizes": corpus.sizes,
        "notes": notes,
    }
    shutil.rmtree(folder.parent, ignore_errors=True)

    def write(draft: Path) -> None:
        (draft / _TEXTS).write_bytes(b"".join(encoded))
        (draft / _CONTENTS).write_text(json.dumps(contents), encoding="ascii")

    _write_whole(folder, write)


def _write_whole(folder: Path, write: Callable[[Path], None]) -> None:
    """Make a folder that only its owner can read, whole or not at all. A full or read-only cache is no error."""
    with suppress(OSError):
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as draft:
            write(Path(draft))
            shutil.rmtree(folder, ignore_errors=True)
            Path(draft).rename(folder)


class _TextsInAFile(Sequence[str]):
    def __init__(self, path: Path, offsets: Sequence[int]) -> None:
        # Mapped, so that it can still be read once another command has replaced it.
        self._bytes, self._offsets = np.memmap(path, dtype=np.uint8, mode="r", shape=offsets[-1]), offsets
        self._text = lru_cache(maxsize=64)(lambda n: self._bytes[offsets[n] : offsets[n + 1]].tobytes().decode())

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[str]:
        return map(self._text, range(len(self)))

    @overload
    def __getitem__(self, number: int) -> str: ...
    @overload
    def __getitem__(self, number: slice) -> Sequence[str]: ...
    def __getitem__(self, number: int | slice) -> str | Sequence[str]:
        return self._text(number) if isinstance(number, int) else list(self)[number]


class _KeptChunks(Chunks):
    def __init__(self, corpus: KeptCorpus, name: str, cut: Callable[[], Sequence[Sequence[int]]]) -> None:
        self._path, self._embedder = corpus.folder / name, corpus.embedder
        [ranges] = self._read("chunks", 1) or self._keep("chunks", [np.array(cut(), dtype=np.int64)])
        super().__init__(corpus, ranges)

    @cached_property
    def index(self) -> TermIndex:
        count = len(TermIndex._fields)
        return TermIndex(*(self._read("terms", count) or self._keep("terms", TermIndex.of(self.headed_texts))))

    def vectors(self) -> Steps[Vectors]:
        name = f"vectors-{hashlib.sha256(str(self._embedder).encode()).hexdigest()[:12]}"
        vectors: Vectors = (self._read(name, 1) or self._keep(name, [(yield from super().vectors())]))[0]
        return vectors

    def _read(self, name: str, count: int) -> list[Any]:
        try:
            return [np.load(f"{self._path}-{name}/{number}.npy", mmap_mode="r") for number in range(count)]
        except (OSError, ValueError, EOFError):
            return []

    def _keep(self, name: str, arrays: Sequence[Any]) -> list[Any]:
        def write(draft: Path) -> None:
            for number, array in enumerate(arrays):
                np.save(draft / f"{number}.npy", array)

        _write_whole(Path(f"{self._path}-{name}"), write)
        return list(arrays)
