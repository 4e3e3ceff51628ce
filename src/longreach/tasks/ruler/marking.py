"""RULER's own recall, and a strict score that listing every candidate does not earn."""

import re
from abc import abstractmethod
from collections.abc import Callable

from longreach.core.problem import Problem, Score
from longreach.fillers.vocabulary import split_words
from longreach.scoring.plain_text import first_item, plain
from longreach.scoring.refusal import is_refusal
from longreach.scoring.thinking import deliberates, split_thinking
from longreach.scoring.words import contains
from longreach.tasks.self_scoring import SelfScoringTask

_LABEL = re.compile(r"\banswer(?: is\b| ?:)", re.IGNORECASE)
_OPENS_WITH_ANSWER = re.compile(r"\s*(?:answer ?:|the special magic)", re.IGNORECASE)
_NEW_TOPIC = re.compile(r"(?<![:\s])\n\n(?=[A-Z][a-z]+ [a-z]+ )")
_BREAK = re.compile(r"[\n,;:.!?|()\[\]{}\"“”]|\b(?:are|is|were)\b")
#: Words that stand beside the entries of a list, as in "otter with 30 mentions, followed by kiln".
ASIDES = split_words("""
    and with followed by then x time times occurrences mentions appears appeared appearing occurs count first second
    third finally answer word words
""")


class Listing(SelfScoringTask):
    """A task whose answer is a set of items. The strict score wants all of them and no other."""

    @property
    @abstractmethod
    def wanted(self) -> int:
        """The number of items in a right answer."""

    @abstractmethod
    def items(self, text: str, finished: bool) -> list[str]:
        """Return the items that the text lists. Unless `finished`, a last item that may be cut short is dropped."""

    def read(self, reply: str, finished: bool) -> str | None:
        whole = plain(self.without_echo(reply))
        if not finished and deliberates(whole):
            return None
        text = first_item(whole)
        finished = finished or text != whole
        found = self.items(_LABEL.split(text)[-1], finished) or self.items(text, finished)
        distinct = sorted(set(found))
        looping = len(found) >= max(self.wanted, 3 * len(distinct))
        whole_answer = finished or looping or len(distinct) >= self.wanted or self._moved_on(text)
        return (", ".join(distinct) or None) if whole_answer else None

    def _moved_on(self, text: str) -> bool:
        """Return whether a reply gave its answer and then changed the subject, so that a cut-off lost no items."""
        answer, *talk = _NEW_TOPIC.split(text, maxsplit=1)
        return bool(talk and _OPENS_WITH_ANSWER.match(text) and self.items(answer, True))

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        given = set(answer.split(", ")) if answer else set()
        found = found_in(reply, problem)
        failure = "wrong_pair" if given & set(problem.data.get("others", ())) else "other"
        return marks(given == set(problem.golds), sum(found) / len(found), reply, failure)

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        """Return whether the reply holds every gold item, though `read` found only some of them and no wrong one."""
        text = first_item(plain(self.without_echo(reply)))
        given = set(answer.split(", ")) if answer else set()
        return (
            given < set(problem.golds) and all(contains(text, gold) for gold in problem.golds) and not is_refusal(text)
        )


def found_in(reply: str, problem: Problem) -> list[bool]:
    """Apply RULER's test to each gold string: anywhere in the reply, in any case, outside thinking and the prefill."""
    text = split_thinking(reply)[0].removeprefix(problem.opening).lower()
    return [gold.lower() in text for gold in problem.golds]


def marks(right: bool, recall: float, reply: str, failure: str = "other", **metrics: float) -> Score:
    """Build a score with RULER's recall and the strict result as metrics."""
    refused = not right and is_refusal(reply)
    metrics |= {"strict": float(right), "recall": recall, "refusal": float(refused)}
    return Score(float(right), metrics, None if right else "refusal" if refused else failure)


def listed_words(text: str, is_candidate: Callable[[str], object]) -> list[str]:
    """Return the words that stand as entries of a list, and not those of the sentences around it."""
    found = []
    for phrase in _BREAK.split(text.lower()):
        words = [word for word in re.findall(r"[a-z]+", phrase) if word not in ASIDES]
        if all(map(is_candidate, words)):
            found += words
    return found
