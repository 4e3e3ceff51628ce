"""The sentence and question formats of "Lost in the Distance"."""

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
    """The sentences that state one kind of relation, and the questions that ask about it."""

    #: The names of the two halves of a pair, which are also the columns of a pairs file.
    sides: tuple[str, str]
    #: The sentences of block A and of block B, each with an ordinal and a half of a pair.
    sentences: tuple[str, str]
    #: The question that gives half A and asks for half B; `backward` is the reverse.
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

#: A novel's characters already have identities, so the paper says that they "became" what is described.
BECOMING = replace(RELATIONS["name-description"], sentences=("The {} person is {}.", "The {} person became {}."))
