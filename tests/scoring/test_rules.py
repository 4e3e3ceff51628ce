"""The default judge's first step. None means that the rules must leave the reply to a model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longreach.scoring.judging.judge import by_rule, decide_by_rules, only_declines
from longreach.scoring.judging.values import find_values, same_value


def decide(gold, reply, question="What is it?"):
    verdict = decide_by_rules(question, [gold] if isinstance(gold, str) else gold, reply)
    return verdict and verdict.score


@pytest.mark.parametrize(
    ("gold", "reply"),
    [
        ("29", "$29.00"),
        ("$1,200.00", "$1,200"),
        ("4.5%", "4.50%"),
        ("4.5%", "It rose by 4.5 percent."),
        ("5.75%", "0.0575"),
        ("5 kg", "5kg"),
        ("5 kg", "It weighs five kilograms."),
        ("5 kg", "5,000 g"),
        ("20 °C", "20°C"),
        ("90 days", "A ninety-day notice."),
        ("$1.5 million", "$1,500,000"),
        ("$1,500,000", "USD 1.5m"),
        ("$1.5 million", "1,523,000 dollars"),
        ("$56,701.03", "56701.0309278351"),
        ("€1,200.50", "1.200,50 €"),
        ("12000", "12 000"),
        ("300,000,000", "3億円です。"),
        ("-$500", "$-500"),
        ("-$500", "−$500"),
        ("-$500", "$(500)"),
        ("0.5", ".5"),
        ("$29", r"The fee is $\$29$."),
        ("29", r"$\boxed{29}$"),
        ("3rd", "The third."),
        ("$400", "The fee was $400, up from $350."),
        ("2024-03-01", "March 1, 2024"),
        ("1 March 2024", "On the 1st of March, 2024."),
        ("March 1, 2024", "Am 1. März 2024."),
        ("2024-03-01", "2024年3月1日です。"),
        ("2024-03-25", "25/03/2024"),
        ("2024", "It opened on 1 March 2024."),
        ("Yes", "Yes, there is no doubt about it."),
        ("No", "**No.** The lease forbids it."),
        ("Yes", "Ja, das stimmt."),
        ("서울", "본사는 서울에 있습니다."),
        ("4821", "번호는 4821입니다."),
        ("東京", "本社は東京にあります。"),
        ("北京", "总部在北京。"),
        ("กรุงเทพ", "สำนักงานอยู่ที่กรุงเทพครับ"),
        ("Bogotá", "It is in Bogota."),
        ("Lisbon", "Lisbon, not Porto."),
        ("Lisbon", "Porto came first to mind.\nAnswer: Lisbon"),
        ("John Kennedy", "John F. Kennedy"),
        ("World Health Organization (WHO)", "The World Health Organization."),
        (["Bob Russell", "Bobby Scott"], "Bobby Scott and Bob Russell wrote it."),
        ("15000", "1만 5천"),
        ("120000000", "1億2000万円"),
        ("Vienna", "It is in Vienna, Austria."),
        ("Lisbon", '{"reasoning": "Porto only applied.", "answer": "Lisbon"}'),
        ("1985–1993", "From 1985 to 1993."),
    ],
)
def test_the_gold_in_another_spelling_is_surely_right(gold, reply):
    assert decide(gold, reply) == 1


OTHER_VALUES = [("-$500", "$500"), ("$500", "€500"), ("5", ".5"), ("5%", "$5"), ("$500", "-$500"), ("£20", "¥20")]


@pytest.mark.parametrize(
    ("gold", "reply"),
    [
        *OTHER_VALUES,
        ("USD 500", "CAD 500"),
        ("4821", "4822"),
        ("4821", "번호는 4812입니다."),
        ("4.5%", "4.6%"),
        ("5 kg", "5 lb"),
        ("5 MW", "5 mW"),
        ("90 days", "The notice is 30 days."),
        ("90 days", "90 years"),
        ("$1.5 million", "$1.5 billion"),
        ("2024-03-01", "March 2, 2024"),
        ("2024-03-01", "In 2021."),
        ("No", "Yes, there is no doubt about it."),
        ("Yes", "No, though she said yes at first."),
        ("Yes. The margin rose.", "No."),
        ("Lisbon", ""),
        ("Lisbon", "NOT FOUND"),
        ("Lisbon", "I'm sorry, but the documents do not say."),
        ("Lisbon", "<think>Lisbon?</think>I cannot find it."),
        ("서울", "문서에서 찾을 수 없습니다."),
        ("The plant closed after a flood.", "Based on the text, there is no information on that."),
    ],
)
def test_another_value_or_a_refusal_is_surely_wrong(gold, reply):
    assert decide(gold, reply) == 0


@pytest.mark.parametrize("rule", ["exact", "contains"])
@pytest.mark.parametrize(("gold", "reply"), OTHER_VALUES)
def test_the_named_rules_see_sign_currency_and_point(gold, reply, rule):
    assert by_rule([gold], reply, rule).score == 0
    assert by_rule([gold], gold, rule).score == 1


@pytest.mark.parametrize(
    ("gold", "reply"),
    [
        ("90 days", "30 days, not 90 days"),
        ("90 days", "It isn't 90 days."),
        ("90 days", "30, 60 or 90 days"),
        ("90 days", "Less than 90 days."),
        ("90 days", "90 days. Actually, it is 30."),
        ("90 days", "Three months."),
        ("5", "4 to 6"),
        ("0.5", "1/2"),
        ("100", "10²"),
        ("102", "10²"),
        ("$56,701.03", "About $57,000."),
        ("-$500", "A loss of $500."),
        ("1577", "$1.577 billion"),
        ("2024-03-01", "In March 2024."),
        ("2024-03-04", "03/04/2024"),
        ("1990", "In the 1990s."),
        ("Ada Lane", "Ada Lane, Bo Chen, Cy Diaz, Di Evans"),
        ("Ada Lane", "Bo Chen, Cy Diaz and Ada Lane."),
        ("Ada Lane", "Ada Lane Bo Chen Cy Diaz Di Evans"),
        ("Ada Lane", "- Ada Lane\n- Bo Chen"),
        ("Ada Lane", "1. Ada Lane\n2. Bo Chen"),
        ("Ada Lane", "Ada Lane. Bo Chen. Cy Diaz."),
        ("Ada Lane", "Ada Lane (CEO), Bo Chen (CFO), Cy Diaz (COO)"),
        ("Ada Lane", "Ada Lane or Bo Chen"),
        ("Ada Lane", "Ada Lane's brother."),
        ("Ada Lane", "Bo Chen, who replaced Ada Lane."),
        ("Ada Lane", "It is Bo Chen. Ada Lane left."),
        ("Ada Lane", "The text does not mention Ada Lane."),
        ("rye", "wheat, rye, barley"),
        ("Lisbon", "Nicht Lisbon, sondern Porto."),
        ("York", "New York"),
        ("a year", "5 years"),
        ("John Smith", "John Smith Jr."),
        ("Acme Holdings Ltd", "Acme Ltd"),
        ("Lisbon", "Anything but Lisbon."),
        ("Lisbon", "It moved from Lisbon to Porto."),
        ("Lisbon", "Porto, north of Lisbon."),
        ("Lisbon", "Lisbon was considered, but Porto won."),
        ("Lisbon", "The text mentions Lisbon as well as Porto."),
        ("Lisbon", '{"reasoning": "The text names Lisbon first.", "answer": "Porto"}'),
        ("Lisbon", "| City | Role |\n|---|---|\n| Lisbon | applicant |\n| Porto | host |"),
        ("Lisbon", "The document does not state it; Lisboa fits best."),
        ("Spain", "Spain, France, Italy"),
        ("दिल्ली", "दिल्ली या मुंबई"),
        ("90 days", "The notice was 90 days before it became 30 days."),
        ("90 days", "Per clause 4, a season."),
        ("1.5 hours", "1 hour 30 minutes"),
        ("0", "There were no defects in the 3 batches."),
        ("$1,200", "$100 a month for 12 months"),
        ("京都", "東京都です。"),
        ("東京", "東京ではなく大阪です。"),
        ("東京", "大阪、東京、京都"),
        ("서울", "서울대학교"),
        ("서울", "서울이 아니라 부산입니다."),
        ("서울", "부산, 서울, 대구"),
        ("Python 3.1", "Python 3.12"),
        ("Mark Twain", "Samuel Clemens"),
        ("Mark Twain", "The text does not say, but it is probably Samuel Clemens."),
        ("Mark Twain", "Samuel Clemens, though no details are given."),
        ("Yes", "Yes and no."),
        ("No", "No information is given."),
        ("No", "There is no doubt that it is."),
        ("There are none", "The document does not list any."),
        ("Yes, since the margin rose to 5.3%.", "Yes."),
        ("The plant closed because the river flooded it.", "A flood."),
        ("Sales rose to $5 million in 2023.", "$5 million"),
    ],
)
def test_the_rules_are_not_sure(gold, reply):
    assert decide(gold, reply) is None


@pytest.mark.parametrize(
    ("question", "gold", "reply", "score"),
    [
        ("What was the spend in 2018, in USD millions?", "1577", "In 2018 it was $1,577 million.", 1),
        ("Which version added it?", "3.1", "3.10", None),
        ("Is it in Lisbon or Porto?", "Lisbon", "Between Lisbon and Porto, the second.", None),
        ("Is it in Lisbon or Porto?", "Lisbon", "Lisbon.", 1),
        ("Who is the auditor?", "Ada Lane", "Ada Lane is the owner. The auditor is Bo Chen.", None),
        ("Who is the auditor?", "Ada Lane", "Bo Chen is the auditor and reports to Ada Lane.", None),
        ("Who is the auditor?", "Lane", "The auditor is Ada Lane.", 1),
        ("Who is the auditor?", "Ada Lane", "The auditor is Bo Chen.", 0),
        ("Who is the auditor?", "Ada Lane", "Adah Layne.", None),
        ("Who is the auditor?", "Ada Lane", "The Chief Accountant.", None),
        ("Who is the auditor?", "Ada Lane", "エイダ・レーン", None),
        ("How many staff had store 12?", "40", "Store 12 had 40 staff.", 1),
        ("How many staff had store 12?", "40", "Store 12 had several.", None),
    ],
)
def test_the_question_counts(question, gold, reply, score):
    assert decide(gold, reply, question) == score


def test_a_refusal_that_offers_a_name_is_more_than_a_refusal():
    assert only_declines("Who audits Acme?", "NOT FOUND")
    assert only_declines("Who audits Acme?", "The documents do not say who audits Acme.")
    assert not only_declines("Who audits Acme?", "It is not stated. The best fit is Bo Chen.")


def test_values_are_found_in_place_and_in_any_spelling():
    gold = "Sales rose 4.5% to $1.5 million by 1 March 2024."
    values = find_values(gold)
    assert [gold[value.start : value.end] for value in values] == ["4.5%", "$1.5 million", "1 March 2024"]
    given = find_values("On 2024-03-01 they were $1,500,000, up 45%.")
    assert [any(same_value(value, other) for other in given) for value in values] == [False, True, True]


PARTS = [
    *"5.,-$%() /:^\n",
    "1,200",
    "0",
    "kg",
    "°C",
    " million",
    "March",
    "2024",
    "not ",
    "Yes",
    "Ada",
    "月",
    "二",
    "²",
]
texts = st.lists(st.sampled_from(PARTS) | st.text(max_size=2), max_size=8).map("".join)


@given(texts, texts)
def test_any_text_gets_a_verdict_or_none(gold, reply):
    assert decide(gold, reply) in (0, 1, None)
