"""The definitions in a source file, as tree-sitter finds them."""

import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

from longreach.sources.code.languages import language_of, suffix_of

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

# The grammars name their nodes alike, so that these sets serve them all.
_FUNCTIONS = {
    "function_declaration", "function_definition", "function_item", "generator_function_declaration", "method",
    "method_declaration", "method_definition", "singleton_method",
}  # fmt: skip
_VARIABLES = {"variable_declarator", "field_definition", "public_field_definition"}
_FUNCTION_VALUES = {"arrow_function", "function_expression"}
_WRAPPERS = {"decorated_definition", "export_statement", "lexical_declaration", "template_declaration"}
_CLASSES = {
    "abstract_class_declaration", "class", "class_declaration", "class_definition", "class_specifier",
    "enum_declaration", "impl_item", "interface_declaration", "mod_item", "module", "record_declaration",
    "singleton_class", "struct_declaration", "struct_specifier", "trait_declaration", "trait_item",
}  # fmt: skip
# What stands in one of these counts as standing at the top of the file.
_NAMESPACES = {
    "file_scoped_namespace_declaration", "linkage_specification", "namespace_declaration", "namespace_definition",
    "preproc_else", "preproc_if", "preproc_ifdef",
}  # fmt: skip
_COMMENTS = {"block_comment", "comment", "documentation_comment", "line_comment"}
_ATTRIBUTES = {"attribute_item", "decorator"}
_DEEPEST = 20
# A larger file, or one with longer lines on average, was generated or minified.
_LARGEST, _LONGEST_LINES = 1_000_000, 200


@dataclass(frozen=True)
class Definition:
    """A function, a class or another statement of a file or a class. Its offsets are those of whole lines."""

    #: Where the comments directly above it start, and where its own first line does.
    start: int
    code_start: int
    #: The end of its last line, before the line break.
    end: int
    #: The kinds of the classes around it, outermost first, and the name of the innermost.
    within: tuple[str, ...]
    owner: str
    #: The name of a function that has a body; empty for anything else.
    function: str = ""
    is_class: bool = False
    #: The lines of a function's docstring or of the comment above it, with the last line break.
    doc: tuple[int, int] | None = None


def outline(path: str, text: str) -> list[Definition] | None:
    """List a file's definitions in order. None if its language is unknown, or people did not write it."""
    language = language_of(path)
    if not language or len(text) > min(_LARGEST, _LONGEST_LINES * (text.count("\n") + 5)):
        return None
    tree = _parser(language.grammars[suffix_of(path)]).parse(text.encode())
    return list(_Outliner(text).members(tree.root_node, (), ""))


def cut_points(text: str, definitions: list[Definition]) -> list[int]:
    """Return the offsets at which these definitions start, with 0 first and `len(text)` last."""
    return sorted({0, len(text), *(definition.start for definition in definitions)})


@cache
def _parser(grammar: str) -> "Parser":
    from tree_sitter import Language, Parser

    module, function = grammar.split(".")
    return Parser(Language(getattr(importlib.import_module(module), function)()))


class _Outliner:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._offsets = [0, *accumulate(len(line) + 1 for line in self._lines)]
        #: For the last row of each comment or attribute that starts its line: the first row, and which of the two.
        self._above: dict[int, tuple[int, bool]] = {}

    def members(self, parent: "Node", within: tuple[str, ...], owner: str, depth: int = 0) -> Iterator[Definition]:
        for node in parent.named_children if depth < _DEEPEST else ():
            first, last = _rows(node)
            if not self._starts_line(node):
                continue
            if node.type in _COMMENTS | _ATTRIBUTES:
                self._above[last] = first, node.type in _COMMENTS
                continue
            inner = _unwrapped(node)
            body = inner.child_by_field_name("body")
            if inner.type in _NAMESPACES:
                yield from self.members(body or inner, within, owner, depth + 1)
                continue
            definition = self._definition(inner, first, last, within, owner)
            yield definition
            if definition.is_class and body:
                # Ruby and Python put the comments above a first method beside the class's body.
                comments = (child for child in inner.named_children if child.type in _COMMENTS)
                self._above |= {_rows(c)[1]: (_rows(c)[0], True) for c in comments if self._starts_line(c)}
                yield from self.members(body, (*within, inner.type), _name(inner), depth + 1)

    def _definition(self, node: "Node", first: int, last: int, within: tuple[str, ...], owner: str) -> Definition:
        while (above := self._above.get(first - 1)) and not above[1]:
            first = above[0]
        top = first
        while above := self._above.get(top - 1):
            top = above[0]
        start, code_start, end = self._offsets[top], self._offsets[first], self._offsets[last + 1] - 1
        value = node.child_by_field_name("value") if node.type in _VARIABLES else None
        function = value if value and value.type in _FUNCTION_VALUES else node if node.type in _FUNCTIONS else None
        body = function and function.child_by_field_name("body")
        if not body or node.has_error:
            return Definition(start, code_start, end, within, owner, is_class=node.type in _CLASSES)
        doc = self._docstring(body) or ((start, code_start) if start < code_start else None)
        return Definition(start, code_start, end, within, owner, _name(node), doc=doc)

    def _docstring(self, body: "Node") -> tuple[int, int] | None:
        """Find a Python docstring that has lines of its own."""
        first = body.named_children[0] if body.type == "block" and body.named_children else None
        if first and [child.type for child in first.named_children] == ["string"] and self._starts_line(first):
            top, bottom = _rows(first)
            return (self._offsets[top], self._offsets[bottom + 1]) if first.type == "expression_statement" else None
        return None

    def _starts_line(self, node: "Node") -> bool:
        row, column = node.start_point
        line = self._lines[row]
        return column == len(line) - len(line.lstrip(" \t"))


def _rows(node: "Node") -> tuple[int, int]:
    """Some nodes end with their line break, and so at the start of the next row."""
    (first, _), (last, column) = node.start_point, node.end_point
    return first, max(last - (column == 0), first)


def _unwrapped(node: "Node") -> "Node":
    while node.type in _WRAPPERS and (children := [c for c in node.named_children if c.type not in _COMMENTS]):
        node = children[-1]
    return node


def _name(node: "Node") -> str:
    """In C and C++ a function's name is at the end of a chain of declarators."""
    found = node
    while inner := next(filter(None, map(found.child_by_field_name, ("name", "property", "declarator"))), None):
        found = inner
    name = (found.text or b"").decode()
    return name if found is not node and re.fullmatch(r"[#$\w]+[?!]?", name) else ""
