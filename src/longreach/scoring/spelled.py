"""Number words as digits."""

import re

# "1.5 million" keeps its scale word, and with it its rounding. "One of the needles" and "no one" name no value.
_KEPT = re.compile(
    r"(\d[ -]?(?:hundred|thousand|[mb]illion|trillion|second)s?\b"
    r"|\b(?:no|the|this|that|which|each|any) one\b(?![ -]hundred)"
    r"|(?<![\w-])one (?:of|that|which|who)\b|\b(?:in|per) (?:\w{3} )?(?:thousand|[mb]illion|second)s?\b)",
    re.IGNORECASE,
)


def spelled_as_digits(text: str, language: str = "en") -> str:
    """Write "twenty-one" as "21" and "third" as "3rd"."""
    from text_to_num import alpha2digit  # type: ignore[import-untyped]

    text = text.encode(errors="replace").decode()  # The library refuses a lone surrogate.
    text = re.sub(r"(?<=[a-z])-(?=(?:minute|hour|day|week|month|year)\b)", " ", text)
    parts = _KEPT.split(re.sub(r"\b[Aa] (?=hundred|thousand|[mb]illion)", "one ", text))
    return "".join(part if n % 2 else alpha2digit(part, language, 0) for n, part in enumerate(parts))
