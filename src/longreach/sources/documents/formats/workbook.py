"""An Excel workbook as one document, or as one document a row. Only what its sheets show is read."""

import io
from collections.abc import Iterator

from longreach.sources import limits
from longreach.sources.documents.formats.notation import table_text
from longreach.sources.limits import FileError
from longreach.sources.tables.excel import Sheet, check_sheet_sizes, excel_sheets
from longreach.sources.tables.rows import Names, Row, Wanted, grid_rows

_QUESTION_SET = {"question": ("questions", "query"), "answer": ("answers", "gold", "ground_truth", "reference")}


class Workbook:
    def __init__(self, content: bytes, name: str) -> None:
        self._name = name
        with limits.parsing_office(content, name, "XLSX"):
            check_sheet_sizes(io.BytesIO(content), name)
            self._sheets = [sheet for sheet in excel_sheets(io.BytesIO(content), name) if sheet.visible]

    def text(self) -> str:
        """Return each sheet as a table under its name."""
        texts, size = [], 0
        with limits.parsing(self._name, "an Excel workbook"):
            for sheet in self._sheets:
                self._check_is_no_question_set(sheet)
                rows = []
                for _, cells in sheet.shown_rows(errors=True):
                    if (size := size + sum(map(len, cells)) + len(cells)) > limits.MAX_FILE:
                        raise limits.too_large(self._name, limits.MAX_FILE)
                    if any(cells):
                        rows.append(cells)
                if rows:
                    texts.append(f"## {sheet.title}\n\n{table_text(rows)}")
        return "\n\n".join(texts)

    def rows(self, columns: Names) -> Iterator[Row]:
        """Yield the rows of the first sheet that has these columns."""
        with limits.parsing(self._name, "an Excel workbook"):
            yield from grid_rows((sheet.shown_rows() for sheet in self._sheets), Wanted(self._name, columns, {}), "row")

    def lost(self) -> str | None:
        """Say so if rows were passed over, since a filter that was left on can hide most of a sheet."""
        hiding = [repr(sheet.title) for sheet in self._sheets if sheet.hides_values]
        return f"the hidden rows and columns of {', '.join(hiding[:5])} are not read" if hiding else None

    def _check_is_no_question_set(self, sheet: Sheet) -> None:
        if Wanted(self._name, _QUESTION_SET, {}).header_in(sheet.rows):
            cause = "it looks like a question set, whose answers must stay out of the prompts"
            raise FileError(self._name, f"{cause}; if it is a document, rename its 'question' column")
