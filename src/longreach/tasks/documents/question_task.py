"""A task on a question set and its documents: which of the questions it asks, and in what order."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import ClassVar, Literal

from pydantic import Field, field_validator

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.seeds import Draw, seeded
from longreach.sources.documents import PART_SIZE
from longreach.sources.questions.columns import Columns
from longreach.sources.questions.sets import SetAside
from longreach.tasks.documents.asking import Asking, has_long_answers
from longreach.tasks.documents.library import Library, open_library
from longreach.tasks.documents.survey import REJECTED, REPEATED, Item, Survey, describe, survey_of
from longreach.tasks.multilingual import MultilingualTask

_NO_EVIDENCE = "no quotation, page or answer shows where its evidence is; give one, or name its document"


class QuestionSetTask(MultilingualTask):
    paths = ("docs", "questions")
    free_text = ("columns",)
    file_options = ("columns",)
    #: How many problems each question gives.
    per_question: ClassVar[int] = 1
    #: Whether it asks only the questions that a passage answers in a few words.
    passages_only: ClassVar[bool] = False

    docs: str | None = None
    questions: str | None = None
    #: The set's own names for its fields, as in "document=doc_name,quote=evidence.text".
    columns: str | None = None
    #: Which questions are asked: those whose evidence is in one document, in several, or either.
    needs: Literal["one", "several", "any"] = "one"
    #: in-order: documents under their names, each in its own order. swim: unnamed parts in a random order.
    arrangement: Literal["in-order", "swim"] = "in-order"
    #: Characters beyond which a document is split into parts. A document of one part is evidence as a whole.
    part_size: int = Field(PART_SIZE, ge=200, le=10_000_000)
    #: What the baseline shows of a question's document: the passage that answers it where there is one, or always all.
    evidence: Literal["passage", "document"] = Field(default="passage", exclude_if=lambda value: value == "passage")

    @field_validator("columns")
    @classmethod
    def _columns_parse(cls, text: str | None) -> str | None:
        Columns.parse(text)
        return text

    @cached_property
    def library(self) -> Library:
        if not self.docs:
            raise InputError(f"{self.name} needs your documents; give --docs FOLDER, or --docs cosmopedia-stories.")
        return open_library(self.docs, self.study_materials, self.part_size, self.questions, self.columns)

    @cached_property
    def survey(self) -> Survey:
        library = self.library
        if not self.questions:
            raise InputError(f"{self.name} needs a question set; make one with `longreach questions`, for --questions.")
        whole, own_text = self.evidence == "document", self.docs == self.questions
        return survey_of(library, self.questions, self.study_materials, self.columns, whole=whole, own_text=own_text)

    def asks(self, item: Item) -> bool:
        return not self._why_not(item)

    def _why_not(self, item: Item) -> str:
        """Say why this task, with these settings, does not ask a question; nothing where it does."""
        if not item.evidence.found_by:
            return _NO_EVIDENCE
        if self.needs not in ("any", "several" if item.evidence.files > 1 else "one"):
            kind = "several documents, so doc-multi" if item.evidence.files > 1 else "one document, so doc-qa"
            return f"its evidence is in {kind} asks it"
        if self.passages_only and (item.evidence.is_whole or item.key.scoring not in ("any", "yes-no")):
            return f"{self.name} asks only what one passage answers in a few words; doc-qa asks it"
        if self.arrangement == "swim" and item.evidence.is_whole:
            return "it needs its whole document under its name, which arrangement=in-order gives"
        return ""

    @cached_property
    def asked(self) -> list[Item]:
        if asked := [item for item in self.survey.items if self.asks(item)]:
            return asked
        left_out = self._set_aside(searching=False)
        more = f" ({len(left_out) - 1:,} more are set aside too)" if left_out[1:] else ""
        raise InputError(f"{self.name} has no question to ask. {left_out[0].where}: {left_out[0].reason}{more}.")

    def inputs(self, *, searching: bool = False) -> Inputs:
        """Describe the documents and questions. With `searching`, questions without evidence are not yet set aside."""
        return Inputs.joined([self.library.inputs(), self.questions_asked(searching)])

    def questions_asked(self, searching: bool) -> Inputs:
        if not self.questions:
            return Inputs()
        asked = [item for item in self.survey.items if self.asks(item) and not (searching and item.evidence.is_open)]
        searched = len(self.survey.unlocated) if searching else 0
        return describe(self.library, asked, self._set_aside(searching), searched)

    def unasked(self) -> list[str]:
        """List the rows of the user's set that are not asked, but for those that the user rejected or repeated."""
        return [where for where, reason in self._set_aside(searching=False) if reason not in (REJECTED, REPEATED)]

    def size(self) -> int:
        return len(self.asked) * self.per_question

    def fingerprint(self) -> str:
        return self.library.fingerprint()

    def item_of(self, draw: Draw) -> Item:
        return self.asked[self._order(draw.seed)[draw.index // self.per_question % len(self.asked)]]

    @cached_property
    def asking(self) -> Asking:
        """How the set's questions are put."""
        if not self.questions or self.passages_only:
            long = self.questions and self.arrangement != "swim" and has_long_answers(self.survey.items)
            return Asking(self.phrasebook, long=bool(long))
        return Asking.of(self.survey.items, self.phrasebook, names=self.arrangement != "swim")

    def _set_aside(self, searching: bool) -> list[SetAside]:
        settled = (item for item in self.survey.items if not (searching and item.evidence.is_open))
        unasked = (SetAside(item.question.where, self._why_not(item)) for item in settled)
        return [*self.survey.set_aside, *(row for row in unasked if row.reason)]

    @cached_property
    def _order(self) -> Callable[[int], list[int]]:
        """The order of the questions for a seed: the set's own, or else shuffled so that a small sample covers many
        files.
        """
        places = [item.question.order for item in self.asked]
        if None not in places:
            order = sorted(range(len(places)), key=lambda number: places[number] or 0)
            return lambda seed: order
        return lru_cache(lambda seed: seeded(seed, "questions").sample(range(len(places)), len(places)))
