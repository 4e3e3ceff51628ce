"""What PowerPoint does not show: hidden shapes, and hidden slides with their notes."""

from collections.abc import Sequence
from typing import Any

from longreach.sources.documents.formats.hidden.elements import OFF, ON, remove


def remove_hidden(parts: Sequence[Any]) -> None:
    """Take the hidden shapes out of the parts of a PPTX file."""
    for part in parts:
        remove(shape.getparent().getparent() for shape in part.iter("{*}cNvPr") if shape.get("hidden") in ON)


def is_hidden(slide: Any) -> bool:
    return slide.get("show") in OFF
