"""The bases of the tasks that `--language` applies to."""

from typing import Any, ClassVar

from pydantic import SerializerFunctionWrapHandler, field_validator, model_serializer

from longreach.fillers.parallel import PARALLEL, ParallelFiller
from longreach.languages.language import ENGLISH, Language, find_language
from longreach.tasks.base import OwnFiller, Task


class MultilingualTask(Task):
    """A task whose words come from a language's file."""

    #: False in a subclass that adds English words of its own.
    translated: ClassVar[bool] = True

    language: str = ENGLISH

    @field_validator("language")
    @classmethod
    def _as_code(cls, text: str) -> str:
        return find_language(text).code

    @model_serializer(mode="wrap")
    def _without_unset_language(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A condition names its language only where one was chosen, so an English run's labels do not."""
        settings: dict[str, Any] = serialize(self)
        return {key: value for key, value in settings.items() if key != "language" or key in self.model_fields_set}

    @property
    def phrasebook(self) -> Language:
        return find_language(self.language)


class ParallelTask(MultilingualTask):
    """A generated task, whose problems and default filler have the same content in every language."""

    own_fillers = {PARALLEL: "Plain generated prose, the same in every --language."}

    def default_fillers(self) -> tuple[str, ...]:
        return super().default_fillers() if self.language == ENGLISH else (PARALLEL,)

    def own_filler(self, name: str) -> OwnFiller | None:
        if name != PARALLEL:
            return None
        return lambda problem, start: self.adapt(ParallelFiller(self.phrasebook)).spans(start)
