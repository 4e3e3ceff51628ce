"""Documents, questions and logs that are given as lists or DataFrames.

They are written once to the cache, under a name made from their content. From there on they are read like any other
files, and the same data finds the same run again.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.core.warnings import warn
from longreach.sources.corpora import cache_folder
from longreach.sources.documents.walking import list_folder
from longreach.sources.limits import FileError, read_bytes
from longreach.sources.secrets import key_files

_TEXTS = ("text", "page_content", "content", "contents", "body", "passage", "document")
_NAMES = ("name", "file_name", "filename", "source", "path", "file", "title", "doc_id", "id")


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def documents_path(documents: Any) -> str:
    """Store texts, paths, a dict of texts by name, a DataFrame, or LangChain's or LlamaIndex's documents."""
    files: dict[str, bytes] = {}
    for number, (name, content) in enumerate(_documents(documents), 1):
        name = name or f"document-{number}.txt"
        # A loader may give each page of a file as a document of its own, under the file's name.
        files[name] = files[name] + b"\n\n" + content if name in files and name.endswith(".txt") else content
    if not any(content.strip() for content in files.values()):
        raise InputError("docs holds no text; give at least one document that does.")
    return str(_stored({f"documents/{name}": content for name, content in files.items()}) / "documents")


def questions_path(questions: Any) -> str:
    """Store a DataFrame, or a list of dicts or of (question, answer) pairs."""
    rows = [
        dict(zip(("question", "answer", "document"), row, strict=False)) if isinstance(row, list | tuple) else row
        for row in _rows(questions, "questions")
    ]
    if not all(isinstance(row, Mapping) for row in rows):
        raise InputError('Each question needs its answer, as in questions=[{"question": "Who?", "answer": "Ada"}].')
    return _lines(rows, "questions.jsonl")


def logs_path(logs: Any) -> str:
    """Store one list of messages, a list of such lists, or a DataFrame with a column of them."""
    return _lines([{"messages": row} if isinstance(row, list) else row for row in _rows(logs, "logs")], "logs.jsonl")


def _rows(value: Any, key: str) -> list[Any]:
    if hasattr(value, "columns") and hasattr(value, "to_json"):  # pandas, which writes a missing value as null.
        rows = list(json.loads(value.to_json(orient="records", date_format="iso", default_handler=str)))
    elif hasattr(value, "to_dicts"):  # Polars.
        rows = list(value.to_dicts())
    elif isinstance(value, Mapping) and all(isinstance(column, list) for column in value.values()) and key != "logs":
        rows = [dict(zip(value, cells, strict=False)) for cells in zip(*value.values(), strict=False)]
    elif isinstance(value, Iterable) and not isinstance(value, bytes):
        rows = [value] if isinstance(value, Mapping) else list(value)
    else:
        raise InputError(f"{key} must be a path, a list or a DataFrame, not {type(value).__name__}.")
    if not rows:
        raise InputError(f"{key} is empty; give at least one.")
    return rows


def _documents(documents: Any) -> Iterator[tuple[str, bytes]]:
    """Yield each document's file name, or "" where it has none, and its content."""
    if isinstance(documents, Mapping) and all(isinstance(text, str) for text in documents.values()):
        documents = [{"name": name, "text": text} for name, text in documents.items()]
    for row in _rows(documents, "docs"):
        if isinstance(row, os.PathLike) or (isinstance(row, str) and os.path.isfile(row)):  # noqa: PTH113
            yield from _files(Path(row))
        elif isinstance(row, str):
            yield "", row.encode(errors="replace")
        else:
            yield _named_text(row)


def _named_text(row: Any) -> tuple[str, bytes]:
    own = row if isinstance(row, Mapping) else {key: getattr(row, key, None) for key in (*_TEXTS, "metadata")}
    fields: dict[str, Any] = {str(key).lower(): value for key, value in own.items()}
    key = next((key for key in _TEXTS if isinstance(fields.get(key), str)), None)
    if key is None and not (isinstance(row, Mapping) and fields.keys() & {*_TEXTS}):
        has = f"the columns {', '.join(fields)}" if isinstance(row, Mapping) else f"the type {type(row).__name__}"
        raise InputError(f"A document is a text, a Path, or a row with the column 'text'; this one has {has}.")
    text = fields.pop(key or "", "")
    fields = {**(fields["metadata"] if isinstance(fields.get("metadata"), Mapping) else {}), **fields}
    name = next((str(fields[key]) for key in (*_NAMES, "document") if fields.get(key) is not None), "")
    steps = [re.sub(r"[^\w .,()&+-]", "_", step).strip(" .")[:60] for step in re.split(r"[/\\]", name)]
    name = "/".join(filter(None, steps))
    # The text of `lease.pdf` must not be parsed as a PDF.
    return name and f"{name.removesuffix('.txt')}.txt", text.encode(errors="replace")


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    if not path.exists():
        raise InputError(f"There is no file or folder at {path}; check the path.")
    for file in list_folder(path) if path.is_dir() else [path]:
        try:
            if not isinstance(file, Path):
                raise FileError(*file)
            key_files.check_name(file.name)
            key_files.check_content(file.name, content := read_bytes(file))
        except FileError as error:
            warn(f"Left out {error.name}: {error.reason}.")
        else:
            yield "/".join(step for step in file.parts[bool(file.anchor) :] if step != ".."), content


def _lines(rows: list[Any], name: str) -> str:
    def plain(value: Any) -> Any:
        write = getattr(value, "model_dump", None) or getattr(value, "tolist", None)
        return write() if write else str(value)

    return str(_stored({name: "".join(f"{json.dumps(row, default=plain)}\n" for row in rows).encode()}) / name)


def _stored(files: Mapping[str, bytes]) -> Path:
    digests = [(name, hashlib.sha256(content).hexdigest()) for name, content in files.items()]
    folder = cache_folder("given") / hashlib.sha256(repr(digests).encode()).hexdigest()[:16]
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent))  # Only its owner can read it.
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        try:
            draft.rename(folder)
        except OSError:  # Another process has just stored the same data.
            shutil.rmtree(draft)
    return folder
