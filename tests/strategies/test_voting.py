from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longreach.core.calls import Reply
from longreach.core.errors import InputError
from longreach.strategies.naming import make_strategy

LOST = "I cannot find that in the text."
ERROR = Reply(failure="error", reason="It timed out.")
TRUNCATED = Reply("It is 1111.", failure="truncated", reason="Half was read.")
CUT_OFF = Reply("Let me see", finished=False)


def whole(text, finished):
    return text if finished else None


def test_each_medoid_vote_has_every_document_in_another_order(play):
    played = play("medoid:6", lambda prompt: "7", documents=["one", "two", "three"])
    orders = {tuple(request.content[1:].partition(">")[0].split()) for request in played.requests}
    assert len(orders) == 6
    assert {tuple(sorted(order)) for order in orders} == {("one", "three", "two")}


def test_the_orders_depend_on_the_problem_alone(play):
    first, again, other = (play("medoid:3", lambda prompt: "7", seed=seed).requests for seed in (1, 1, 2))
    assert first == again != other


def test_one_document_can_still_be_voted_on(play):
    assert len(play("medoid:3", lambda prompt: "7", documents=["only"]).requests) == 3


@pytest.mark.parametrize(("options", "temperature"), [("", 0.7), (":temperature=1.4", 1.4)])
def test_resample_moves_nothing(play, options, temperature):
    requests = play(f"resample:5{options}", lambda prompt: "7").requests
    [direct] = play("direct", ["7"]).requests
    assert [(request.content, request.temperature) for request in requests] == [(direct.content, temperature)] * 5


def test_the_medoid_is_the_most_central_reply(play):
    replies = [
        "She sold her bicycle.",
        "The keeper hid the key under the lamp.",
        LOST,
        "The key was hidden under the lamp by the keeper.",
        "The keeper hid the key beneath the lamp.",
    ]
    played = play("medoid:5", replies, read=whole)
    assert "lamp" in played.reply.text
    assert played.metrics == {"votes": 5, "failed_votes": 0, "confidence": 0.6}


def test_ties_go_to_the_first(play):
    played = play("medoid:4", ["It is 12.", "Hello there.", "Hello there.", "It is 12."])
    assert played.reply is played.votes[0]


def test_refusals_win_the_papers_vote_unless_they_are_dropped(play):
    replies = [LOST, "It is 4821.", LOST]
    assert play("medoid:3", replies).reply.text == LOST
    dropped = play("medoid:3:refusals=drop", replies)
    assert (dropped.reply.text, dropped.metrics["confidence"]) == ("It is 4821.", pytest.approx(1 / 3))
    assert play("medoid:3:refusals=drop", [LOST] * 3).reply.text == LOST


def test_the_answer_vote_follows_the_number_and_not_the_wording(play):
    wordy = "The secret number of the red fox is {}."
    replies = ["4821", "**4,821**", wordy.format(4812), wordy.format(4812), "It is 4821."]
    counted = play("medoid:5:vote=answer", replies)
    assert (counted.reply.text, counted.metrics["confidence"]) == ("4821", 0.6)


def test_the_answer_vote_finds_the_number_in_a_free_reply(play):
    replies = ["The gate's code is 4812.", "The code of the gate is 4812", "4821", "It is 4,821.", "Code: 4821"]
    played = play("medoid:5:vote=answer", replies, question="What is the code of the gate?", read=whole)
    assert (played.reply.text, played.metrics["confidence"]) == ("4821", 0.6)


def test_free_replies_with_other_numbers_lend_no_support(play):
    replies = ["The note gives 4812 for the gate.", "The note gives 4821 for a door.", "I read 4821 for the gate."]
    assert "4812" in play("medoid:3", replies, read=whole).reply.text
    assert "4821" in play("medoid:3:vote=answer", replies, read=whole).reply.text


@pytest.mark.parametrize("vote", ["reply", "answer"])
@pytest.mark.parametrize(
    "cities",
    [
        ("पोखरा", "काठमाडौं", "विराटनगर", "धरान"),
        ("เชียงใหม่", "กรุงเทพ", "ภูเก็ต", "ขอนแก่น"),
        ("深圳", "澳门", "杭州", "重庆"),
    ],
)
def test_votes_in_any_script(play, vote, cities):
    played = play(f"medoid:5:vote={vote}", [cities[n] for n in (0, 1, 2, 3, 1)], read=whole)
    assert (played.reply.text, played.metrics["confidence"]) == (cities[1], 0.4)


def test_stopping_early_asks_for_the_fewest_that_could_settle_it(play):
    assert [len(round_) for round_ in play("medoid:7:stop=early", ["1"] * 7).rounds] == [4]
    assert [len(round_) for round_ in play("medoid:7:stop=early", list("1121111")).rounds] == [4, 1]


@given(st.lists(st.sampled_from(["11", "11", "22", "33", LOST, ERROR]), min_size=3, max_size=9), st.booleans())
def test_stopping_early_never_changes_the_winner(play, replies, drop):
    strategy = f"medoid:{len(replies)}:vote=answer:refusals={'drop' if drop else 'keep'}"
    full, early = play(strategy, replies), play(f"{strategy}:stop=early", replies)
    assert early.requests == full.requests[: len(early.requests)]
    assert (early.reply.text, early.reply.failure) == (full.reply.text, full.reply.failure)
    counts = Counter(reply for reply in replies if reply not in (LOST, ERROR))
    if counts and not full.reply.failure:
        assert counts[full.reply.text] == max(counts.values())


def test_failed_and_truncated_votes_are_left_out_and_counted(play):
    played = play("medoid:7", [TRUNCATED, TRUNCATED, CUT_OFF, "4821", "4821", "4821", "2222"])
    assert played.reply.text == "4821"
    assert played.metrics == {"votes": 4, "failed_votes": 3, "confidence": 0.75}


@pytest.mark.parametrize(
    ("replies", "failure"),
    [
        (["1", "2", TRUNCATED], "truncated"),
        (["1", "1", TRUNCATED, TRUNCATED, ERROR], "error"),
        (["1", "1", "1", ERROR, ERROR, ERROR, ERROR], "error"),
        (["1", CUT_OFF, CUT_OFF], None),
    ],
)
def test_too_few_votes_give_no_answer(play, replies, failure):
    reply = play(f"medoid:{len(replies)}", replies).reply
    assert (reply.failure, reply.text, reply.finished) == (failure, "", failure is not None)
    assert f"of {len(replies)} votes" in reply.reason


@pytest.mark.parametrize(
    ("strategy", "reason"),
    [
        ("medoid:2", "two votes always tie"),
        ("resample:2", "two votes always tie"),
        ("medoid:0", "from 3 to 100"),
        ("medoid:100000", "from 3 to 100"),
        ("medoid:3:vote=reply:stop=early", "needs vote=answer"),
        ("medoid:3:vote=anser", "did you mean 'answer'"),
    ],
)
def test_bad_votes_are_refused(strategy, reason):
    with pytest.raises(InputError, match=reason):
        make_strategy(strategy)
