"""The relations of "Lost in the Distance", with the keys of their sentences and questions in a language's file."""

from typing import NamedTuple

from longreach.languages.language import ENGLISH, find_language

ORDINALS = find_language(ENGLISH).words["ordinal"]
#: A novel's characters already have identities, so the paper says that they "became" what is described.
BECOMING = "The {ordinal} person became {half}."


class Pair(NamedTuple):
    a: str
    b: str


class Relation(NamedTuple):
    #: The names of the two halves of a pair, which are also the columns of a pairs file.
    sides: tuple[str, str]
    #: The sentences of block A and of block B.
    sentences: tuple[str, str]
    #: The question that gives half A and asks for half B; `backward` is the reverse.
    forward: str
    backward: str


RELATIONS = {
    "name-description": Relation(("name", "description"), ("person", "person"), "known_as", "name_of"),
    "parent-child": Relation(("parent", "child"), ("person", "child"), "child_of", "parent_of"),
    "cause-effect": Relation(("cause", "effect"), ("event", "effect"), "effect_of", "cause_of"),
}
