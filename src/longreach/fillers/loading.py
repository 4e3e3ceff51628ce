"""A filler from what `--filler` was given."""

import logging
from collections.abc import Sequence

from longreach.core.errors import unknown
from longreach.core.inputs import LeftOut
from longreach.core.protocols import Progress, no_progress
from longreach.fillers.base import Filler, TextFiller, fillers
from longreach.fillers.shuffled import ShuffledFiller
from longreach.sources.documents import NAMED, Document, load_documents
from longreach.sources.limits import MAX_FILE
from longreach.sources.paths import existing_path, find_path
from longreach.sources.pretraining import HUB, hub_texts, shard_texts, shards_in
from longreach.sources.wrapping import in_blocks
from longreach.tokens.cuts import parse_python

SHUFFLED = "shuffled:"

_log = logging.getLogger("longreach")


def load_filler(spec: str, progress: Progress = no_progress) -> Filler:
    """The filler that a name, a file, a folder, a hub data set or `shuffled:` and any of those gives."""
    if spec.startswith(SHUFFLED):
        return ShuffledFiller(load_filler(spec.removeprefix(SHUFFLED), progress))
    if spec.startswith(HUB):
        return TextFiller(in_blocks(hub_texts(spec, progress)))
    if spec in fillers:
        return fillers.get(spec)()
    if spec in NAMED:
        return _from_documents(spec, progress)
    if not find_path(spec) and not any(mark in spec for mark in "./\\"):
        names = [*fillers.all(), *NAMED]
        raise unknown("filler", spec, [SHUFFLED + name for name in names] if ":" in spec else names)
    if shards := shards_in(existing_path(spec)):
        return TextFiller(in_blocks(shard_texts(shards, progress)))
    return _from_documents(spec, progress)


def _from_documents(spec: str, progress: Progress) -> Filler:
    collection = load_documents(spec, progress, part_size=MAX_FILE)
    for note in collection.notes()[1:]:
        _log.warning(note)
    filler = _of_texts(spec, collection.unique)
    filler.left_out = tuple(LeftOut(*unread) for unread in collection.unread)
    return filler


def _of_texts(spec: str, documents: Sequence[Document]) -> Filler:
    code = [document.text for document in documents if document.file_type == "py"]
    # A project's README and settings do not make it prose, and evidence in Python needs a filler that parses.
    if sum(map(len, code)) > sum(len(document.text) for document in documents) / 2:
        parsing = [text for text in code if parse_python(text)]
        if parsing and (left_out := len(documents) - len(parsing)):
            _log.warning(f"{spec} is read as code; left out {left_out:,} files that do not parse as Python.")
        if parsing:
            return TextFiller(parsing, "code")
    return TextFiller(in_blocks(document.text for document in documents))
