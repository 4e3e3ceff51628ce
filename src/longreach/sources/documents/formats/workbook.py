"""An Excel workbook as one document."""

import io
from itertools import islice

from longreach.sources import limits
from longreach.sources.documents.formats.notation import table_text
from longreach.sources.limits import FileError
from longreach.sources.tables.excel import excel_sheets
from longreach.sources.tables.rows import HEADER_WITHIN, Wanted

_QUESTION_SET = {"question": ("questions", "query"), "answer": ("answers", "gold", "ground_truth", "reference")}


def workbook_text(content: bytes, name: str) -> str:
    """Return each visible sheet as a table under its name."""
    limits.check_not_legacy_office(content, name, "xlsx")
    question_set, texts, size = Wanted(name, _QUESTION_SET, {}), [], 0
    with limits.parsing(name, "an Excel workbook"):
        for sheet in excel_sheets(io.BytesIO(content), name, errors=True):
            rows = []
            for _, cells in sheet.rows if sheet.visible else ():
                if (size := size + sum(map(len, cells)) + len(cells)) > limits.MAX_FILE:
                    raise limits.too_large(name, limits.MAX_FILE)
                rows += [cells] * any(cells)
            if any(question_set.found_in(row) == len(_QUESTION_SET) for row in islice(rows, HEADER_WITHIN)):
                cause = "it looks like a question set, whose answers must stay out of the prompts"
                raise FileError(name, f"{cause}; if it is a document, rename its 'question' column")
            if rows:
                texts.append(f"## {sheet.title}\n\n{table_text(rows)}")
    return "\n\n".join(texts)
