"""The outcomes of searches for evidence, kept in the cache so that another run on the same set does not pay again."""

from functools import cache

from longreach.calls.client import ModelClient
from longreach.core.seeds import stable_hash
from longreach.sources.documents.cache import Cache
from longreach.tasks.documents.library import Library
from longreach.tasks.documents.passages import Passage
from longreach.tasks.documents.survey import Item
from longreach.workflows.questions.sufficiency import Unconfirmed

#: Raised when the same question, documents and judge could give other passages.
_VERSION = 1


class EarlierSearches:
    """An outcome is known by its question, the text that was searched and the judge. It holds places, and no text."""

    def __init__(self, library: Library, judge: ModelClient) -> None:
        self._library, self._cache = library, Cache("evidence")
        self._judge = judge.identity()
        self._digest = cache(lambda scope: stable_hash([(file.path, file.span.source.digest) for file in scope]))

    def find(self, item: Item) -> list[Passage] | Unconfirmed | None:
        kept = self._cache.get(self._key(item))
        if isinstance(kept, str):
            return Unconfirmed(kept)
        return [Passage(self._library.files[path], start, end) for path, start, end in kept] if kept else None

    def keep(self, item: Item, found: list[Passage] | Unconfirmed) -> None:
        places = found.reason if isinstance(found, Unconfirmed) else [(p.file.path, p.start, p.end) for p in found]
        self._cache.put(self._key(item), places)

    def _key(self, item: Item) -> str:
        question, texts = item.question, list(map(self._digest, item.evidence.scopes))
        return repr((_VERSION, self._judge, texts, question.text, question.answers, question.quotes, question.pages))
