"""Random words from WordNet (Miller 1995), which the user installs."""

import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from longreach.core.errors import InputError
from longreach.core.seeds import seeded
from longreach.fillers.base import EndlessFiller, Filler, filler
from longreach.sources.corpora import local_copy

_INDEXES = ("index.adj", "index.adv", "index.noun", "index.verb")
# A line of an index starts with its lemma. Those of several words, or with digits, are left out.
_LEMMA = re.compile(r"^([a-z]+(?:-[a-z]+)*) [anrv] ", re.M)
_WORDS_A_UNIT, _UNITS_A_BLOCK = 8, 400


@filler("words")
def words() -> Filler:
    """Random WordNet words, without end. Needs WordNet on this machine."""
    lemmas = sorted(set(_LEMMA.findall(_indexes())))

    def block(number: int) -> Iterator[str]:
        rng = seeded("words", number)
        return (" ".join(rng.choices(lemmas, k=_WORDS_A_UNIT)) for _ in range(_UNITS_A_BLOCK))

    return EndlessFiller(block)


def _indexes() -> str:
    for place in _places():
        if all((place / name).is_file() for name in _INDEXES):
            return "\n".join((place / name).read_text("utf-8") for name in _INDEXES)
    raise InputError(
        "The filler `words` needs WordNet: run `apt install wordnet-base` or `python -m nltk.downloader wordnet`, "
        "or set WNSEARCHDIR to the folder that holds its index.noun."
    )


def _places() -> Iterator[Path | zipfile.Path]:
    if chosen := os.environ.get("WNSEARCHDIR") or local_copy("wordnet"):
        yield Path(chosen)
        return
    yield from map(Path, ("/usr/share/wordnet", "/usr/share/wordnet-3.0/dict", "/usr/local/WordNet-3.0/dict"))
    folders = [Path(folder) for folder in os.environ.get("NLTK_DATA", "").split(os.pathsep) if folder]
    folders += [Path.home() / "nltk_data", Path(os.environ.get("APPDATA") or Path.home(), "nltk_data")]
    for folder in folders:
        yield Path(folder, "corpora", "wordnet")
        if zipfile.is_zipfile(archive := Path(folder, "corpora", "wordnet.zip")):
            yield zipfile.Path(archive, "wordnet/")
