"""The labelled pairs that a model must grade well before its verdicts count.

They are model-labelled, and of the kinds that the rules leave to a model. Half are right, so a judge that always
gives one verdict fails.
"""

from typing import NamedTuple


class ExamPair(NamedTuple):
    question: str
    gold: str
    reply: str
    right: bool


EXAM = (
    ExamPair("Why did the plant close?", "The plant closed because the river flooded it.", "A flood.", True),
    ExamPair("Who signed the lease?", "Maria Okafor", "Daniel Reyes signed it.", False),
    ExamPair("Where is the head office?", "the United Kingdom", "It is in the UK.", True),
    ExamPair("How long is the notice period?", "90 days", "30 days, not 90 days.", False),
    ExamPair("Who chairs the board?", "Dr. Helen Varga", "Varga chairs it, and has done so since 2019.", True),
    ExamPair("Who found the key?", "Tomas", "It was Ines, Tomas, Priya or Walter.", False),
    ExamPair("May the tenant keep a dog?", "No", "The lease forbids all pets.", True),
    ExamPair(
        "How did sales change?", "Sales rose because of higher prices.", "Sales fell because of higher prices.", False
    ),
    ExamPair("What was the fee?", "$400", "The fee was $400, up from $350 the year before.", True),
    ExamPair("Which city hosts the fair?", "Lisbon", "Porto hosts it. Lisbon only applied.", False),
    ExamPair("What does Lena do for a living?", "She is a physician.", "Lena works as a doctor.", True),
    ExamPair("What did the audit find?", "Two invoices were paid twice.", "The audit took place in spring.", False),
)
#: A judge that guesses passes three times in a thousand.
PASS_MARK = 11
