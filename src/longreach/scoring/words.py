"""Compare answers word by word, in any script."""

import unicodedata
from collections import Counter

import regex

from longreach.tokens.cuts import UNSPACED

# Scripts written without spaces: each grapheme counts as a word.
WORD = regex.compile(
    rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*+"
    # A sign and a decimal point belong to their number, and C++ is not C.
    rf"|(?:(?<![\w-])-(?=[0-9]))?(?:[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]++|(?<=[0-9])\.(?=[0-9]))++"
    r"(?:(?<=[A-Za-z])(?:\+\+|#)(?!\w))?",
    regex.V1,
)
_OTHER_DIGIT = regex.compile(r"[\p{Nd}--[0-9]]", regex.V1)
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}]")
_GROUPED = regex.compile(r"(?<![0-9],?)[0-9]{1,3}(?:,[0-9]{2,3}){0,8},[0-9]{3}(?![0-9])")
_INITIALS = regex.compile(r"(?<![\w.])(?:[a-z]\.){2,8}")
_ARTICLES = ("a", "an", "the")


def ascii_digits(text: str) -> str:
    """The text with the digits of every script as 0 to 9, and the minus sign as a hyphen."""
    if text.isascii():
        return text
    return _OTHER_DIGIT.sub(lambda m: str(unicodedata.decimal(m[0], m[0])), text).replace("−", "-")


def words(text: str) -> list[str]:
    """Lower-case words without punctuation. Articles, accents and vowel signs are kept."""
    text = ascii_digits(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold())
    text = _GROUPED.sub(lambda m: m[0].replace(",", ""), text)
    text = _INITIALS.sub(lambda m: m[0].replace(".", "") + " ", text)
    # An answer made of symbols alone must not equal every other such answer.
    return WORD.findall(text) or regex.findall(r"\p{S}", text)


def normalize(text: str) -> str:
    return " ".join(words(text))


def canonical(text: str) -> str:
    """What `exact_match` compares: the normalised words, without an opening English article."""
    found = words(text)
    return " ".join(found[1:] if len(found) > 1 and found[0] in _ARTICLES else found)


def exact_match(answer: str, gold: str) -> bool:
    wanted = canonical(gold)
    return canonical(answer) == wanted if wanted else answer.strip() == gold.strip() != ""


def contains(text: str, phrase: str) -> bool:
    """Whether the phrase stands in the text as whole words: 4821 is not in 48210."""
    wanted = normalize(phrase)
    return bool(wanted) and f" {wanted} " in f" {normalize(text)} "


def overlap(answer: str, gold: str) -> tuple[float, float, float]:
    """Precision, recall and F1 over words. A word counts as often as both texts have it."""
    given, wanted = Counter(words(answer)), Counter(words(gold))
    shared = (given & wanted).total()
    if not shared:
        return 0.0, 0.0, 0.0
    precision, recall = shared / given.total(), shared / wanted.total()
    return precision, recall, 2 * precision * recall / (precision + recall)
