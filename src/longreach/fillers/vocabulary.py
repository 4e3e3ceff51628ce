"""Plain words for generated keys and prose. Never reorder a list: problems pick words by position."""

from longreach.languages.language import ENGLISH, find_language


def split_words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ADJECTIVES, NOUNS = (find_language(ENGLISH).words[name] for name in ("adjective", "noun"))
