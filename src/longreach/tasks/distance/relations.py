"""The paper's sentence and question formats."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from longreach.fillers.vocabulary import split_words

ORDINALS = split_words("""
    first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth
    sixteenth seventeenth eighteenth nineteenth twentieth
""")


class Pair(NamedTuple):
    a: str
    b: str


class Asking(NamedTuple):
    """A question and the opening of its answer. `{}` is the half of the pair that is given."""

    question: str
    opening: str


@dataclass(frozen=True)
class Relation:
    #: What A and B are called, which are also a pairs file's columns.
    sides: tuple[str, str]
    #: The sentences of block A and of block B, each with an ordinal and a half of a pair.
    sentences: tuple[str, str]
    #: From A to B.
    forward: Asking
    backward: Asking


RELATIONS = {
    "name-description": Relation(
        ("name", "description"),
        ("The {} person is {}.", "The {} person is {}."),
        Asking("What is {} known as?", "{} is known as"),
        Asking("What is the name of {}?", "The name of {} is"),
    ),
    "parent-child": Relation(
        ("parent", "child"),
        ("The {} person is {}.", "The {} person's child is {}."),
        Asking("What is the name of {}'s child?", "The name of {}'s child is"),
        Asking("What is the name of {}'s parent?", "The name of {}'s parent is"),
    ),
    "cause-effect": Relation(
        ("cause", "effect"),
        ('The {} event is "{}".', 'The {} event\'s effect is "{}".'),
        Asking('What is the effect of "{}"?', 'The effect of "{}" is'),
        Asking('What is the cause of "{}"?', 'The cause of "{}" is'),
    ),
}

#: A novel's characters are someone already, so the paper has them become what is described.
BECOMING = replace(RELATIONS["name-description"], sentences=("The {} person is {}.", "The {} person became {}."))
