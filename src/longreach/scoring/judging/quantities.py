"""Find the numbers in a text, each with its sign, scale, currency and unit."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from longreach.scoring.judging.dates import LANGUAGES

PERCENT, ORDINAL = "%", "ordinal"

_CURRENCY_WORDS = {"dollar": "$", "euro": "€", "yen": "¥", "yuan": "¥", "rupee": "₹", "pound sterling": "£"}
_CURRENCY_WORDS |= {"pounds sterling": "£", "円": "¥", "元": "¥", "원": "₩", "달러": "$", "美元": "$", "ドル": "$"}
# These letters are a scale only beside a currency: 5m may be five metres.
_SCALE_LETTERS = {"k": 3, "m": 6, "mm": 6, "b": 9, "t": 12}
_SCALE_WORDS = {"hundred": 2, "mn": 6, "mln": 6, "mio": 6, "bn": 9, "mrd": 9, "tn": 12, "lakh": 5, "crore": 7}
_DIGITS = r"\d{1,3}(?:[ \u00a0\u202f'’]\d{3}(?!\d)){1,8}(?:[.,]\d{1,30})?|\d{1,40}(?:[.,]\d{1,30}){0,9}|\.\d{1,30}"
_UNIT = re.compile(r"[ -]?((?:square |cubic |sq\.? )?(?:°[ ]?)?[^\W\d_]{1,20}[23]?(?:/[^\W\d_]{1,10})?|°)")
_NO_UNIT = re.compile(
    r"(?:a|an|and|are|as|at|but|by|for|from|in|is|of|on|or|the|to|was|were|when|which|with)\Z|[\u3040-\u309f]|입니다|이다"
)


@dataclass(frozen=True)
class Quantity:
    text: str
    start: int
    end: int
    #: The signed number as written, without its scale. 1.200 has a second reading, as twelve hundred.
    readings: tuple[Decimal, ...]
    #: The power of ten that a word such as "million" adds.
    scale: int = 0
    #: A symbol such as "$", after the ISO code where the text gives one: "USD$".
    currency: str = ""
    #: `PERCENT`, `ORDINAL`, or the word after the number, which may or may not be a unit.
    unit: str = ""

    @property
    def amount(self) -> Decimal:
        return self.readings[0].scaleb(self.scale)

    @property
    def is_year(self) -> bool:
        return re.fullmatch(r"1\d{3}|20\d\d", self.text) is not None


def find_quantities(text: str) -> Iterator[Quantity]:
    for match in _pattern().finditer(text):
        if not (readings := _readings(match["digits"])):
            continue
        if match["minus"] or match["inner_minus"] or (match["bracket"] and match["closed"]):
            readings = tuple(-reading for reading in readings)
        mark = match["before"] or match["after"] or ""
        currency = _currencies().get(mark) or _CURRENCY_WORDS.get(mark.lower()) or ""
        currency = currency or _CURRENCY_WORDS.get(mark.lower().removesuffix("s"), "")
        scale, end = _scales().get((match["scale"] or "").lower(), 0), match.end()
        unit = PERCENT if match["percent"] else ORDINAL if match["ordinal"] else ""
        if not unit and (word := _UNIT.match(text, end)) and not _NO_UNIT.match(word[1]):
            if not scale and word[1].lower() in _SCALE_LETTERS and (currency or word[0] in ("k", "K", "M", "B")):
                scale, end = _SCALE_LETTERS[word[1].lower()], word.end()
            elif not currency:
                unit = word[1]
        yield Quantity(text[match.start() : end], match.start(), end, readings, scale, currency, unit)


def _readings(digits: str) -> tuple[Decimal, ...]:
    """Read the digits by English conventions, and else by German ones. Version numbers have no reading."""
    from babel.numbers import NumberFormatError, parse_decimal

    digits = re.sub(r"[ \u00a0\u202f'’]", "", digits)
    if re.fullmatch(r"0\d+", digits):
        return ()  # A code such as 007 is compared as a word.
    if re.fullmatch(r"\d*\.?\d+", digits) and not re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits):
        return (Decimal(digits),)
    readings = []
    for locale in ("en_US", "en_IN", "de_DE"):
        try:
            readings.append(parse_decimal(digits, locale, strict=True))
        except NumberFormatError:
            continue
    return tuple(dict.fromkeys(readings[:1] if "," in digits else readings))


@cache
def _currencies() -> dict[str, str]:
    """Map the ISO codes and the symbols of the currencies in use to the form of `Quantity.currency`."""
    from babel.core import get_global
    from babel.numbers import get_currency_symbol

    codes = {code for used in get_global("territory_currencies").values() for code, _, end, _ in used if end is None}
    marks = {"US$": "USD$", "RMB": "CNY¥"} | {sign: sign for sign in "₽₺฿₴₦"}
    for code in codes - {"ALL", "TOP", "CUP", "TRY", "PEN", "SOS", "BOB", "MAD", "GEL", "AMD", "PHP"}:  # Also words.
        symbol = get_currency_symbol(code, "en_US")
        sign = symbol[-1] if unicodedata.category(symbol[-1]) == "Sc" else ""
        marks[code] = code + sign
        if sign:
            marks |= {symbol: code + sign} | {sign: sign}
    return marks


@cache
def _scales() -> dict[str, int]:
    """Map words such as "million" and "億" to their powers of ten. English wins where languages differ."""
    from babel import Locale

    scales: dict[str, int] = {}
    for language in reversed((*LANGUAGES, "ja", "zh", "ko")):
        for patterns in Locale(language).compact_decimal_formats["long"].values():
            for size, pattern in patterns.items():
                if (word := pattern.pattern.strip("0 \u00a0").lower()).isalpha() and "0" in pattern.pattern:
                    scales[word] = len(size) - pattern.pattern.count("0")
    return scales | _SCALE_WORDS


@cache
def _pattern() -> re.Pattern[str]:
    def either(names: Iterable[str]) -> str:
        return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))

    currency, ends = either(_currencies()), "(?![A-Za-zÀ-ÿа-я])"
    return re.compile(
        r"(?<![0-9A-Za-z_])(?:(?<![\w%)-])(?P<minus>[-–]|(?i:minus|negative) ))?"
        rf"(?:(?P<before>{currency}) ?(?:(?P<inner_minus>-)|(?P<bracket>\())?)?"
        rf"(?<![0-9.])(?<![A-Za-z]-)(?P<digits>(?>{_DIGITS}))(?![0-9])(?(bracket)(?P<closed>\))?)"
        rf"(?:(?P<ordinal>st|nd|rd|th)\b|[ -]?(?P<percent>%|(?i:per ?cent|pct|prozent|pour cent|por ciento)\b)"
        rf"|(?: ?(?P<scale>(?i:{either(_scales())})){ends})?"
        rf"(?: ?(?P<after>{currency}|(?i:(?:{either(_CURRENCY_WORDS)})s?)){ends}(?! ?\d))?)"
    )
