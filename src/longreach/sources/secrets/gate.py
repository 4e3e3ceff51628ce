"""Masks the secrets in one source, counts them, and masks them wherever else that source repeats them."""

import copy
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import ahocorasick

from longreach.core.ranges import Range, merged
from longreach.sources.secrets.finding import find_secrets
from longreach.sources.secrets.values import is_distinctive

MASK = "[masked]"

_NAMES_OF_ENTRIES = ("name", "key", "parameterkey", "variable", "field", "element", "selector")
_VALUES_OF_ENTRIES = ("value", "parametervalue", "default", "text")
_PLACES_NAMED = 5

T = TypeVar("T")


class Gate:
    """With `keep_secrets`, every text passes as it is. The secrets' values are held in memory only."""

    def __init__(self, keep_secrets: bool = False) -> None:
        self.keep_secrets = keep_secrets
        self._counts: Counter[str] = Counter()
        self._values: dict[str, set[str]] = defaultdict(set)
        self._known: Any = None
        self._only_known = False

    def twice(self, mask: Callable[[T], T], source: T) -> T:
        """Apply `mask`, which passes all the texts of a source through this gate.

        A password that one text gives away may stand in another with nothing to mark it, so there is a second pass.
        """
        passed = mask(source)
        self._index_values()
        if self._known:
            self._only_known = True
            passed = mask(passed)
            self._only_known = False
        return passed

    def masked_texts(self, texts: Iterable[str]) -> list[str]:
        """Mask all the texts of a source."""
        return self.twice(lambda whole: list(map(self.masked, whole)), list(texts))

    def secrets_in(
        self, text: str, place: str = "", *, code: bool = False, before: str = "", scanned: bool = False
    ) -> list[Range]:
        """Find and count the secrets of a text, which stands in the file `place`.

        `code` says that it is a program's source, and `scanned` that no rule finds anything in it. A string of JSON
        comes with what stands `before` it.
        """
        if self.keep_secrets:
            return []
        found = list(self._repeats(text))
        if not (self._only_known or scanned):
            found += find_secrets(text, code=code)
            found += _as_string(text, before) if before and "\n" not in text.strip() else ()
        found = [(start, end) for start, end in merged(found) if text[start:end] != MASK]
        if found:
            self._counts[place] += len(found)
            self._values[place].update(text[start:end] for start, end in found)
        return found

    def masked(self, text: str) -> str:
        return replaced(text, self.secrets_in(text))

    def masked_json(self, value: Any, before: str = "") -> Any:
        """Mask each string of a JSON value, which is read with its key, or with the list's earlier items."""
        if isinstance(value, dict):
            return {
                self.masked(key): self.masked_json(item, _in_object(value, key, before)) for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.masked_json(item, before + _after(value[max(n - 12, 0) : n])) for n, item in enumerate(value)]
        if isinstance(value, bool) or not isinstance(value, str | int):
            return value
        found = self.secrets_in(str(value), before=before)
        return replaced(str(value), found) if found else value

    def values_in(self, text: str, places: Collection[str] | None = None) -> list[Range]:
        """Find every value that was masked in one of these files, or in any, however ordinary a word it is."""
        lowered = text.lower()
        values = (value for value in self._masked_in(places) if value.lower() in lowered)
        words = (re.finditer(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.I) for value in values)
        return merged(word.span() for found in words for word in found)

    def hides(self, answer: str, places: Collection[str] | None = None) -> bool:
        """Tell whether an answer holds a secret, or is a long part of one that was masked in one of these files."""
        if self.keep_secrets:
            return False
        if MASK in answer or self.fork().secrets_in(answer) or self.values_in(answer, places):
            return True
        return is_distinctive(answer) and any(answer in value for value in self._masked_in(places))

    def learn_from(self, other: "Gate") -> None:
        """Also mask, from now on, the secrets that another gate has masked."""
        for place, values in other._values.items():
            self._values[place] |= values
        self._index_values()

    def fork(self) -> "Gate":
        """Return a gate that knows the secrets which this one has masked, and counts on its own."""
        other = copy.copy(self)
        other._counts, other._values = Counter(), defaultdict(set)
        return other

    def sentences(self, source: str) -> tuple[str, ...]:
        """Say how much was masked in `source`, and in which of its files."""
        if not (total := self._counts.total()):
            return ()
        places = [f"{place} ({count:,})" for place, count in self._counts.most_common() if place]
        if places[_PLACES_NAMED:]:
            places[_PLACES_NAMED:] = [f"and {len(places) - _PLACES_NAMED:,} more"]
        what = "1 key, token or password" if total == 1 else f"{total:,} keys, tokens or passwords"
        listed = f": {', '.join(places)}" if places else ""
        return (f"Masked {what} in {source}{listed}. To send them, give --keep-secrets.",)

    def _index_values(self) -> None:
        if values := set(filter(is_distinctive, self._masked_in(None))):
            self._known = ahocorasick.Automaton()
            for value in values:
                self._known.add_word(value, len(value))
            self._known.make_automaton()

    def _masked_in(self, places: Collection[str] | None) -> Iterator[str]:
        for place, values in self._values.items():
            if places is None or not place or place in places:
                yield from values

    def _repeats(self, text: str) -> Iterator[Range]:
        for last, length in self._known.iter(text) if self._known else ():
            start, end = last + 1 - length, last + 1
            # A short secret within a longer word is another word.
            if length >= 12 or not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
                yield start, end


def replaced(text: str, secrets: Sequence[Range]) -> str:
    """Return the text with `MASK` in place of each of these ranges."""
    starts, ends = [0, *(end for _, end in secrets)], [*(start for start, _ in secrets), len(text)]
    return MASK.join(text[start:end] for start, end in zip(starts, ends, strict=True))


def moved(offset: int, secrets: Sequence[Range]) -> int:
    """Return where an offset lies once these ranges are replaced."""
    return offset + sum(len(MASK) - (min(end, offset) - start) for start, end in secrets if start < offset)


def _as_string(text: str, before: str) -> Iterator[Range]:
    """Find the secrets of a text that stands in quotation marks after `before`."""
    shift = len(before) + 1
    for start, end in find_secrets(f'{before}"{text}"'):
        if (start := max(start - shift, 0)) < (end := min(end - shift, len(text))):
            yield start, end


def _in_object(entry: dict[str, Any], key: str, before: str) -> str:
    """Write what stands before the value of a key. An entry's `value` goes by its name, or else the object's."""
    if key.lower() in ("args", "arguments") and isinstance(command := entry.get("command"), str):
        return _after([command])
    if key.lower() not in _VALUES_OF_ENTRIES:
        return f'"{key[-60:]}": '
    name = next(
        (own for field, own in entry.items() if field.lower() in _NAMES_OF_ENTRIES and isinstance(own, str)), ""
    )
    if field := re.search(r"(?i)password(?=\W*\Z| (?:textbox|input|field))", name):  # A field of a web page.
        name = field[0]
    return f'"{name[-60:]}": ' if name else before


def _after(items: Sequence[Any]) -> str:
    """Write a list's items as they stand before the next one. They may be the words of a command."""
    return "".join(f'"{item}", ' for item in items if isinstance(item, str) and len(item) < 100)
