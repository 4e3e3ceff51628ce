"""Excel's number formats (ECMA-376, part 1, 18.8.31): the text that a cell shows for its value."""

import operator
import re
from datetime import date, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from functools import lru_cache

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|AM/PM|A/P|E[+-]|([ymdhsegb])\1*|a{3,4}|(?<=s)\.0+|(?<=s\])\.0+|/[1-9]\d*|.',
    re.I | re.S,
)
_CONDITION = re.compile(r"\[([<>=]+) *(-?[\d.]+)\]")
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne,
}  # fmt: skip
#: What each place for a digit shows where the number has none.
_PADDING = {"0": "0", "?": " ", "#": ""}
#: Excel's fields of a date, in Babel's spelling. A year of another calendar is given as the common one.
_DATE_FIELDS = {
    "y": "yy", "yy": "yy", "yyy": "y", "yyyy": "y", "e": "y", "ee": "y", "bb": "yy", "bbbb": "y", "g": "", "gg": "",
    "ggg": "", "m": "M", "mm": "MM", "mmm": "MMM", "mmmm": "MMMM", "mmmmm": "MMMMM", "d": "d", "dd": "dd", "ddd": "EEE",
    "dddd": "EEEE", "aaa": "EEE", "aaaa": "EEEE", "h": "H", "hh": "HH", "s": "s", "ss": "ss", "am/pm": "a",
    "a/p": "aaaaa",
}  # fmt: skip
_ELAPSED = {f"[{unit * width}]": seconds for unit, seconds in (("h", 3600), ("m", 60), ("s", 1)) for width in (1, 2)}


def formatted(value: float | date | time | timedelta | str, code: str) -> str:
    """Write a value in a format. Raises `ValueError` or `ArithmeticError` where Excel would show `####`."""
    from openpyxl.utils.datetime import to_excel

    sections = _sections(code)
    if isinstance(value, str):
        return "".join(value if token == "@" else _literal(token) for token in sections[3]) if sections[3:] else value
    number = Decimal(f"{value if isinstance(value, int | float) else to_excel(value):.15g}")
    tokens, signed = _section(sections, number)
    if any(token.lower() in _DATE_FIELDS or token.lower() in _ELAPSED for token in tokens):
        return _date(tokens, number)
    size = abs(number) * 100 ** tokens.count("%")
    bar = next((at for at, token in enumerate(tokens) if at and token[0] == "/" and tokens[at - 1] in _PADDING), None)
    is_fraction = bar and (tokens[bar][1:] or _PADDING.keys() & tokens[bar + 1 : bar + 2])
    text = _fraction(tokens, bar, size) if bar and is_fraction else _number(tokens, size)
    return f"-{text}" if signed and number < 0 and re.search("[1-9]", text) else text


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.finditer(code):
        if token[0] == ";":
            sections.append([])
        else:
            sections[-1].append(token[0])
    return sections


def _section(sections: list[list[str]], number: Decimal) -> tuple[list[str], bool]:
    """Choose the section for a number, and tell whether it needs a minus sign. One for negatives alone has its own."""
    numeric = [tokens for tokens in sections[:3] if "@" not in tokens] or [["General"]]
    usual = [(">", "0"), ("<", "0")] if numeric[2:] else [(">=", "0")] if numeric[1:] else []
    for at, tokens in enumerate(numeric):
        conditions = [match.groups() for match in map(_CONDITION.fullmatch, tokens) if match] or usual[at : at + 1]
        if not conditions:
            return tokens, at != 1 or any(map(_CONDITION.fullmatch, numeric[0]))
        sign, limit = conditions[0]
        if sign in _COMPARISONS and _COMPARISONS[sign](number, Decimal(limit)):
            return tokens, not (sign in ("<", "<=", "=") and Decimal(limit) <= 0)
    raise ValueError("no section of the format applies")


def _literal(token: str) -> str:
    if token[0] == "[" and token[1:]:  # A colour, a condition, or a currency sign with its locale.
        return token[2:-1].partition("-")[0] if token[1] == "$" else ""
    return {'"': token[1:-1], "\\": token[1:], "_": " ", "*": ""}.get(token[0], token)


