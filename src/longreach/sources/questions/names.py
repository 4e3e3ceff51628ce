"""Matching the names of documents in a question set to the files of a collection."""

import difflib
import fnmatch
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from urllib.parse import unquote, urlsplit

from longreach.core.errors import InputError
from longreach.sources.documents import Collection

# The suffix of a file, before the number of a table's row.
_SUFFIX = re.compile(r"\.[a-z][a-z0-9]{0,7}(?=(?::\d+)?\Z)")


class FileNames:
    """Looks files up as people name them. It never touches the disk, so a name cannot reach outside."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._paths = list(dict.fromkeys(document.path for document in collection.documents))
        self._known = set(self._paths)
        self._originals = {document.path for document in collection.unique}
        self.match: Callable[[str], tuple[str, ...]] = cache(self._match)

    def _match(self, name: str) -> tuple[str, ...]:
        """The paths that a name stands for: one file, the rows of a table, or the files that fit a pattern."""
        if name in self._known:
            return (name,)
        key = _key(unquote(urlsplit(name).path) if re.match(r"https?://[^\[\]]*\Z", name) else name.strip("'\""))
        key = re.sub(r"#\d+\Z", "", key)
        # A set that was made elsewhere has that machine's folders in front.
        endings = [key.split("/", dropped)[-1] for dropped in range(key.count("/") + 1)]
        for ending in endings:
            if found := self._index.get(ending):
                return self._unambiguous(name, found)
        if re.search(r"[*?\[]", key) and (fitting := fnmatch.filter(self._index, key)):
            return tuple(sorted({path for spelling in fitting for path in self._index[spelling]}))
        for path, reason in self._collection.unread:
            if {*endings} & _spellings(path) or fnmatch.filter(_spellings(path), key):
                raise InputError(f"the document {name!r} could not be read: {reason}")
        # A set may name the file that the document was converted from, or write its name with other punctuation.
        for loose in (_loose(ending) for ending in (*endings, *(_SUFFIX.sub("", e) for e in endings))):
            if found := self._loose_index.get(loose):
                return self._unambiguous(name, found)
        nearest = difflib.get_close_matches(key[:200], list(self._index)[:5000], n=1, cutoff=0.8)
        hint = f" (the nearest is {self._index[nearest[0]][0]!r})" if nearest else ""
        raise InputError(f"there is no document {name!r}{hint}")

    def _unambiguous(self, name: str, paths: list[str]) -> tuple[str, ...]:
        if len({table_of(path) for path in paths}) > 1:
            paths = [path for path in paths if path in self._originals] or paths[:1]
        if len(files := list(dict.fromkeys(map(table_of, paths)))) > 1:
            raise InputError(f"the document {name!r} could be {' or '.join(files[:3])}; give its whole path")
        return tuple(paths)

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self._paths:
            for spelling in _spellings(path):
                index[spelling].append(path)
        # A file's whole path means that file, though other folders hold a file of the same name.
        whole = defaultdict(list)
        for path in self._paths:
            for spelling in {_key(path), _key(table_of(path))}:
                whole[spelling].append(path)
        return {**index, **whole}

    @cached_property
    def _loose_index(self) -> dict[str, list[str]]:
        index: dict[str, dict[str, None]] = defaultdict(dict)
        for spelling, paths in self._index.items():
            index[_loose(spelling)].update(dict.fromkeys(paths))
        return {key: list(paths) for key, paths in index.items() if key}


def table_of(path: str) -> str:
    """The file that holds a document: the path without the number of a table's row."""
    return re.sub(r":\d+\Z", "", path)


def _spellings(path: str) -> set[str]:
    """The path with and without its suffix, its row and its first folders."""
    forms = {form for key in (_key(path), _key(table_of(path))) for form in (key, _SUFFIX.sub("", key))}
    return {form.split("/", dropped)[-1] for form in forms for dropped in range(form.count("/") + 1)}


def _key(name: str) -> str:
    parts = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")
    return "/".join(part.strip() for part in parts if part not in (".", ""))


def _loose(key: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", key))
