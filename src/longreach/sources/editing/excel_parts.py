"""The XML parts of a workbook that belong to one of its sheets."""

import io
import posixpath
import zipfile
from typing import Any

from lxml import etree


class EditableWorkbook:
    """A workbook whose parts are changed as XML elements. A part that is not changed keeps its bytes."""

    def __init__(self, content: bytes, title: str) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._opened: dict[str, Any] = {}
        self.title = title
        main = self._linked("", "Type", "officeDocument")
        self.main = self._open(main)
        entry = next(sheet for sheet in self.main.findall("{*}sheets/{*}sheet") if sheet.get("name") == title)
        part = self._linked(main, "Id", _link_id(entry))
        self.sheet = self._open(part)
        links = self.sheet.findall("{*}tableParts/{*}tablePart")
        self.tables = [self._open(self._linked(part, "Id", _link_id(link))) for link in links]

    def saved(self) -> bytes:
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w") as copy:
            for member in self._archive.infolist():
                content, root = self._archive.read(member), self._opened.get(member.filename)
                if root is not None and _written(root) != _written(self._parsed(member.filename)):
                    content = _written(root)
                copy.writestr(member, content)
        return out.getvalue()

    def _open(self, part: str) -> Any:
        return self._opened.setdefault(part, self._parsed(part))

    def _parsed(self, part: str) -> Any:
        return etree.fromstring(self._archive.read(part), etree.XMLParser(resolve_entities=False))

    def _linked(self, source: str, attribute: str, ending: str) -> str:
        folder, name = posixpath.split(source)
        links = self._parsed(posixpath.join(folder, "_rels", f"{name}.rels"))
        target: str = next(link.get("Target") for link in links if link.get(attribute, "").split("/")[-1] == ending)
        return posixpath.normpath(posixpath.join(folder, target)).lstrip("/")


def _link_id(element: Any) -> str:
    return str(next(value for key, value in element.items() if key.endswith("}id")))


def _written(root: Any) -> bytes:
    return bytes(etree.tostring(root.getroottree(), xml_declaration=True, encoding="UTF-8", standalone=True))