def _number(tokens: list[str], size: Decimal) -> str:
    end = next((at for at, token in enumerate(tokens) if token.lower() in ("e+", "e-")), len(tokens))
    point = tokens.index(".") if "." in tokens[:end] else end
    places = [at for at, token in enumerate(tokens[:end]) if token in _PADDING]
    if not places:
        return "".join(f"{float(size):.15g}" if token.lower() == "general" else _literal(token) for token in tokens)
    # A comma between places groups the digits, and one after them divides by a thousand.
    last_whole = max((at for at in places if at < point), default=-1)
    commas = [at for at, token in enumerate(tokens[:end]) if token == "," and tokens[at - 1] in (*_PADDING, ",", ".")]
    size /= 1000 ** sum(at > places[-1] or last_whole < at < point for at in commas)
    whole, decimals = (
        [tokens[at] for at in part if at not in commas] for part in (range(point), range(point + 1, end))
    )
    step, exponent = Decimal(10) ** -sum(at > point for at in places), ""
    if tokens[end:]:
        width = max(sum(at < point for at in places), 1)
        power = size.adjusted() // width * width if size else 0
        if size.scaleb(-power).quantize(step, ROUND_HALF_UP) >= 10**width:
            power += width
        size, sign = size.scaleb(-power), "-" if power < 0 else tokens[end][1].strip("-")
        exponent = tokens[end][0] + sign + _filled(tokens[end + 1 :], str(abs(power)))
    before, _, after = f"{size.quantize(step, ROUND_HALF_UP):f}".partition(".")
    text = _filled(whole, before.lstrip("0"), grouped=any(at < last_whole for at in commas))
    if point < end:
        digits = iter(after.rstrip("0"))
        text += "." + "".join(next(digits, _PADDING[t]) if t in _PADDING else _literal(t) for t in decimals)
    return text + exponent


def _filled(tokens: list[str], digits: str, grouped: bool = False) -> str:
    """Put a whole number's digits in their places from the right. The first place takes all that are left."""
    places = [at for at, token in enumerate(tokens) if token in _PADDING]
    pieces = [*map(_literal, tokens), "" if places else digits]
    for at in reversed(places):
        taken = digits if at == places[0] else digits[-1:]
        pieces[at], digits = taken or _PADDING[tokens[at]], digits.removesuffix(taken)
    if grouped:
        span = slice(places[0], places[-1] + 1)
        pieces[span] = [re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", "".join(pieces[span]))]
    return "".join(pieces)


def _fraction(tokens: list[str], bar: int, size: Decimal) -> str:
    start = end = bar
    while start and tokens[start - 1] in _PADDING:
        start -= 1
    while tokens[end + 1 :] and tokens[end + 1] in _PADDING:
        end += 1
    mixed = any(token in _PADDING for token in tokens[:start])
    below = int(tokens[bar][1:] or _denominator(Fraction(float(size)), 10 ** (end - bar)))
    above = int((size * below).to_integral_value(ROUND_HALF_UP))
    whole, above = divmod(above, below) if mixed else (0, above)
    text = _number(tokens[:start], Decimal(whole))
    if mixed and not above:
        text = text if whole else _filled(tokens[:start], "0")
    else:
        text += f"{above}/{below}"
    return text + "".join(map(_literal, tokens[end + 1 :]))


def _denominator(size: Fraction, limit: int) -> int:
    """Excel takes the last convergent of the continued fraction that fits, which is not always the nearest fraction."""
    previous, below = 0, 1
    while size % 1 and (following := below * int(size := 1 / (size % 1)) + previous) < limit:
        previous, below = below, following
    return below


def _date(tokens: list[str], days: Decimal) -> str:
    from babel.dates import format_datetime
    from openpyxl.utils.datetime import from_excel

    if days < 0:
        raise ValueError("Excel shows no date before 1900")
    decimals = max((len(token) - 1 for token in tokens if token.startswith(".0")), default=0)
    seconds = (days * 86_400).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)
    moment = from_excel(max(int(seconds // 86_400), 1)) + timedelta(seconds=int(seconds % 86_400))
    fields = [token.lower() for token in tokens]
    units = {at: field.strip("[")[0] for at, field in enumerate(fields) if field in _DATE_FIELDS or field in _ELAPSED}
    pieces = [f".{seconds % 1:f}"[2:] if token.startswith(".0") else _literal(token) for token in tokens]
    for at, before, after in zip(units, ["", *units.values()], [*units.values(), ""][1:], strict=False):
        if (field := fields[at]) in _ELAPSED:
            pieces[at] = str(int(seconds // _ELAPSED[field])).zfill(len(field) - 2)
            continue
        is_minutes = field in ("m", "mm") and (before == "h" or after == "s")
        is_of_half_day = field[0] == "h" and ("am/pm" in fields or "a/p" in fields)
        pattern = field if is_minutes or is_of_half_day else _DATE_FIELDS[field]
        pieces[at] = pattern and format_datetime(moment, pattern, locale="en_US")
        pieces[at] = pieces[at].upper() if field == "a/p" else pieces[at]
    return "".join(pieces)
