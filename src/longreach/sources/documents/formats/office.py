"""Word, PowerPoint, OpenDocument and RTF files, parsed by anydoc and written as plain text."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal

from longreach.sources import limits
from longreach.sources.documents.formats import restyling
from longreach.sources.documents.formats.notation import close_superscripts, list_number, superscript, table_text
from longreach.sources.limits import FileError

if TYPE_CHECKING:
    from anydoc import Block, Inline, List, Table

OfficeFormat = Literal["docx", "pptx", "odt", "odp", "ods", "rtf"]

_NUMBER_STYLES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def office_text(content: bytes, name: str, kind: OfficeFormat) -> str:
    """Return the body and its notes with tracked changes accepted, and without hidden or struck-out text."""
    import anydoc

    limits.check_not_legacy_office(content, name, kind)
    with limits.parsing(name, f"a valid {kind.upper()} file"):
        try:
            document = anydoc.to_document(restyling.restyled(content, name, kind), kind)
        except anydoc.EncryptedError:
            raise FileError(name, "it is encrypted; save a copy with no password") from None
        except anydoc.ResourceLimitError:
            raise FileError(name, "it is too large or too deeply nested to parse; split it") from None
        writer = _Writer({note.id: number for number, note in enumerate(document.notes, 1)})
        notes = (f"^{number} {writer.blocks(note.blocks).strip()}" for number, note in enumerate(document.notes, 1))
        return "\n\n".join([writer.blocks(document.blocks), *notes])


def slide_texts(content: bytes, name: str) -> list[str]:
    """Return the text of each slide of a PPTX file, with its speaker's notes. A hidden slide has none."""
    texts = re.split(rf"(?:- )?{restyling.SLIDE_START}", office_text(content, name, "pptx"))[1:]
    return ["" if text.startswith(restyling.HIDDEN_SLIDE) else text for text in texts]


class _Writer:
    def __init__(self, note_numbers: dict[str, int]) -> None:
        self._note_numbers = note_numbers

    def blocks(self, blocks: Iterable["Block"], joint: str = "\n\n") -> str:
        return joint.join(text for block in blocks if (text := self._block(block)).strip())

    def _block(self, block: "Block") -> str:
        if block.list:
            return "\n".join(self._items(block.list))
        if block.table:
            return self._table(block.table)
        if block.blocks:
            return self.blocks(block.blocks)
        return block.text or close_superscripts("".join(self._inlines(block.content or ()))).strip()

    def _items(self, items: "List") -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            counted = f"{list_number(number, _NUMBER_STYLES.get(items.marker, '1'))}."
            label = "-" if items.marker == "bullet" else item.marker_label or counted
            if text := self.blocks(item.blocks, "\n"):
                yield f"{label} " + text.replace("\n", "\n  ")

    def _table(self, table: "Table") -> str:
        rows = [[self.blocks(slot.cell.blocks) if slot.cell else "" for slot in row] for row in table.grid]
        if all(len(row) < 2 for row in rows):  # A frame around text.
            return "\n\n".join(cell for row in rows for cell in row if cell)
        return table_text(rows)

    def _inlines(self, inlines: Iterable["Inline"]) -> Iterator[str]:
        raised = ""
        for inline in inlines:
            if inline.style and inline.style.strike:
                continue
            if inline.style and inline.style.italic:  # See `restyling`.
                raised += inline.text or ""
                continue
            yield superscript(raised)
            raised = ""
            if inline.kind == "link":
                yield from self._inlines(inline.content or ())
            elif inline.kind == "note_ref":
                yield superscript(str(self._note_numbers.get(inline.note_id or "", "")))
            elif inline.kind == "checkbox":
                yield "[x] " if inline.checked else "[ ] "
            else:
                yield "\n" if inline.kind == "line_break" else inline.text or ""
        yield superscript(raised)
