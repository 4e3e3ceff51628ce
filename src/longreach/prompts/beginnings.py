"""The beginning of a prompt's text, as a prompt of a shorter length."""

from bisect import bisect_right
from dataclasses import replace

from longreach.core.text import Segment, Source, Span
from longreach.prompts.build import Builder, Prompt, fill_to, slack_of
from longreach.prompts.running_text import RunningText
from longreach.tokens.cuts import sentence_cuts


def cut_short(builder: Builder, whole: Prompt, length: int, break_mark: str) -> Prompt:
    """Cut the context between sentences, or words. A piece of evidence that is cut is then only filler."""
    offsets, slack = builder.meter.offsets(whole.context), slack_of(length)

    def filled(amount: float) -> Prompt:
        count = min(bisect_right(offsets, amount), len(offsets)) - 1
        context: list[Segment] = list(whole.context[:count])
        if count < len(whole.context) and count not in whole.headings:
            cut = whole.context[count]
            span = cut if isinstance(cut, Span) else Source(cut, sentence_cuts(cut)).whole()
            taken = RunningText(iter([span]), builder.meter).take(amount - offsets[count], slack / 4).spans
            context += [part.without_trailing_space() for part in taken]
        pieces = [piece for piece in whole.pieces if piece < count]
        prompt = builder.measured(whole.wording, [*context, *filter(None, [break_mark])], pieces, whole.kind)
        return replace(prompt, headings=tuple(heading for heading in whole.headings if heading < count))

    return fill_to(length, slack / 2, filled(0), filled)
