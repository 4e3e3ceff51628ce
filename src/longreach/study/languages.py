"""Choose the languages in which a study's task is asked."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.core.results import SHUFFLED
from longreach.languages.detection import detect_language
from longreach.languages.language import ENGLISH, find_language
from longreach.sources.documents import PART_SIZE, load_documents
from longreach.sources.materials import Materials
from longreach.sources.paths import absolute, is_absolute
from longreach.study.definition import Part
from longreach.tasks.base import Task, tasks
from longreach.tasks.documents.library import open_library
from longreach.tasks.multilingual import MultilingualTask

# A filler's language is found from so many of its files, none of them larger than this.
_FILES, _LARGEST = 12, 20_000_000


def language_setting(
    kind: type[Task], part: Part, settings: Mapping[str, Any], materials: Materials
) -> dict[str, list[str]]:
    """Return the setting for the named languages, or else for that of the documents. English alone needs none."""
    codes = list(dict.fromkeys(find_language(name).code for name in part.language))
    if codes == [ENGLISH] or "language" in settings:
        return {}
    if not _is_translated(kind):
        if codes:
            able = ", ".join(name for name, other in tasks.all().items() if _is_translated(other))
            raise InputError(f"{kind.name} is asked in English only; --language is for {able}.")
        return {}
    codes = codes or [_detected(part, settings, materials)]
    return {} if codes == [ENGLISH] else {"language": codes}


def _is_translated(kind: type[Task]) -> bool:
    return issubclass(kind, MultilingualTask) and kind.translated


def _detected(part: Part, settings: Mapping[str, Any], materials: Materials) -> str:
    if isinstance(docs := settings.get("docs"), str):
        size = settings.get("part_size")
        size = size if isinstance(size, int) else PART_SIZE
        asked = (value if isinstance(value := settings.get(key), str) else None for key in ("questions", "columns"))
        return materials.found_in(
            absolute(docs), "language", lambda: open_library(docs, materials, size, *asked).language()
        )
    paths = [absolute(name.removeprefix(SHUFFLED)) for name in part.filler]
    found = {
        materials.found_in(path, "language", partial(_of_files, Path(path))) if is_absolute(path) else ENGLISH
        for path in paths
    }
    return found.pop() if len(found) == 1 else ENGLISH


def _of_files(path: Path) -> str:
    inside = (file for file in path.rglob("*") if not any(p.startswith(".") for p in file.relative_to(path).parts))
    files = [file for file in (sorted(inside) or [path]) if file.is_file() and file.stat().st_size <= _LARGEST]
    texts = []
    for file in files[:: max(len(files) // _FILES, 1)]:
        try:
            texts += [document.text for document in load_documents(str(file)).documents]
        except InputError:
            continue  # Loading the filler reports what cannot be read.
    return detect_language(texts)
