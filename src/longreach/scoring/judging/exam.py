"""The labelled pairs that a model must grade well before its verdicts count.

They are model-labelled, and of the kinds that the rules leave to a model. About half are right, so a judge that always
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
    # A weak judge passes whatever is fluent and on the subject, and those are the mistakes that long prompts cause.
    ExamPair("What is the valley known as?", "the Green Mile", "The valley is known as the Upper Basin.", False),
    ExamPair("What kind of homes does the town have?", "terraced", "The town has large, costly homes.", False),
    ExamPair("What powers the pump?", "a wind turbine", "The pump is powered by a diesel engine.", False),
    ExamPair("Why was the launch put off?", "a fuel leak", "The launch was put off because of bad weather.", False),
    ExamPair("What must visitors show?", "a passport", "Visitors must show what the rules ask for.", False),
    ExamPair("What did the treaty end?", "the border war", "The treaty was signed by both countries.", False),
    ExamPair("What do the larvae eat?", "oak leaves", "The larvae eat small insects and pollen.", False),
    ExamPair("What happens to the ice in May?", "it melts", "In May the ice thaws.", True),
    ExamPair("How did the crew get home?", "by rail", "The crew took the train home.", True),
    ExamPair("What is the roof made of?", "sheets of copper", "The roof is made of copper.", True),
    ExamPair("What happened to the rent?", "it went down", "The rent was lowered.", True),
    ExamPair("Who may use the pool?", "only people staying at the hotel", "Hotel guests only.", True),
)
#: A judge that is right three times in four passes about one time in nine, and one that is right 19 times in 20 fails
#: about one time in thirty.
PASS_MARK = 21
