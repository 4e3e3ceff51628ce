"""A filler from what `--filler` was given."""

from dataclasses import dataclass, field
from functools import cached_property

from longreach.core.errors import unknown
from longreach.core.inputs import Inputs
from longreach.core.results import SHUFFLED
from longreach.core.text import Kind
from longreach.core.warnings import warn
from longreach.fillers.base import Filler, TextFiller, fillers
from longreach.fillers.repository import RepositoryFiller
from longreach.fillers.shuffled import ShuffledFiller
from longreach.sources.code.repository import Repository
from longreach.sources.documents import NAMED, Collection, load_documents
from longreach.sources.documents.collection import Document, Unread
from longreach.sources.documents.loading import TODAY, Method
from longreach.sources.limits import MAX_FILE
from longreach.sources.logs.loading import is_log
from longreach.sources.materials import Materials
from longreach.sources.paths import absolute, existing_path, find_path, is_absolute
from longreach.sources.pretraining import HUB, hub_texts, shard_texts, shards_in
from longreach.sources.secrets.gate import Gate
from longreach.sources.wrapping import in_blocks

#: The reader of a filler's files, as the run format names it.
READER = "filler"


@dataclass(frozen=True)
class FillerText:
    """What was read for a filler: texts in their order, or else the files of a repository."""

    texts: tuple[str, ...] = ()
    kind: Kind = "prose"
    withheld: Inputs = field(default_factory=Inputs)
    sources: tuple[Document, ...] = ()

    @cached_property
    def repository(self) -> Repository:
        unread = tuple(Unread(*left_out) for left_out in self.withheld.left_out)
        return Repository(Collection("", self.sources, unread, masked=self.withheld.sentences))

    def filler(self) -> Filler:
        if self.sources and (code := RepositoryFiller(self.repository)).files:
            return code
        filler = TextFiller(self.texts or in_blocks(d.text for d in self.sources if not d.copy), self.kind)
        filler.withheld = self.withheld
        return filler


def load_filler(name: str, materials: Materials | None = None) -> Filler:
    """Return the filler that a name, a file, a folder, a hub data set or `shuffled:` and any of those gives."""
    materials = materials or Materials()
    return materials.once(("filler", name), lambda: _load(name, materials))


def check_filler(name: str, materials: Materials) -> None:
    """Refuse a filler that does not exist. One that does is not loaded, since that may take minutes."""
    name = name.removeprefix(SHUFFLED)
    if not (name in fillers or name in NAMED or name.startswith(HUB) or find_path(name)):
        load_filler(name, materials)


def syntax_of_filler(name: str, materials: Materials) -> str:
    """Name the language of a filler that is the user's source code; empty for any other filler."""

    def find() -> str:
        repository = _text(path, materials).repository
        return repository.language.syntax if repository.language and repository.files else ""

    path = absolute(name)
    return materials.found_in(path, "syntax", find) if name not in fillers and is_absolute(path) else ""


def read_filler(name: str, materials: Materials, method: Method = TODAY) -> FillerText:
    """Read the files of a filler that is not built in."""
    if name.startswith(HUB):
        return _from_rows(hub_texts(name, materials.progress), materials.gate())
    if name not in NAMED:
        if not find_path(name) and not any(mark in name for mark in "./\\"):
            names = [*fillers.all(), *NAMED]
            raise unknown("filler", name, [SHUFFLED + other for other in names] if ":" in name else names)
        if is_log(existing_path(name)):
            warn(
                f"{name} holds conversations, and as --filler they become plain text in one message. To keep their "
                "turns and tool calls, give them as --logs to a task such as chat-recall."
            )
        if shards := shards_in(existing_path(name)):
            return _from_rows(shard_texts(shards, materials.progress), materials.gate())
    collection = load_documents(name, materials.progress, MAX_FILE, keep_secrets=materials.keep_secrets, method=method)
    if Repository(collection).is_code:
        return FillerText(withheld=collection.withheld(), sources=collection.documents)
    return FillerText(tuple(in_blocks(document.text for document in collection.unique)), "prose", collection.withheld())


def _load(name: str, materials: Materials) -> Filler:
    if name.startswith(SHUFFLED):
        inner = load_filler(name.removeprefix(SHUFFLED), materials)
        shuffled = ShuffledFiller(inner)
        shuffled.withheld = inner.withheld
        return shuffled
    if name in fillers:
        return fillers.get(name)(materials)
    text = _text(name, materials)
    if isinstance(filler := text.filler(), RepositoryFiller):
        warn(f"{name} is read as code: {text.repository.inputs().sentences[0]}")
    for line in filler.withheld.lines():
        warn(line)
    return filler


def _text(name: str, materials: Materials) -> FillerText:
    return materials.read(name, READER, FillerText, lambda: read_filler(name, materials))


def _from_rows(texts: list[str], gate: Gate) -> FillerText:
    masked = tuple(in_blocks(gate.masked_texts(texts)))
    return FillerText(masked, "prose", Inputs(gate.sentences("the filler")))
