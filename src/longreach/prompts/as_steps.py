"""A conversation as a strategy sees it. Whatever a strategy makes of it is again a valid conversation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property

from longreach.core.calls import Request
from longreach.core.text import Text, render
from longreach.core.turns import Message, decode, encode, labelled, sendable, split_turns, steps_of
from longreach.prompts.as_passages import Inquiry
from longreach.prompts.in_conversation import Turns, as_step


class ConversationInquiry(Inquiry):
    """An inquiry with steps for passages. It implements `strategies.compaction.History`."""

    @cached_property
    def messages(self) -> Sequence[Message]:
        return tuple(decode(render(self._prompt.context)))

    @cached_property
    def passages(self) -> Sequence[str]:
        return tuple(render(labelled(step)) for step in self._split)

    def request(
        self, passages: Sequence[str] | None = None, *, question_first: bool = False, remark: str = ""
    ) -> Request:
        if passages is None and not (question_first or remark):
            return self._prompt.request
        wording = replace(self._prompt.wording, tail=self._prompt.wording.tail + remark)
        steps = [self._segments.get(p) or as_step(sendable(p)) for p in passages or () if p.strip()]
        opening = [as_step(sendable(f"I will ask this later: {self.question}"))] if question_first else []
        return wording.request(Turns(opening + (self._split if passages is None else steps)).closed())

    def instruct(self, template: str, passages: Sequence[str] | None = None, *, max_tokens: int) -> Request:
        wording = self._own_wording(template, max_tokens)
        return wording.request(labelled(self._prompt.context) if passages is None else ("\n\n".join(passages),))

    def tokens(self, messages: Sequence[Message]) -> int:
        return round(sum(self._tokens(message) for message in messages))

    def transcript(self, messages: Sequence[Message]) -> Text:
        return labelled(self._text(messages))

    def request_after(self, messages: Sequence[Message]) -> Request:
        """The task's own question, asked after these messages in place of the history."""
        return self._prompt.wording.request(Turns(map(self._text, steps_of(messages))).closed())

    @property
    def system(self) -> str:
        return self._prompt.wording.system

    @property
    def window(self) -> int | None:
        return self._limit and self._limit + self._prompt.wording.max_tokens

    def _text(self, messages: Sequence[Message]) -> Text:
        """Messages that are unchanged stay spans of their filler, which a run stores once."""
        return tuple(segment for message in messages for segment in self._turns.get(message) or (encode([message]),))

    @cached_property
    def _tokens(self) -> Callable[[Message], float]:
        meter = self._builder.meter
        return cache(lambda message: meter.count(encode([message])))

    @cached_property
    def _turns(self) -> dict[Message, Text]:
        return dict(zip(self.messages, split_turns(self._prompt.context), strict=True))

    @cached_property
    def _split(self) -> list[Text]:
        return [self._text(step) for step in steps_of(self.messages)]
