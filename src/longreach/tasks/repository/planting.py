"""Write new functions and constants as a repository's own authors would."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from longreach.sources.code.outline import Definition
from longreach.sources.code.repository import SourceFile

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These join a repository's own words, so that a small one has enough names too.
_VERBS, _NOUNS = ("default", "get", "max", "min"), ("count", "depth", "limit", "offset", "size", "width")


def words_of(text: str) -> list[str]:
    """Split text, and the identifiers in it, into words in lower case."""
    return [word.lower() for word in _WORD.findall(text)]


class FunctionNamer:
    """Makes names that no file has yet, from the words and in the case of the repository's functions."""

    def __init__(self, files: Sequence[SourceFile]) -> None:
        names = [function.function for file in files if file.is_product for function in file.functions]
        split = [words for name in names if len(words := [w for w in words_of(name) if len(w) > 2]) > 1]
        self._verbs = sorted({*_VERBS, *(words[0] for words in split)})
        self._nouns = sorted({*_NOUNS, *(word for words in split for word in words[1:])})
        self._taken = {_bare(name) for file in files for name in set(re.findall(r"\w{8,}", file.text))}
        cases = Counter(_case(name.strip("_#")) for name in names if len(words_of(name)) > 1)
        self._case = max(sorted(cases), key=cases.__getitem__, default="snake")

    def new_names(self, code: str) -> set[str]:
        """Return the long names in a piece of code that no file has."""
        return {_bare(name) for name in re.findall(r"\w{8,}", code)} - self._taken

    def names(self, rng: random.Random, count: int, *, syntax: str, constant: bool) -> list[str]:
        chosen: dict[str, list[str]] = {}
        while len(chosen) < count:
            # A longer name is tried now and then, so that the search ends however few the words are.
            words = [rng.choice(self._verbs), *rng.sample(self._nouns, 3 if rng.random() < 0.1 else 2)]
            if len(set(words)) == len(words) and "".join(words) not in self._taken:
                chosen["".join(words)] = words
        # Go exports a name by its capital. It and C# write constants as they write functions.
        case = "pascal" if syntax == "go" or (constant and syntax == "csharp") else "upper" if constant else self._case
        return [_written(words, case) for words in chosen.values()]


@dataclass(frozen=True)
class Place:
    """The place before a definition, where a new one can stand."""

    file: SourceFile
    following: Definition

    @property
    def offsets(self) -> tuple[int, int]:
        """Where the text before the new definition ends and the text after it starts. Both have the blank lines."""
        at = self.following.start
        return at, len(self.file.text[:at].rstrip("\n"))

    def reference(self, name: str, origin: "Place") -> str:
        """Write a name that is defined here as code at `origin` refers to it."""
        language, path = self.file.language, PurePosixPath(self.file.path)
        if not language.qualifier or (self.file is origin.file and self.following.owner == origin.following.owner):
            return name
        if language.syntax == "go":
            package = re.search(r"^package (\w+)", self.file.text, re.M)
            apart = path.parent != PurePosixPath(origin.file.path).parent
            return f"{package[1]}.{name}" if package and apart else name
        module = (
            path.parent.name if path.stem in ("__init__", "mod") else "crate" if path.name == "lib.rs" else path.stem
        )
        scope = self.following.owner or module
        return f"{scope}{language.qualifier}{name}" if scope.isidentifier() else name

    def write(self, name: str, value: str, constant: bool) -> str:
        """Write a definition with the indentation, the braces and the semicolons that the file has."""
        language, text = self.file.language, self.file.text
        margin = re.match(r"[ \t]*", text[self.following.code_start : self.following.end])
        steps = re.findall(r"^([ \t]*)[^\s*/#].*[{:]\n\1([ \t]+)\S|^([ \t]*)def .*\n\3([ \t]+)\S", text, re.M)
        indent = next((step for step, _ in Counter(found[1] or found[3] for found in steps).most_common(1)), None)
        code = (
            language.constant.format(name=name, value=value)
            if constant
            else language.write_function(name, value, indent)
        )
        bodies = [text[function.code_start : function.end] for function in self.file.functions]
        if (
            2 * sum(bool(re.match(r"[^{]*\n[ \t]*\{", body)) for body in bodies) > len(bodies)
            and language.syntax != "go"
        ):
            code = code.replace(" {\n", "\n{\n")
        if language.syntax.endswith("script") and text.count(";\n") < text.count("\n") / 20:
            code = code.replace(";", "")
        return "\n".join((margin[0] if margin else "") + line for line in code.split("\n"))


def places_in(file: SourceFile) -> list[Place]:
    """List the places in a file that have a blank line above them."""
    return [Place(file, d) for d in file.insertion_points() if file.text.endswith("\n\n", 0, d.start)]


def _bare(name: str) -> str:
    return name.replace("_", "").lower()


def _case(name: str) -> str:
    return "snake" if "_" in name else "pascal" if name[0].isupper() else "camel"


def _written(words: list[str], case: str) -> str:
    if case in ("snake", "upper"):
        return "_".join(words).upper() if case == "upper" else "_".join(words)
    return "".join(word if case == "camel" and not at else word.capitalize() for at, word in enumerate(words))
