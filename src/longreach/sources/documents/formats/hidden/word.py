"""What Word does not show: hidden runs and shapes, deleted rows, and the notes that only they refer to."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from longreach.sources.documents.formats.hidden.elements import OFF, ON, inherited, remove

_VML = "{urn:schemas-microsoft-com:vml}*"


def remove_hidden(parts: Sequence[Any]) -> None:
    """Change the parts of a DOCX file in place."""
    styles = _Styles([part for part in parts if part.tag.endswith("}styles")])
    for part in parts:
        remove(_hidden_objects(part))
        for run in filter(styles.hides, list(part.iter("{*}r"))):
            # The marks of a field stay, since its other half may be shown.
            run[:] = run.findall("{*}fldChar")
    for kind in ("footnote", "endnote"):
        references = (mark for part in parts for mark in part.iter(f"{{*}}{kind}Reference"))
        referred = {_attribute(mark, "id") for mark in references}
        remove(n for part in parts for n in part.iterfind(f"{{*}}{kind}") if _attribute(n, "id") not in referred)


def _hidden_objects(part: Any) -> Iterator[Any]:
    for element in part.iter("{*}docPr", "{*}cNvPr"):
        if element.get("hidden") in ON:
            yield element.getparent()
    for shape in part.iter(_VML):
        if re.search(r"visibility\s*:\s*hidden", shape.get("style", "")):
            yield shape
    for change in part.iter("{*}del", "{*}moveFrom"):
        if (parent := change.getparent()).tag.endswith("}trPr"):
            yield parent.getparent()
        elif len(change):
            yield change


class _Styles:
    def __init__(self, sheets: Sequence[Any]) -> None:
        styles = {_attribute(style, "styleId"): style for sheet in sheets for style in sheet.iterfind("{*}style")}
        parents = {name: _attribute(style.find("{*}basedOn"), "val") for name, style in styles.items()}
        hidden = inherited({name: _is_hidden(style) for name, style in styles.items()}, parents)
        self._hidden = {name for name in hidden if hidden[name]}

    def hides(self, run: Any) -> bool:
        """A run's own formatting decides, and otherwise its style, its paragraph's or its table's."""
        if (own := _is_hidden(run)) is not None:
            return own
        if not self._hidden:
            return False
        holders = [run, *(next(run.iterancestors(tag), run) for tag in ("{*}p", "{*}tbl"))]
        paths = ("{*}rPr/{*}rStyle", "{*}pPr/{*}pStyle", "{*}tblPr/{*}tblStyle")
        return any(_attribute(h.find(path), "val") in self._hidden for h, path in zip(holders, paths, strict=True))


def _is_hidden(formatted: Any) -> bool | None:
    """Read whether a run or a style hides its text. None where it does not say."""
    mark = formatted.find("{*}rPr/{*}vanish")
    return None if mark is None else _attribute(mark, "val") not in OFF


def _attribute(element: Any, name: str) -> str:
    """Return an attribute in the element's own namespace, which differs between Word's strict and usual formats."""
    return "" if element is None else str(element.get(f"{element.tag.rpartition('}')[0]}}}{name}", ""))
