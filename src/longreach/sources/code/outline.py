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
# What gives a name to a value: the fields of the name and of the value.
_BINDINGS = {
    "assignment_expression": ("left", "right"), "field_definition": ("property", "value"), "pair": ("key", "value"),
    "public_field_definition": ("name", "value"), "variable_declarator": ("name", "value"),
}  # fmt: skip
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
_WRAPPERS = {"decorated_definition", "export_statement", "template_declaration"}
# These wrap a definition only if they hold nothing else.
_SOLE_WRAPPERS = {"expression_statement", "lexical_declaration", "parenthesized_expression", "variable_declaration"}
_CLASSES = {
    "abstract_class_declaration", "class", "class_declaration", "class_definition", "class_specifier",
    "enum_declaration", "impl_item", "interface_declaration", "mod_item", "module", "record_declaration",
    "singleton_class", "struct_declaration", "struct_specifier", "trait_declaration", "trait_item",
}  # fmt: skip
# What stands in one of these counts as standing beside it.
_NAMESPACES = {
    "enum_body_declarations", "file_scoped_namespace_declaration", "internal_module", "linkage_specification",
    "namespace_declaration", "namespace_definition", "preproc_elif", "preproc_else", "preproc_if", "preproc_ifdef",
}  # fmt: skip
# Where another statement may hold functions: an object, a class without a name, a branch, or what did not parse.
_BLOCKS = {
    "ERROR", "block", "body_statement", "class_body", "compound_statement", "declaration_list", "else",
    "field_declaration_list", "object", "statement_block", "then",
}  # fmt: skip
# JavaScript without modules has a whole file in a function, which it calls at once or hands to one of these.
_MODULE_LOADER = re.compile(rb"define|\$|jQuery|(?:\$|jQuery)\(document\)\.ready")
_COMMENTS = {"block_comment", "comment", "documentation_comment", "line_comment"}
_ATTRIBUTES = {"attribute_item", "decorator"}
_ABOUT_THE_FILE = re.compile(r"@(?:file|module|license|typedef|callback)|copyright", re.I)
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
    #: The kinds of the classes and other statements around it, outermost first, and the name of the innermost class.
    within: tuple[str, ...]
    owner: str
    #: The name of a function that has a body; empty for anything else.
    function: str = ""
    is_class: bool = False
    #: The lines of a function's docstring or of the comment above it, with the last line break.
    doc: tuple[int, int] | None = None
    #: A function's other names, as in `exports.get = exports.header = function () {}`.
    aliases: tuple[str, ...] = ()


def outline(path: str, text: str) -> list[Definition] | None:
    """List a file's definitions in order. None if its language is unknown, or people did not write it."""
    language = language_of(path)
    if not language or len(text) > min(_LARGEST, _LONGEST_LINES * (text.count("\n") + 5)):
        return None
    tree = _parser(language.grammars[suffix_of(path)]).parse(text.encode())
    return list(_Outliner(text, language.syntax == "javascript").members(tree.root_node, (), ""))


def cut_points(text: str, definitions: list[Definition]) -> list[int]:
    """Return the offsets at which these definitions start, with 0 first and `len(text)` last."""
    return sorted({0, len(text), *(definition.start for definition in definitions)})


@cache
def _parser(grammar: str) -> "Parser":
    from tree_sitter import Language, Parser

    module, function = grammar.split(".")
    return Parser(Language(getattr(importlib.import_module(module), function)()))


