"""Characters who appear in one stretch of a novel, for the paper's context-related noise."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from longreach.core.errors import InputError
from longreach.core.seeds import Draw
from longreach.core.text import Source, Span
from longreach.fillers.base import TextFiller, once_around
from longreach.sources.books import NOVELS, book

#: A problem with n names finds them all within n times this many characters of its filler's start.
WINDOW = 1_000

# Model-labelled: one name for each person, as the book spells it. No name is part of another, and none is
# used that the book gives to two people, such as a bare surname within a family.
CHARACTERS = {
    "a-room-with-a-view": "Lucy, Miss Bartlett, Cecil, George, Mr. Beebe, Freddy, Mrs. Honeychurch, Miss Lavish, "
    "Mr. Eager, Minnie, Sir Harry, Mrs. Vyse",
    "alice-in-wonderland": "Alice, Hatter, March Hare, Dormouse, Duchess, Gryphon, Mock Turtle, Caterpillar, "
    "White Rabbit, Dodo, Queen, King, Knave, Lory",
    "frankenstein": "Elizabeth, Clerval, Justine, Felix, Agatha, Safie, William, Ernest, Victor, Waldman, Krempe, "
    "Kirwin, Walton",
    "little-women": "Jo, Meg, Amy, Beth, Laurie, Hannah, Mrs. March, Aunt March, Mr. Brooke, Mr. Bhaer, Demi, Daisy, "
    "Sallie, Fred",
    "middlemarch": "Dorothea, Lydgate, Mr. Casaubon, Rosamond, Fred, Celia, Mr. Brooke, Sir James, Mr. Bulstrode, "
    "Ladislaw, Caleb, Mary, Mr. Farebrother, Raffles, Mrs. Cadwallader, Mrs. Vincy",
    "moby-dick": "Ahab, Queequeg, Starbuck, Stubb, Flask, Pip, Tashtego, Daggoo, Fedallah, Peleg, Bildad, Ishmael, "
    "Steelkilt, Radney",
    "pride-and-prejudice": "Elizabeth, Mr. Darcy, Jane, Mr. Bingley, Wickham, Lydia, Mr. Collins, Lady Catherine, "
    "Charlotte, Mrs. Bennet, Kitty, Mary, Mrs. Gardiner, Sir William",
    "romeo-and-juliet": "Romeo, Juliet, Tybalt, Mercutio, Benvolio, Paris, Rosaline, Friar Lawrence, Balthasar, Peter",
    "scarlet-letter": "Hester, Pearl, Dimmesdale, Chillingworth, Bellingham, Mr. Wilson, Mistress Hibbins",
    "sherlock-holmes": "Holmes, Watson, Lestrade, Irene Adler, Hosmer Angel, Mr. Windibank, Mr. Wilson, Merryweather, "
    "Miss Hunter, Mr. Rucastle, Miss Stoner, Dr. Roylott, Peterson, Ryder, Arthur, Mr. Holder, Lord St. Simon",
}


class Scene(NamedTuple):
    """A stretch of a novel, and the characters who are named in it."""

    novel: str
    #: Where the filler starts: a block of the novel, and a cut point in it.
    block: int
    start: int
    names: tuple[str, ...]


def draw_scene(wanted: int, draw: Draw) -> Scene:
    """Draw a stretch of one novel, and `wanted` of its characters in random order."""
    rng = draw.rng("scene")
    # A book with only a few stretches that name enough characters would give the same ones again and again.
    novels = [novel for novel in NOVELS if len(_scenes(novel, wanted)) >= 20]
    if not novels:
        raise InputError(f"Too few stretches of the novels have {wanted} characters in them; lower pairs.")
    scene = rng.choice(_scenes(rng.choice(novels), wanted))
    return scene._replace(names=tuple(rng.sample(scene.names, wanted)))


def spans_from(novel: str, block: int, start: int) -> Iterator[Span]:
    """Yield the whole novel once, starting at a scene and wrapping around."""
    sources = _sources(novel)
    return once_around(sources[block], start, [*sources[block + 1 :], *sources[:block]])


@cache
def _sources(novel: str) -> list[Source]:
    return [span.source for span in TextFiller([book(novel)]).spans(0)]


@cache
def _scenes(novel: str, wanted: int) -> list[Scene]:
    names = re.compile(rf"\b(?:{'|'.join(map(re.escape, CHARACTERS[novel].split(', ')))})\b")
    scenes = []
    for block, source in enumerate(_sources(novel)):
        mentions = list(names.finditer(source.text))
        ends = [mention.end() for mention in mentions]
        for start in sorted({source.cuts[bisect_right(source.cuts, m.start()) - 1] for m in mentions}):
            within = mentions[bisect_right(ends, start) : bisect_right(ends, start + WINDOW * wanted)]
            if len(found := {mention[0] for mention in within if mention.start() >= start}) >= wanted:
                scenes.append(Scene(novel, block, start, tuple(sorted(found))))
    return scenes
