"""A filler from what `--filler` was given."""

import logging

from longreach.core.errors import unknown
from longreach.core.inputs import Inputs
from longreach.core.protocols import Progress, no_progress
from longreach.fillers.base import Filler, TextFiller, fillers
from longreach.fillers.repository import RepositoryFiller
from longreach.fillers.shuffled import ShuffledFiller
from longreach.sources.code.languages import Language
from longreach.sources.code.repository import Repository
from longreach.sources.documents import NAMED, load_documents
from longreach.sources.limits import MAX_FILE
from longreach.sources.logs.loading import is_log
from longreach.sources.paths import existing_path, find_path
from longreach.sources.pretraining import HUB, hub_texts, shard_texts, shards_in
from longreach.sources.secrets.gate import Gate
from longreach.sources.wrapping import in_blocks
from longreach.tokens.cuts import parse_python

SHUFFLED = "shuffled:"

_log = logging.getLogger("longreach")


def load_filler(spec: str, progress: Progress = no_progress, *, keep_secrets: bool = False) -> Filler:
    """The filler that a name, a file, a folder, a hub data set or `shuffled:` and any of those gives."""
    if spec.startswith(SHUFFLED):
        inner = load_filler(spec.removeprefix(SHUFFLED), progress, keep_secrets=keep_secrets)
        shuffled = ShuffledFiller(inner)
        shuffled.withheld = inner.withheld
        return shuffled
    if spec.startswith(HUB):
        return _from_rows(hub_texts(spec, progress), keep_secrets)
    if spec in fillers:
        return fillers.get(spec)()
    if spec in NAMED:
        return _from_documents(spec, progress, keep_secrets)
    if not find_path(spec) and not any(mark in spec for mark in "./\\"):
        names = [*fillers.all(), *NAMED]
        raise unknown("filler", spec, [SHUFFLED + name for name in names] if ":" in spec else names)
    if is_log(existing_path(spec)):
        _log.warning(
            f"{spec} holds conversations, and as --filler they become plain text in one message. To keep their turns "
            "and tool calls, give them as --logs to a task such as chat-recall."
        )
    if shards := shards_in(existing_path(spec)):
        return _from_rows(shard_texts(shards, progress), keep_secrets)
    return _from_documents(spec, progress, keep_secrets)


def language_of_filler(spec: str) -> Language | None:
    """Return the language of a filler that is the user's source code."""
    if spec in fillers or not (path := find_path(spec)) or shards_in(path):
        return None
    repository = Repository(load_documents(spec, part_size=MAX_FILE))
    return repository.language if repository.is_code and repository.files else None


def format_1_filler(spec: str, keep_secrets: bool) -> Filler | None:
    """Return the filler that a file or a folder gave in runs of format 1, so that such a run can go on."""
    if spec.startswith(SHUFFLED):
        return (inner := format_1_filler(spec.removeprefix(SHUFFLED), keep_secrets)) and ShuffledFiller(inner)
    if spec in fillers or not (path := find_path(spec)) or shards_in(path):
        return None
    documents = load_documents(spec, part_size=MAX_FILE, keep_secrets=keep_secrets, format_1=True).unique
    code = [document.text for document in documents if document.file_type == "py"]
    if 2 * sum(map(len, code)) > sum(len(d.text) for d in documents) and (code := list(filter(parse_python, code))):
        return TextFiller(code, "code")
    return TextFiller(in_blocks(document.text for document in documents))


def _from_documents(spec: str, progress: Progress, keep_secrets: bool) -> Filler:
    collection = load_documents(spec, progress, part_size=MAX_FILE, keep_secrets=keep_secrets)
    if (repository := Repository(collection)).is_code and (code := RepositoryFiller(repository)).files:
        _log.warning(f"{spec} is read as code: {repository.inputs().sentences[0]}")
        return _announced(code, code.withheld)
    return _announced(TextFiller(in_blocks(document.text for document in collection.unique)), collection.withheld())


def _from_rows(texts: list[str], keep_secrets: bool) -> Filler:
    gate = Gate(keep_secrets)
    return _announced(TextFiller(in_blocks(gate.masked_texts(texts))), Inputs(gate.sentences("the filler")))


def _announced(filler: Filler, withheld: Inputs) -> Filler:
    filler.withheld = withheld
    for line in withheld.lines():
        _log.warning(line)
    return filler
