"""What a question's own words say: which document it means, and what kind of answer it wants."""

import re
from functools import cache

from longreach.languages.language import ENGLISH, Language, find_language
from longreach.scoring.words import words


def asks_for(cue: str, text: str, language: Language) -> bool:
    """Tell whether a question has a language's words, or the English ones, for a cue such as `asks_all`."""
    return bool(_pattern(cue, language).search(text))


@cache
def _pattern(cue: str, language: Language) -> re.Pattern[str]:
    return re.compile("|".join({language.questions[cue], find_language(ENGLISH).questions[cue]}), re.IGNORECASE)


def form_by_wording(text: str, language: Language) -> str:
    """Return the kind of answer that a question asks for: "summary", "all" or "any"."""
    if asks_for("asks_summary", text, language):
        return "summary"
    return "all" if asks_for("asks_all", text, language) else "any"


def is_vague(text: str, language: Language) -> bool:
    """Tell whether a question has no name in it, and too few words to single out one document."""
    return len(words(text)) < language.questions["descriptive"] and not re.search(language.questions["named"], text)


def speaks_of_its_document(text: str, language: Language) -> bool:
    """Tell whether a question says "this agreement" or the like, which among other documents could mean any."""
    if asks_for("this_document", text, language):
        return True
    # "The lease" is this one too, unless a name or a phrase such as "of the mill" says which.
    as_this = re.sub(r"(?i)\bthe (?=\w+(?!\w| (?:of|that|which|between|with|for)\b))(\w+)", r"this \1.", text)
    says_the = asks_for("points", text, language) or asks_for("this_document", as_this, language)
    return says_the and not re.search(language.questions["named"], text)
