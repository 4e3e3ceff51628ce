import json

import pytest

from longreach.scoring.outputs.absence import judge_absence
from longreach.scoring.outputs.json_fields import score_json
from longreach.scoring.outputs.key_points import key_points, score_summary
from longreach.scoring.outputs.lists import score_list
from longreach.scoring.outputs.yes_no import score_yes_no


def by_rules(steps):
    with pytest.raises(StopIteration) as done:
        next(steps)
    return done.value.value


PARTIES = ['Acme Holdings, Inc. ("Buyer")', 'Brill and Sons Ltd ("Seller", "Brill")', "Mount Kowledge Partners LLC"]


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("Acme Holdings, Inc.\nBrill and Sons Ltd\nMount Kowledge Partners LLC", 1),
        (
            "Parties:\n1. **ACME HOLDINGS INC** (Buyer)\n2. Brill & Sons\n3. Mount Knowledge Partners\nThat is all.",
            1,
        ),
        ("The parties are Acme Holdings, Inc., a Texas firm, Brill and Sons Ltd, and Mount Kowledge Partners.", 1),
        ('```json\n{"parties": ["Acme Holdings", "Brill and Sons", "Mount Kowledge Partners"]}\n```', 1),
        ("Acme Holdings; Brill and Sons; Mount Kowledge Partners; Buyer; Acme Holdings Inc.", 1),
        ("Acme Holdings, Inc.", 1 / 3),
        ("- Acme Holdings\n- Acme Holdings\n- Acme Holdings", 1 / 3),
        ("- Acme Holdings\n- Orla Ltd", 1 / 4),
        ("Acme Holdings, Brill and Sons, Mount Kowledge Partners, Orla Ltd, Tern plc and Vale GmbH", 3 / 6),
        ("Acme Holdings, Orla Ltd, Brill and Sons, Tern plc\nMount Kowledge Partners", 3 / 5),
        ("Buyer\nSeller", 0),
        ("The document does not mention Acme Holdings.", 0),
        ("[]", 0),
        ("", 0),
    ],
)
def test_a_list_is_scored_by_its_right_missing_and_extra_items(reply, score):
    assert by_rules(score_list("List all parties.", PARTIES, reply, "contains")).value == pytest.approx(score)


@pytest.mark.parametrize(
    ("golds", "reply", "score"),
    [
        (["Acme", "Acme Holdings"], "Acme Holdings", 1 / 2),
        (["Invoice 100234871", "Invoice 100234872"], "Invoice 100234871\nInvoice 100234879", 1 / 3),
        (["May 8, 2014", "$1,200"], "8 May 2014 and $1,200", 1),
        (['Exxon Co ("Seller"), for itself and its affiliates', "Farids & Co. LLC"], "Exxon, Farids & Co. LLC", 1),
        (["[] (Franchisee)", "Acme"], "[] (Franchisee)\nAcme", 1),
        (["北京", "上海"], "北京、上海、广州", 2 / 3),
    ],
)
def test_an_item_counts_once_and_by_its_value(golds, reply, score):
    assert by_rules(score_list("List all.", golds, reply, "contains")).value == pytest.approx(score)


TERMS = {
    "law": "New York",
    "fee": 1200,
    "signed": True,
    "cap": None,
    "term": {"start": "2014-05-08"},
    "tags": ["a1", "b2"],
}

RESPELT = {
    "Law": "new york",
    "fee": "1,200",
    "signed": "yes",
    "cap": "N/A",
    "note": "x",
    "term": {"start": "May 8, 2014"},
    "tags": ["b2", "a1"],
}


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        (json.dumps(TERMS), 1),
        (f"Here: ```json\n{json.dumps(RESPELT)}\n```", 1),
        (json.dumps(TERMS | {"fee": 1300}), 4 / 5),
        (json.dumps(TERMS | {"signed": False}), 4 / 5),
        (json.dumps(TERMS | {"cap": "$5"}), 5 / 6),
        (json.dumps(TERMS | {"tags": ["a1"]}), 4.5 / 5),
        (json.dumps(TERMS | {"law": ["New York", "Ohio"]}), 4 / 5),
        (json.dumps(dict.fromkeys(TERMS)), 0),
        ("{}", 0),
        ('{"law": "New York", "term": {"start": "2014-05-08"}', 0),
        ("New York, 1200", 0),
    ],
)
def test_json_is_scored_by_field(reply, score):
    assert by_rules(score_json("Give the terms.", json.dumps(TERMS), "", reply, "contains")).value == pytest.approx(
        score
    )


def test_a_list_of_objects_is_paired_in_any_order():
    gold = [{"name": "Ada", "share": 60}, {"name": "Bo", "share": 40}]
    reply = {"owners": [{"name": "Bo", "share": 45}, {"name": "Ada", "share": 60}, {"name": "Cy", "share": 1}]}
    assert by_rules(score_json("Who owns it?", json.dumps(gold), "", json.dumps(reply), "exact")).value == 1.5 / 3


@pytest.mark.parametrize(
    ("reply", "means"),
    [
        ("Yes.", "Yes"),
        ("**Answer:** No", "No"),
        ("No, the agreement does not mention one.", "No"),
        ("Yes, though it does not specify a period.", "Yes"),
        ('{"answer": true}', "Yes"),
        ("Nein.", "No"),
        ("The document does not contain such a clause.", "No"),
        ("Yes and no.", None),
        ("Yes or No", None),
        ("", None),
    ],
)
def test_yes_and_no(reply, means):
    for gold, metric in (("Yes", "missed_yes"), ("No", "missed_no")):
        score = by_rules(score_yes_no("Is there one?", gold, reply, "contains", silence_is_no=True))
        assert (score.value, score.metrics) == (gold == means, {metric: gold != means})


def test_to_find_nothing_is_not_a_no_where_a_passage_says_no():
    assert by_rules(score_yes_no("Did it pay?", "No", "NOT FOUND", "contains", silence_is_no=False)).value == 0


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        *((reply, 1) for reply in ("NOT FOUND", "None.", "There is no renewal term.", "The lease does not say.")),
        *((reply, 0) for reply in ("Two years.", "Two years. The rest is not stated.", "No", "{}", "")),
    ],
)
def test_not_in_the_document(reply, right):
    assert by_rules(judge_absence("What is the renewal term?", reply, "contains")).score == right


SUMMARY = (
    "Acme leases the Harlow depot from Brill.\n- The rent is 400 pounds a month.\n- Either side may end the lease."
)


@pytest.mark.parametrize(
    ("reply", "points"),
    [
        ("Brill leases its Harlow depot to Acme, at a monthly rent of 400 pounds. Either side can end the lease.", 3),
        ("Brill leases its Harlow depot to Acme, at a monthly rent of 900 pounds.", 1),
        ("This is a document about a number of things.", 0),
        ("Filler words stand here. " * 50 + SUMMARY, 0),
    ],
)
def test_a_summary_has_the_share_of_the_key_points_that_it_states_in_time(reply, points):
    assert by_rules(score_summary("Summarise it.", key_points([SUMMARY]), 50, reply, "f1")).value == points / 3
