"""Tags that tell apart the facts of problems which share a context and would otherwise use the same labels."""

from pydantic import Field

from longreach.core.seeds import Draw
from longreach.fillers.vocabulary import NOUNS
from longreach.tasks.base import SharedForm
from longreach.tasks.multilingual import ParallelTask


class TaggedTask(ParallelTask):
    #: Whether each fact names the file that it belongs to. `--share-context` sets this.
    tagged: bool = Field(default=False, exclude_if=lambda tagged: not tagged)

    def shared_form(self) -> SharedForm | None:
        return SharedForm(self.model_copy(update={"tagged": True}))

    def tag_fact(self, draw: Draw, fact: str) -> str:
        return self.phrasebook.tags["fact"].format(tag=_tag(draw), fact=fact) if self.tagged else fact

    def tag_question(self, draw: Draw, question: str) -> str:
        return self.phrasebook.tags["question"].format(tag=_tag(draw), question=question) if self.tagged else question


def _tag(draw: Draw) -> str:
    """Problems share a context with their neighbours in number, and those all get different tags."""
    return NOUNS[draw.index % len(NOUNS)]
