"""Jupyter notebooks."""

import json
import re
from collections.abc import Iterator
from typing import Any

from longreach.sources import limits
from longreach.sources.decoding import decode

_EMBEDDED_FILE = re.compile(r"data:[\w/+.-]+;base64,[\w+/=]+")


def notebook_text(content: bytes, name: str) -> str:
    """Return the cells in order, with the text that each code cell printed and without its images."""
    with limits.parsing(name, "a Jupyter notebook"):
        notebook = json.loads(decode(content, name))
        # Version 3 of the format keeps its cells in worksheets.
        cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
        language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
        return _EMBEDDED_FILE.sub("", "\n\n".join(text for cell in cells for text in _cell(cell, language)))


def _cell(cell: dict[str, Any], language: str) -> Iterator[str]:
    if source := "".join(cell.get("source", cell.get("input", ""))).rstrip():
        yield f"```{language}\n{source}\n```" if cell.get("cell_type") == "code" else source
    if printed := "\n".join(filter(None, map(_output, cell.get("outputs", ())))):
        yield f"Output:\n{printed}"


def _output(output: dict[str, Any]) -> str:
    if "ename" in output:
        return f"{output['ename']}: {output.get('evalue', '')}"
    data = output.get("data", {})
    if any(kind.startswith("image/") for kind in data):
        return ""
    return "".join(output.get("text") or data.get("text/markdown") or data.get("text/plain", "")).rstrip()
