"""The source files among a collection of documents, in the language that most of them have."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from longreach.core.inputs import Inputs, LeftOut
from longreach.core.text import Source
from longreach.sources.code.languages import LANGUAGES, CodeLanguage, language_of, suffix_of
from longreach.sources.code.outline import Definition, cut_points, outline
from longreach.sources.documents import Collection, Document
from longreach.sources.documents.walking import IGNORED
from longreach.sources.secrets import key_files

# Settings, data and lock files make a folder neither code nor prose.
_PROSE = {
    "adoc", "docx", "eml", "epub", "htm", "html", "markdown", "md", "mdx", "odt", "pdf", "pptx", "rst", "rtf", "tex",
    "txt", "xlsx",
}  # fmt: skip
_TEST = re.compile(
    r"(?:^|[/_.-])(?:[tT]ests?|spec|bench(?:mark)?e?s?|examples?|vendor|third_party)[/_.-]|[a-z]Tests?\."
)
#: A repository in the first of these languages also has the files of the second.
_COMPANIONS = {"c": "cpp", "cpp": "c", "typescript": "javascript", "javascript": "typescript"}


@dataclass(frozen=True, eq=False)
class SourceFile:
    path: str
    #: It ends with a line break.
    text: str
    language: CodeLanguage
    definitions: list[Definition]

    @classmethod
    def parse(cls, path: str, text: str) -> "SourceFile | None":
        language, definitions = language_of(path), outline(path, text)
        return cls(path, text, language, definitions) if language and definitions is not None else None

    @cached_property
    def functions(self) -> list[Definition]:
        return [definition for definition in self.definitions if definition.function]

    @cached_property
    def source(self) -> Source:
        """The file's text, which may be cut before any definition."""
        return Source(self.text, cut_points(self.text, self.definitions), "documents")

    @property
    def is_product(self) -> bool:
        """Whether the file is the project's own code, and no test, example or copy of a library."""
        return not _TEST.search(self.path)

    def insertion_points(self) -> Iterator[Definition]:
        """Yield the definitions before which the language allows a new function."""
        for definition in self.definitions:
            allowed = definition.within == (("class_declaration",) if self.language.in_class else ())
            if allowed and (definition.function or definition.is_class):
                yield definition


class Repository:
    def __init__(self, collection: Collection) -> None:
        """`collection` must hold whole files."""
        self.collection = collection
        sizes: Counter[str] = Counter()
        for document in collection.unique:
            if language := language_of(document.path):
                sizes[language.syntax] += 0 if suffix_of(document.path) == ".h" else len(document.text)
        main = max(sorted(sizes), key=sizes.__getitem__, default=None)
        #: None where no file is in a known language.
        self.language = next((language for language in LANGUAGES.values() if language.syntax == main), None)
        self._syntaxes = {main, _COMPANIONS.get(main or "")}
        prose = sum(len(document.text) for document in collection.unique if document.file_type in _PROSE)
        #: Whether the collection has more code than prose.
        self.is_code = sizes.total() > prose

    @cached_property
    def files(self) -> list[SourceFile]:
        """The files in the main language, in the order of their paths."""
        parsed = (SourceFile.parse(d.path, d.text + "\n") for d in filter(self._is_source, self.collection.unique))
        return [file for file in parsed if file]

    def inputs(self) -> Inputs:
        """Say what is used, and what was masked, and list the source files and key files that are left out."""
        used = {file.path for file in self.files}
        withheld = self.collection.withheld()
        left_out = [unread for unread in withheld.left_out if _is_worth_listing(*unread)]
        unparsed = [d.path for d in filter(self._is_source, self.collection.unique) if d.path not in used]
        left_out += [LeftOut(path, "it is minified, or longer than 1M characters") for path in unparsed]
        functions = sum(len(file.functions) for file in self.files)
        title = self.language.title if self.language else "source"
        others = len({document.path for document in self.collection.documents}) - len(used) - len(unparsed)
        sentence = f"{len(used):,} {title} {'file' if len(used) == 1 else 'files'} with {functions:,} functions"
        sentence += f"; other files are not used ({others:,})." if others else "."
        return Inputs((sentence, *withheld.sentences), tuple(left_out))

    def _is_source(self, document: Document) -> bool:
        language = language_of(document.path)
        return language is not None and language.syntax in self._syntaxes


def _is_worth_listing(path: str, reason: str) -> bool:
    return reason in (IGNORED, key_files.REASON) or (language_of(path) is not None and reason != "it is empty")