class _Outliner:
    def __init__(self, text: str, has_module_functions: bool) -> None:
        self._has_module_functions = has_module_functions
        self._lines = text.split("\n")
        self._offsets = [0, *accumulate(len(line) + 1 for line in self._lines)]
        #: For the last row of each comment or attribute that starts its line: the first row, and which of the two.
        self._above: dict[int, tuple[int, bool]] = {}

    def members(self, parent: "Node", within: tuple[str, ...], owner: str, depth: int = 0) -> Iterator[Definition]:
        for node in parent.named_children if depth < _DEEPEST else ():
            first, last = _rows(node)
            inner = _unwrapped(node)
            if inner.type in _NAMESPACES:
                yield from self.members(inner.child_by_field_name("body") or inner, within, owner, depth + 1)
            elif not self._starts_line(node):
                continue
            elif node.type in _COMMENTS or node.type in _ATTRIBUTES:
                self._above[last] = first, node.type in _COMMENTS
            elif self._has_module_functions and not within and (bodies := _module_bodies(inner)):
                for body in bodies:
                    yield from self.members(body, within, owner, depth + 1)
            else:
                definition = self._definition(inner, first, last, within, owner)
                yield definition
                if not definition.function and first < last:
                    yield from self._inner_members(inner, definition, depth + 1)

    def _inner_members(self, node: "Node", definition: Definition, depth: int) -> list[Definition]:
        """List the members of a class, or the functions and classes that another statement holds."""
        within = (*definition.within, node.type)
        if definition.is_class:
            body = node.child_by_field_name("body")
            self._note_comments(node)
            return list(self.members(body, within, _name(node), depth)) if body else []
        members = [
            member for block in self._blocks(node) for member in self.members(block, within, definition.owner, depth)
        ]
        return members if any(member.function for member in members) else []

    def _blocks(self, statement: "Node") -> Iterator["Node"]:
        """Yield the outermost blocks of a statement. What is local to a function is a part of that function."""
        waiting = [statement]
        while waiting:
            node = waiting.pop()
            if node.type in _BLOCKS:
                yield node
            elif node.type not in _FUNCTIONS and node.type not in _FUNCTION_VALUES:
                self._note_comments(node)
                waiting += [
                    child for child in reversed(node.named_children) if child.start_point[0] < child.end_point[0]
                ]

    def _note_comments(self, node: "Node") -> None:
        """Ruby and Python put the comments above a block's first definition beside the block."""
        comments = (child for child in node.named_children if child.type in _COMMENTS)
        self._above |= {_rows(c)[1]: (_rows(c)[0], True) for c in comments if self._starts_line(c)}

    def _definition(self, node: "Node", first: int, last: int, within: tuple[str, ...], owner: str) -> Definition:
        while (above := self._above.get(first - 1)) and not above[1]:
            first = above[0]
        top = first
        body, names = _function(node)
        if body and self._has_doc_above_blank_line(first):
            top = self._above[first - 2][0]
        while above := self._above.get(top - 1):
            top = above[0]
        start, code_start, end = self._offsets[top], self._offsets[first], self._offsets[last + 1] - 1
        if not body or node.has_error:
            return Definition(start, code_start, end, within, owner, is_class=node.type in _CLASSES)
        doc = self._docstring(body) or ((start, code_start) if start < code_start else None)
        return Definition(start, code_start, end, within, owner, next(iter(names), ""), doc=doc, aliases=names[1:])

    def _has_doc_above_blank_line(self, row: int) -> bool:
        """A `/**` comment documents what follows even after a blank line, unless it is about the whole file."""
        if row - 2 not in self._above or self._lines[row - 1].strip():
            return False
        top = self._above[row - 2][0]
        comment = "\n".join(self._lines[top:row]).lstrip()
        return top > 1 and comment.startswith("/**") and not _ABOUT_THE_FILE.search(comment)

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


def _children(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if child.type not in _COMMENTS]


def _unwrapped(node: "Node") -> "Node":
    while node.type in _WRAPPERS or node.type in _SOLE_WRAPPERS:
        children = _children(node)
        if not children or (children[1:] and node.type in _SOLE_WRAPPERS):
            break
        node = children[-1]
    if node.type == "call" and (arguments := node.child_by_field_name("arguments")):  # Ruby's `private def name`.
        return next((child for child in arguments.named_children if child.type in _FUNCTIONS), node)
    return node


def _function(node: "Node") -> tuple["Node | None", tuple[str, ...]]:
    """Return the body and the names of the function that a statement defines, if it defines one."""
    names = []
    while node.type in _BINDINGS:
        target, value = map(node.child_by_field_name, _BINDINGS[node.type])
        if not target or not value:
            return None, ()
        if target.text != b"module.exports":
            names.append(_spelling(target.child_by_field_name("property") or target))
        node = _unwrapped(value)
    if node.type not in _FUNCTIONS and node.type not in _FUNCTION_VALUES:
        return None, ()
    return node.child_by_field_name("body"), tuple(dict.fromkeys(filter(None, [*names, _name(node)])))


def _module_bodies(node: "Node") -> list["Node"]:
    """Return the bodies of the functions that wrap a module, as in `(function () {…})()` and `define(…)`."""
    if node.type == "unary_expression":
        node = _unwrapped(_children(node)[-1])
    callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    if not callee or not arguments:
        return []
    called = _unwrapped(callee.child_by_field_name("object") or callee)  # The object of `.call(this)`.
    if called.type not in _FUNCTION_VALUES and not _MODULE_LOADER.fullmatch(callee.text or b""):
        return []
    functions = (
        found for found in (called, *map(_unwrapped, arguments.named_children)) if found.type in _FUNCTION_VALUES
    )
    bodies = (function.child_by_field_name("body") for function in functions)
    return [body for body in bodies if body and body.type == "statement_block"]


def _name(node: "Node") -> str:
    """In C and C++ a function's name is at the end of a chain of declarators."""
    found = node
    while inner := next(filter(None, map(found.child_by_field_name, ("name", "declarator"))), None):
        found = inner.named_children[-1] if inner.type == "reference_declarator" else inner
    return "" if found is node else _spelling(found)


def _spelling(node: "Node") -> str:
    """Return a name as it is written, less any quotation marks. An operator or a computed name gives nothing."""
    name = (node.text or b"").decode().strip("\"'")
    return name if re.fullmatch(r"[#$\w]+[?!]?", name) else ""
