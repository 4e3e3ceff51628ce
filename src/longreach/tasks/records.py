"""What the tasks on generated records share: a filler of records like the evidence, and a number for an answer."""

import random
import re

from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import stable_hash
from longreach.fillers.vocabulary import split_words
from longreach.scoring.first_answer import readable
from longreach.scoring.languages import ANSWER_WORDS
from longreach.scoring.numbers import read_number
from longreach.scoring.plain_text import complete_part, first_item, sentences
from longreach.scoring.refusal import declines
from longreach.scoring.unreadable_answers import may_hold_number
from longreach.tasks.self_scoring import SelfScoringTask, all_or_nothing

RECORD_FILLERS = {"records": "Records like the evidence."}
CLOSING = 'End your reply with "Answer:" and the number.'

TOWNS = split_words("""
    Ashwick Belmouth Carnby Dunmere Elsford Farrowby Glenholt Harlwick Ivelby Jesmere Kelstow Lowmarsh
    Marlby Norcote Ottermere Penwold Quenby Rookham Selmouth Tarnstow Ulverby Varnham Westcote Yarwold
""")

_LETTERS = "ABCDEFGHJKLMNPRSTUVWXYZ"
_REFERENCES = len(_LETTERS) * 9_000
_FOR_EVIDENCE = 10_000
_LABEL = re.compile(rf"\banswer(?: is\b| would be\b|\"? ?:)|(?:{ANSWER_WORDS}) ?[:：は是]", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w-])-?\d")
_BULLET = re.compile(r"^ ?(?:[-*•|]|\d{1,3}[.)]) .*$", re.MULTILINE)


class RecordTask(SelfScoringTask):
    """The base of tasks whose answer is one number. A problem's `data["others"]` are its decoys' answers."""

    def read(self, reply: str, finished: bool) -> str | None:
        """Return the number after the last "Answer:" label, or else the one in the last sentence that has a number."""
        whole = readable(self.without_echo(reply), finished)
        text = first_item(whole)
        finished = finished or text != whole
        for answer in reversed(_LABEL.split(text)[1:][-8:]):
            if _NUMBER.search(answer):
                answer = answer if finished else complete_part(answer)
                return read_number(_result(answer.lstrip(": \n")))
        if not finished:
            return None
        for sentence in reversed(sentences(_BULLET.sub("", text)) or sentences(text)[:1]):
            if _NUMBER.search(sentence):
                return read_number(_result(sentence))
            if declines(sentence):
                break
        return None

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        answer = answer and re.sub(r"\.0+$", "", answer)
        failure = "wrong_pair" if answer in problem.data.get("others", ()) else "other"
        return all_or_nothing(answer == problem.gold, reply, failure)

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        return may_hold_number(self.without_echo(reply), problem.golds[0], answer)


def _result(text: str) -> str:
    """Drop a written-out sum up to its equals sign, leaving the result."""
    return re.sub(r"\A[^\n]*\d ?[-+] ?\d[^\n]*=", "", text[:2_000])


def record_frame(lead: str, max_tokens: int) -> Frame:
    return Frame(f"{lead}\n\n{{context}}\n\nQuestion: {{question}}\n{CLOSING}", max_tokens=max_tokens)


def filler_reference(number: int) -> str:
    """Return a reference such as K-4821 that no evidence uses and that cannot be read as a numeric answer."""
    return _reference(_FOR_EVIDENCE + number % (_REFERENCES - _FOR_EVIDENCE))


def evidence_references(rng: random.Random, count: int) -> list[str]:
    return [_reference(number) for number in rng.sample(range(_FOR_EVIDENCE), count)]


def _reference(number: int) -> str:
    # A permutation, so that references are distinct and look unordered.
    letter, digits = divmod(number * 128_047 % _REFERENCES, 9_000)
    return f"{_LETTERS[letter]}-{1_000 + digits}"


#: Four-digit values, split between evidence and filler so that the filler never holds an answer.
EVIDENCE_VALUES, FILLER_VALUES = (
    [value for value in range(1_000, 10_000) if stable_hash(value) % 2 == side] for side in (0, 1)
)
