"""Number words as digits."""

import re

# "1.5 million" keeps its scale word, and with it its rounding. "One of the needles" and "no one" name no value.
_KEPT = re.compile(
    r"(\d[ -]?(?:hundred|thousand|[mb]illion|trillion|second)s?\b"
    r"|\b(?:no|the|this|that|which|each|any) one\b(?![ -]hundred)"
    r"|(?<![\w-])one (?:of|that|which|who)\b|\b(?:in|per) (?:\w{3} )?(?:thousand|[mb]illion|second)s?\b)",
    re.IGNORECASE,
)
_MYRIADS = {"兆": 12, "조": 12, "億": 8, "亿": 8, "억": 8, "万": 4, "萬": 4, "만": 4, "千": 3, "천": 3}
# East Asian numbers in several parts, such as 1億2000万.
_IN_MYRIADS = re.compile(r"(?<![\d.,])\d{1,4}[兆조億亿억万萬만](?: ?\d{1,4}[千천]?[億亿억万萬만]?){1,3}(?![\d.,]?\d)")


def spelled_as_digits(text: str, language: str = "en") -> str:
    """Write "twenty-one" as "21" and "third" as "3rd"."""
    from text_to_num import alpha2digit  # type: ignore[import-untyped]

    text = text.encode(errors="replace").decode()  # The library refuses a lone surrogate.
    text = _IN_MYRIADS.sub(_multiplied_out, text)
    text = re.sub(r"(?<=[a-z])-(?=(?:minute|hour|day|week|month|year)\b)", " ", text)
    parts = _KEPT.split(re.sub(r"\b[Aa] (?=hundred|thousand|[mb]illion)", "one ", text))
    return "".join(part if n % 2 else alpha2digit(part, language, 0) for n, part in enumerate(parts))


def _multiplied_out(number: re.Match[str]) -> str:
    parts = re.findall(r"(\d+)([^\d ]*)", number[0])
    return str(sum(int(digits) * 10 ** sum(_MYRIADS[mark] for mark in marks) for digits, marks in parts))
