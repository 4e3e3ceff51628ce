"""Recovers the text of a run from before format 4, which kept none, by reading its files as its release did.

This takes the files and may take long, so it is done when such a run is resumed, and not when it is opened.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TypeVar

from longreach.core.errors import InputError
from longreach.core.results import SHUFFLED
from longreach.fillers.loading import READER, FillerText, read_filler
from longreach.sources.documents import Collection, load_documents
from longreach.sources.documents.cache import Cache
from longreach.sources.documents.loading import Method
from longreach.sources.documents.readers import Parsed
from longreach.sources.documents.walking import File, list_folder
from longreach.sources.limits import MAX_FILE
from longreach.sources.materials import Materials, Reading
from longreach.sources.wrapping import in_blocks
from longreach.store.identity import filler_facts, setup_facts
from longreach.store.run import Store
from longreach.tasks.documents.library import documents_reader, read_library
from longreach.tokens.cuts import parse_python

T = TypeVar("T")

_UNREAD_IN_FORMAT_1 = (".epub", ".odp", ".ods", ".odt", ".ppsx", ".pptm", ".pptx", ".rtf", ".dotx")


def _cached(readers_version: int, file: File) -> Parsed | None:
    found = Cache("documents").get(f"{readers_version} {file.suffix} {hashlib.sha256(file.content).hexdigest()}")
    return Parsed(*found) if found else None


def _as_in_format_1(file: File) -> Parsed | None:
    unread = file.suffix in _UNREAD_IN_FORMAT_1
    return Parsed([], "its format was not read when this run began") if unread else _cached(3, file)


AS_FORMAT_2 = Method(recall=partial(_cached, 8))
AS_FORMAT_1 = Method(partial(list_folder, gitignore=False), _as_in_format_1, lambda path, text: None)


def recover_text(store: Store, materials: Materials) -> None:
    """Supply each text that a run lacks and that its files give again, as its fingerprints show."""

    def keep(reading: Reading, kind: type[T], ways: Iterator[Callable[[], T]], fits: Callable[[T], bool]) -> None:
        for read in () if materials.has_text(reading) else ways:
            with suppress(InputError):
                if fits(text := read()):
                    materials.supply(reading, kind, text)
                    return

    for setup in store.problems.setups():
        settings, fingerprint = dict(setup.settings), setup_facts(store, setup).get("content of the files")
        if isinstance(docs := settings.get("docs"), str) and fingerprint:
            size = int(settings.get("part_size") or MAX_FILE)
            libraries = (partial(read_library, docs, size, materials, method) for method in (AS_FORMAT_2, AS_FORMAT_1))
            keep(
                materials.reading(docs, documents_reader(size)),
                Collection,
                libraries,
                partial(_has_fingerprint, fingerprint),
            )
    for path in store.materials.paths().values():
        if fingerprint := (filler_facts(store, path) or filler_facts(store, SHUFFLED + path)).get("text"):
            texts = [partial(read_filler, path, materials, AS_FORMAT_2), partial(_filler_of_format_1, path, materials)]
            keep(materials.reading(path, READER), FillerText, iter(texts), partial(_has_fingerprint, fingerprint))


def _has_fingerprint(fingerprint: str, text: Collection | FillerText) -> bool:
    found = text.fingerprint() if isinstance(text, Collection) else text.filler().fingerprint()
    return found == fingerprint.removeprefix(SHUFFLED)


def _filler_of_format_1(path: str, materials: Materials) -> FillerText:
    documents = load_documents(path, part_size=MAX_FILE, keep_secrets=materials.keep_secrets, method=AS_FORMAT_1).unique
    code = [document.text for document in documents if document.file_type == "py"]
    if 2 * sum(map(len, code)) > sum(len(d.text) for d in documents) and (code := list(filter(parse_python, code))):
        return FillerText(tuple(code), "code")
    return FillerText(tuple(in_blocks(document.text for document in documents)))
