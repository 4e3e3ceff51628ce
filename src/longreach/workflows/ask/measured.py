"""What a run measured, as `ask --from` needs it. Working that out takes long, so it is kept until the run changes."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from longreach.core.version import code_version
from longreach.languages.language import ENGLISH, find_language
from longreach.scoring.words import canonical
from longreach.sources.documents.cache import Cache
from longreach.store.database import FILE, require_run
from longreach.tasks.documents.answer_keys import AnswerKey
from longreach.tasks.documents.asking import Asking
from longreach.tasks.documents.question_cues import form_by_wording

_WANTS_YES_OR_NO = re.compile(r"(?:is|are|was|were|do|does|did|has|have|can|may|must|will|should)\b(?!.* or )", re.I)
_USUAL_WORDS = 200


@dataclass(frozen=True)
class AsMeasured:
    """A way to ask. The defaults are those of `ask` without a run."""

    #: Study keys: the model, and the prompt.
    options: Mapping[str, Any] = field(default_factory=dict)
    strategy: str = "direct"
    limit: int | None = None
    #: The run's documents, and the columns by which a set that carries its text was read.
    docs: str | None = None
    columns: str | None = None
    prefill: bool | str = False
    language: str = ENGLISH
    #: How the run's questions were put: the fields of `Asking` of these names.
    long: bool = False
    forms: list[str] = field(default_factory=lambda: ["any"])
    declined: list[str] = field(default_factory=list)
    has_whole: bool = False
    words: int = 0
    #: By each question and header of the set, made `canonical`: its wording, and its `form`, `outline` and `words`.
    known: Mapping[str, list[Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def asking(self) -> Asking:
        return Asking(find_language(self.language), self.long, frozenset(self.forms), frozenset(self.declined))

    def put(self, question: str) -> tuple[str, AnswerKey]:
        """Return a question as the run worded it, and the kind of answer that the run wanted of it or of its like."""
        if not (known := self.known.get(canonical(question))):
            form = "yes-no" if _WANTS_YES_OR_NO.match(question) else form_by_wording(question, self.asking.language)
            known = [question, form if form in self.forms else "any", "", self.words or _USUAL_WORDS]
        text, form, outline, words = known
        return text, AnswerKey(form, (), form, outline, words)


def as_measured(folder: Path, model: str | None, strategy: str | None) -> AsMeasured:
    """Return what the run advises, or what it measured of this model or this strategy."""
    require_run(folder)
    states = (file.stat() for file in (folder / FILE, folder / f"{FILE}-wal") if file.exists())
    stamps = [(state.st_size, state.st_mtime_ns) for state in states if state.st_size]
    cache, key = Cache("runs"), repr((str(folder.resolve()), model, strategy))
    state = repr((stamps, code_version()))
    if (kept := cache.get(key)) and kept["state"] == state:
        return AsMeasured(**kept["measured"])
    from longreach.workflows.ask.reading_runs import read_measured

    measured = AsMeasured(**read_measured(folder, model, strategy))
    if not measured.options.get("keep_secrets"):
        cache.put(key, {"state": state, "measured": asdict(measured)})
    return measured
