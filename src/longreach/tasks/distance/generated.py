"""Fictitious pairs. Each half is drawn by itself, so that nothing but the ordinal links A to B."""

import math
from collections.abc import Iterable, Iterator

from longreach.core.seeds import Draw
from longreach.fillers.vocabulary import ADJECTIVES, NOUNS, split_words


def _joined(starts: str, ends: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(start + end for start in split_words(starts) for end in split_words(ends)))


_GIVEN = _joined(
    """Ald Arv Bel Bren Cad Cal Cor Dar Del Dor Edr Elv Far Fen Gal Gar Hal Hes Ild Isk Jor Jul Kel Kor Lan Lor Mar
    Mer Nal Nor Odr Orl Pel Quen Ral Ros Sel Sor Tal Tor Ulm Val Ver Wen Xan Yor Zan Zel""",
    "ana ara ek ena eth ia ian ic ida iel in ina io is ita o ome on ora os ric une us wyn",
)
_SURNAMES = _joined(
    """Amber Apple Bar Black Bright Brook Clay Copper Crane Crow Dray Eller Ever Flint Fox Gold Green Grim Hart Haw
    Holly Iron Kings Lark Lock Marsh Moor Nether Pember Quarr Raven Ridge Rose Rush Silver Stone Swan Thistle Under
    Vander West Wither Wolf Wynd""",
    "ault borne burn cott crest croft ford grove hall hurst land low mont more ridge shaw ton vale well wood worth",
)
_PLACES = _joined(
    "Ab Bas Cym Drav Esk Fol Gless Hov Ith Jask Kesh Lum Myr Nev Osk Pryd Quor Rhov Sav Teth Umb Vesp Wyst Zar",
    "adia alon amar andria emar enna essa ira olis onia oria uvia",
)
_MANNERS = split_words("""
    acclaimed adventurous ambitious audacious celebrated charming dedicated determined diligent distinguished eccentric
    eloquent eminent energetic enigmatic esteemed fastidious flamboyant generous gracious illustrious imaginative
    industrious ingenious inquisitive inspired intrepid inventive legendary masterful methodical meticulous mysterious
    notorious outspoken passionate persistent pioneering prolific reclusive renowned resourceful scholarly seasoned
    skilled spirited talented tireless unassuming versatile veteran visionary wandering whimsical
""")
_TRADES = split_words("""
    acrobat admiral alchemist ambassador architect astronaut aviator blacksmith botanist brewer butcher captain
    carpenter cartographer chef clockmaker collector composer courier curator dentist detective diplomat diver editor
    engraver explorer falconer farmer ferryman florist goldsmith historian hunter illustrator inventor jeweller
    journalist juggler lawyer librarian linguist locksmith magician mason mayor merchant monk navigator novelist
    painter perfumer pharmacist philosopher photographer physicist plumber poet professor puppeteer sailor sculptor
    senator shoemaker singer soldier surgeon teacher treasurer zoologist
""")
_DEEDS = split_words("""
    abandoned auctioned buried bought captured carried catalogued chased chose claimed concealed crowned decorated
    defended delivered discovered disguised displayed donated drew examined exhibited filmed followed found freed
    greeted guarded hid honoured identified imagined inherited insured located lost named noticed painted photographed
    praised presented protected pursued recorded recovered rescued restored revealed saved seized sheltered smuggled
    sought spared stole studied traded transformed unveiled visited weighed won
""")

#: Each kind of phrase, and the words that may stand in its gaps.
_PERSON = ("{} {}", (_GIVEN, _SURNAMES))
_EVENT = ("the {} {} the {} {}", (_TRADES, _DEEDS, ADJECTIVES, NOUNS))
_KINDS = {
    "name": _PERSON,
    "parent": _PERSON,
    "child": _PERSON,
    "description": ("the {} {} who {} the {} of {}", (_MANNERS, _TRADES, _DEEDS, NOUNS, _PLACES)),
    "cause": _EVENT,
    "effect": _EVENT,
}


def phrases(kinds: Iterable[str], draw: Draw) -> Iterator[str]:
    """Yield one phrase of each kind, no two sharing a content word. The first phrase is unique to the problem."""
    rng = draw.rng("phrases")
    used: set[str] = set()
    for kind in kinds:
        template, gaps = _KINDS[kind]
        if used:
            words = []
            for choices in gaps:
                while (word := rng.choice(choices)) in used:
                    pass
                words.append(word)
        else:
            words = _numbered(draw.distinct(math.prod(map(len, gaps))), gaps)
        used.update(words)
        yield template.format(*words)


def _numbered(number: int, gaps: Iterable[tuple[str, ...]]) -> list[str]:
    words = []
    for choices in gaps:
        number, place = divmod(number, len(choices))
        words.append(choices[place])
    return words
