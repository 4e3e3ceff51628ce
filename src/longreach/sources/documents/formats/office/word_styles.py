"""What the styles and the lists of a DOCX file mean for its text."""

from functools import cache
from typing import Any, NamedTuple

from docx.oxml.ns import qn

from longreach.sources.documents.formats.office.lists import LEVELS, ListCounter, ListLevel
from longreach.sources.documents.formats.office.markup import OFF, lineage

_NUMBER_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_VALUE = qn("w:val")


def setting(element: Any, path: str, default: str = "") -> str:
    """Return the value of the property at a path such as `pPr/pStyle`. A property without a value is switched on."""
    found = None if element is None else element.find("{*}" + path.replace("/", "/{*}"))
    return default if found is None else str(found.get(_VALUE, "on"))


class _WordList(NamedTuple):
    #: Lists with the same rules share one count.
    rules: Any
    levels: dict[int, ListLevel]
    #: The depth to which each paragraph style is tied.
    depths: dict[str, int]
    #: For a depth, the number at which the list's first item sets the count. It is taken out when it has been used.
    restarts: dict[int, int]


class WordStyles:
    def __init__(self, styles: Any, numbering: Any) -> None:
        self._styles = {style.get(qn("w:styleId")): style for style in styles.iterfind("{*}style")}
        self._parents = {name: setting(style, "basedOn") for name, style in self._styles.items()}
        self._lists = {found.get(qn("w:numId")): found for found in numbering.iterfind("{*}num")}
        self._rules = {found.get(qn("w:abstractNumId")): found for found in numbering.iterfind("{*}abstractNum")}
        self._counter = ListCounter()
        self._inherited, self._list = cache(self._find_inherited), cache(self._find_list)

    def of(self, element: Any, path: str, styles: tuple[str, ...]) -> str:
        """Return an element's own value of a property, or else that of the first of `styles` that has one."""
        return setting(element, path) or self._inherited(styles, path)

    def is_on(self, element: Any, path: str, styles: tuple[str, ...]) -> bool:
        return self.of(element, path, styles) not in ("", *OFF)

    def label(self, paragraph: Any, style: str) -> tuple[str, int | None]:
        """Count a paragraph, and return its number or bullet and, unless it is a heading, its depth in its list."""
        name = self.of(paragraph, "pPr/numPr/numId", (style,))
        if name not in self._lists:
            return "", None
        rules, levels, by_style, restarts = self._list(name)
        usual = next((by_style[base] for base in lineage(style, self._parents) if base in by_style), 0)
        depth = min(int(setting(paragraph, "pPr/numPr/ilvl") or usual), LEVELS)
        is_heading = self.of(paragraph, "pPr/outlineLvl", (style,)) not in ("", "9")
        return self._counter.label(rules, levels, depth, restarts.pop(depth, None)), None if is_heading else depth

    def _find_inherited(self, styles: tuple[str, ...], path: str) -> str:
        values = (setting(self._styles[name], path) for style in styles for name in lineage(style, self._parents))
        return next(filter(None, values), "")

    def _find_list(self, name: str) -> _WordList:
        own = self._lists[name]
        rules = self._rules.get(setting(own, "abstractNumId"))
        if style := setting(rules, "numStyleLink"):
            linked = self._lists.get(self._inherited((style,), "pPr/numPr/numId"))
            rules = self._rules.get(setting(linked, "abstractNumId"))
        shared = [] if rules is None else rules.findall("{*}lvl")
        found = {int(level.get(qn("w:ilvl"), 0)): level for level in [*shared, *own.iter("{*}lvl")]}
        overrides = {int(o.get(qn("w:ilvl"), 0)): setting(o, "startOverride") for o in own.iterfind("{*}lvlOverride")}
        restarts = {depth: int(start) for depth, start in overrides.items() if start}
        levels = {depth: _level(level, depth, restarts.get(depth)) for depth, level in found.items()}
        return _WordList(rules, levels, {setting(level, "pStyle"): depth for depth, level in found.items()}, restarts)


def _level(level: Any, depth: int, start: int | None) -> ListLevel:
    style = setting(level, "numFmt", "bullet")
    return ListLevel(
        pattern={"bullet": "-", "none": ""}.get(style, setting(level, "lvlText", f"%{depth + 1}.")),
        style=_NUMBER_STYLES.get(style, "1"),
        start=int(setting(level, "start", "1")) if start is None else start,
        restarted_by=int(setting(level, "lvlRestart") or LEVELS),
        all_digits=setting(level, "isLgl", "off") not in OFF,
    )
