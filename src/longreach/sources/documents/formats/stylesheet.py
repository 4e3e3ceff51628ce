"""The little of CSS that changes what a page says: what is hidden, struck out or raised, and how lists count."""

import re
from collections.abc import Mapping, Sequence

_PROPERTY = re.compile(
    r"(?<![\w-])(display|visibility|opacity|overflow|height|max-height|font-size|vertical-align|position|top"
    r"|left|text-decoration|list-style)(?:-line|-type)?\s*:\s*([^;!]*)"
)
_NAME = r"[.#](?:[\w-]|\\.)+"
# A tag, a class or an id. Rules that depend on an element's place or on the medium are not applied.
_SELECTOR = re.compile(rf"\w*(?:{_NAME})?")
_QUOTED = re.compile(r"""["'`][.#]?([\w-]+)["'`]""")
_ZERO = re.compile(r"0*\.?0+(?:[a-z]+|%)?")
# The names that pages give to what a click opens.
_FOLD = re.compile(
    r"(?<![a-z])(?:tabs?|tab(?:content|panel?|body)|pane|panel|collaps\w*|accordion|fold\w*|toggle\w*|expand\w*"
    r"|slide|answer|more|details?)(?![a-z])",
    re.I,
)


class Stylesheet:
    """`scripts` are the page's own. They may open a fold, or fade in what starts out transparent."""

    def __init__(self, css: str, scripts: Sequence[str]) -> None:
        self._scripted = bool(scripts)
        self._rules: dict[str, dict[str, str]] = {}
        #: The tags, classes and ids that a script names, or that a rule shows in some state, as `.tab.active` does.
        self._shown_at_times = {sign + name for script in scripts for name in _QUOTED.findall(script) for sign in ".#"}
        self.add(css)

    def add(self, css: str, media: str = "") -> None:
        """Take in a style sheet. `media` is the attribute that limits it to some screens, or to paper."""
        always = media.strip().lower() in ("", "all", "screen")
        depth, selectors, last = 0, "", ""
        for token in re.split(r"([{}])", re.sub(r"/\*.*?(?:\*/|\Z)|<!--|-->", "", css, flags=re.S)):
            if token == "{":
                depth, selectors = depth + 1, last.rpartition(";")[2]
            elif token == "}":
                depth = max(depth - 1, 0)
                if found := _properties(last):
                    for selector in filter(None, map(str.strip, selectors.split(","))):
                        self._add_rule(selector, found, always and not depth)
                selectors = ""
            last = token

    def of(self, tag: str, attributes: Mapping[str, str]) -> dict[str, str]:
        """Return an element's properties, from its classes, its id and its `style` attribute."""
        return self._from_rules(tag, _names(attributes)) | _properties(attributes.get("style") or "")

    def hides(self, tag: str, attributes: Mapping[str, str]) -> bool:
        """Tell whether an element is hidden for good. The text of a tab or a fold, which a click opens, is not."""
        own = _properties(attributes.get("style") or "")
        if self._is_hiding(own):
            return True
        names = _names(attributes)
        rules = [self._from_rules(tag, [name]) | own for name in names]
        if tag in self._rules and tag not in self._shown_at_times:
            rules.append(self._rules[tag] | self.of(tag, attributes))
        if tag in ("html", "body") or not any(map(self._is_hiding, rules)):
            return False
        is_fold = _FOLD.search(" ".join([*names, attributes.get("role") or ""]))
        return not (is_fold and self._scripted) and self._shown_at_times.isdisjoint(names)

    def _add_rule(self, selector: str, properties: dict[str, str], unconditional: bool) -> None:
        showing = properties.keys() & {"display", "visibility", "opacity", "max-height"} and not self._is_hiding(
            properties
        )
        subject = re.split(r"[\s>+~]", selector)[-1]
        if showing and not selector.isalnum():
            self._shown_at_times.update(re.findall(r"^\w+", subject))
        if unconditional and _SELECTOR.fullmatch(selector):
            self._rules.setdefault(selector.replace("\\", ""), {}).update(properties)
        elif showing:
            self._shown_at_times.update(name.replace("\\", "") for name in re.findall(rf"^\w+$|{_NAME}", subject))

    def _from_rules(self, tag: str, names: list[str]) -> dict[str, str]:
        style: dict[str, str] = {}
        for name in names if self._rules else ():
            style |= self._rules.get(name, {}) | self._rules.get(tag + name, {})
        return style

    def _is_hiding(self, style: Mapping[str, str]) -> bool:
        if style.get("display") == "none" or style.get("visibility") in ("hidden", "collapse"):
            return True
        off_screen = any(re.match(r"-\d{4}|-\d{3}r?em", style.get(side, "")) for side in ("left", "top"))
        if off_screen and style.get("position") in ("absolute", "fixed"):
            return True
        flat = style.get("overflow") == "hidden" and any(is_zero(style.get(key)) for key in ("height", "max-height"))
        return not self._scripted and (flat or is_zero(style.get("opacity")))


def is_zero(value: str | None) -> bool:
    return bool(value and _ZERO.fullmatch(value))


def _names(attributes: Mapping[str, str]) -> list[str]:
    """List the selectors of an element's classes and id."""
    return [sign + name for sign, key in ((".", "class"), ("#", "id")) for name in (attributes.get(key) or "").split()]


def _properties(declarations: str) -> dict[str, str]:
    return {key: value.strip() for key, value in _PROPERTY.findall(declarations.lower())}
