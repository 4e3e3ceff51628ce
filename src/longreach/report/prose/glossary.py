"""Explains the terms that a piece of the report uses."""

import re
from collections.abc import Iterator, Sequence

from longreach.core.results import Condition
from longreach.prompts.layouts import parse_layout
from longreach.report.prose.phrases import listing
from longreach.tasks.base import tasks

#: Each term, a pattern that finds it, and its meaning.
_TERMS = (
    ("trial", r"trials?", "one question, asked once in one prompt"),
    ("problem", r"problems?", "a question with the text that answers it; it is asked at each length"),
    ("condition", r"conditions?", "one combination of model, task, length and the other choices"),
    ("score", r"scores?", "the share of right answers; a point is one hundredth of it"),
    ("reach", r"reach", "the longest prompt at which the model still meets the bar"),
    ("bar", r"bar|score to keep", "the score that counts as good enough"),
    (
        "baseline",
        r"baseline",
        "the prompt that holds only the text that the question needs: a passage, or its own document",
    ),
    ("evidence", r"evidence", "the pieces of text that answer a question"),
    ("filler", r"filler", "the other text, which makes a prompt long"),
    ("window", r"window", "the longest prompt that the model's maker or server allows"),
    ("layout", r"layouts?", "where in the filler the evidence stands"),
    ("scatter", r"scatter", "the evidence stands at random places"),
    ("depth", r"depths?", "how much of the filler comes before the evidence: 0% is the start, 100% the end"),
    ("hops", r"hops|needles(?==)", "the number of facts in a chain"),
    ("n", r"n(?= ?=)|(?<=\n)n(?=\n)", "the number of scored trials behind a figure"),
    ("95% interval", r"95% intervals?", "a range made so that it holds the true figure 95 times in 100"),
    ("likely", r"likely", "a range that holds the true figure about 9 times in 10"),
    ("clear", r"clear(?:ly)?", "too large to be luck, even allowing for the number of comparisons made"),
    ("chance", r"chance", "the score that guessing would get"),
    ("direct", r"direct(?:ly)?", "the whole text is sent in one prompt, with no remedy"),
    ("strategy", r"strateg(?:y|ies)", "a way of putting the text and the question to the model"),
    ("judge", r"judge", "the rules or the model that compare a reply with the right answer"),
    ("refusal", r"refusals?", "the model said that it could not answer"),
    ("near miss", r"near miss(?:es)?", "a wrong answer that is close to the right one"),
    ("wrong pair", r"wrong[ _]pair", "an answer that belongs to a similar fact in the text"),
    ("call_as_text", r"call_as_text", "the share of tool calls that the server returned as plain text"),
    ("f1", r"f1", "the overlap of words between the reply and the right answer"),
    ("exact_match", r"exact_match", "the share of answers that are exactly right"),
    ("absolute_deviation", r"absolute_deviation", "how far the answered number is from the right one, on average"),
    ("subject", r"(?<=\n)subject(?=\n)", "the model under test"),
)
#: What each strategy does, in words that can follow "Or".
_STRATEGIES = {
    "retrieve": "send only the passages that a search picks",
    "rerank": "send only the passages that a search and then a cross-encoder pick",
    "self-route": "send the passages that a search picks, and everything only where the model asks for more",
    "repeat-question": "put the question both before and after the text",
    "edges": "move the passages that best fit the question to the start and the end",
    "quote": "have it quote the passages that matter before it answers",
    "map-reduce": "have it read the text in parts, and then answer from its notes",
    "resample": "ask several times, and take the most typical answer",
    "medoid": "ask several times with the text shuffled, and take the most typical answer",
}


def strategy_words(name: str) -> str:
    """Say what a strategy does. Empty for one that is not known here."""
    return "" if "+" in name else _STRATEGIES.get(name.partition(":")[0], "")


def terms_in(text: str, conditions: Sequence[Condition]) -> list[tuple[str, str]]:
    """List the terms that the text uses, with their meanings: the run's own names first, then the general ones."""
    terms = [(name, re.escape(name), meaning) for name, meaning in dict(_names(conditions)).items()] + [*_TERMS]
    return [
        (name, meaning) for name, found, meaning in terms if re.search(rf"(?<![\w-])(?:{found})(?![\w-])", text, re.I)
    ]


def _names(conditions: Sequence[Condition]) -> Iterator[tuple[str, str]]:
    for task in dict.fromkeys(condition.task for condition in conditions):
        if task in tasks and (description := (tasks.get(task).__doc__ or "").strip().partition("\n")[0]):
            yield task, f"a task. {description.rstrip('.')}"
    for layout in dict.fromkeys(condition.layout for condition in conditions if condition.layout):
        if parse_layout(layout).kind == "pattern":
            yield layout, layout_words(layout)
    for strategy in dict.fromkeys(condition.strategy for condition in conditions):
        if words := strategy_words(strategy):
            yield strategy, words


def layout_words(pattern: str) -> str:
    """Spell out a pattern such as NABN."""
    named = {0: "the start", 0.5: "the middle", 1: "the end"}
    spots = [named.get(share, f"{share:.0%} of the filler") for share in sorted(set(parse_layout(pattern).shares))]
    if len(spots) == 1:
        return f"the evidence stands together, at {spots[0]}"
    return f"the evidence is split between {listing(spots)}"
