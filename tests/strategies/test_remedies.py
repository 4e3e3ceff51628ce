import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longreach.core.calls import Reply
from longreach.tokens.cuts import stretches

FACT = "The code of the lighthouse is 4821."
QUESTION = "What is the code of the lighthouse?"
OTHERS = [f"Farmer {n} sold turnips at the fair. Rain fell all week in valley {n}." for n in range(60)]
DOCUMENTS = [*OTHERS[:25], FACT, *OTHERS[25:]]


def reader(prompt):
    if prompt.endswith("Quotations:"):
        return FACT if FACT in prompt else "NONE"
    return "4821" if FACT in prompt else "I cannot find it."


def test_the_question_stands_on_both_sides(play):
    [request] = play("repeat-question", reader, DOCUMENTS, QUESTION).requests
    before, after = request.content.split(FACT)
    assert QUESTION in before
    assert QUESTION in after


def test_quote_answers_from_the_quotations_alone(play):
    played = play("quote", reader, DOCUMENTS, QUESTION)
    assert all(document in played.requests[0].content for document in DOCUMENTS)
    assert played.requests[1].content == f"<{FACT}> {QUESTION}"
    assert played.reply.text == "4821"


def test_quotations_that_reached_their_limit_are_counted(play):
    assert play("quote", [Reply(FACT, finished=False), "4821"]).metrics == {"notes_cut_off": 1}


@pytest.mark.parametrize("strategy", ["quote", "map-reduce:200"])
@pytest.mark.parametrize("spoiled", [Reply(failure="truncated"), Reply(thinking="Hm", finished=False)])
def test_text_that_went_unread_gives_no_answer(play, strategy, spoiled):
    played = play(strategy, lambda prompt: spoiled if OTHERS[-1] in prompt else reader(prompt), DOCUMENTS, QUESTION)
    assert played.reply == spoiled
    assert len(played.rounds) == 1


@pytest.mark.parametrize("by", ["bm25", "embeddings", "both"])
def test_retrieval_shows_the_best_chunks_in_their_order(play, by):
    played = play(f"retrieve:3:by={by}", reader, DOCUMENTS, QUESTION)
    assert FACT in played.shown
    assert list(played.shown) == [document for document in DOCUMENTS if document in played.requests[0].content]
    assert len(played.shown) == 3


def test_embeddings_find_what_shares_no_word(play):
    documents = [*OTHERS[:9], "Her physician prescribed antibiotics."]
    question = "Which medicine did a doctor give?"
    assert play("retrieve:1:by=embeddings", reader, documents, question).shown == (documents[-1],)
    assert play("retrieve:1:by=bm25", reader, documents, question).shown == (documents[0],)


def test_retrieval_in_a_script_without_spaces(play):
    documents = ["农民在集市上卖萝卜。", "山谷里下了一周的雨。", "灯塔的密码是四八二一。", "……"]
    assert play("retrieve:1", reader, documents, "灯塔的密码是什么？").shown == (documents[2],)


def test_overlapping_chunks_are_shown_once(play):
    document = " ".join(OTHERS)
    assert play("retrieve:99:size=300:overlap=100", reader, [document], QUESTION).shown == (document,)


def test_edges_puts_the_best_last_and_the_next_first_and_drops_nothing(play):
    second = "The lighthouse is white."
    shown = play("edges", reader, [*DOCUMENTS[:40], second, *DOCUMENTS[40:]], QUESTION).shown
    assert (shown[0], shown[-1]) == (second, FACT)
    assert sorted(shown) == sorted([*DOCUMENTS, second])


@pytest.mark.parametrize("strategy", ["retrieve:50:size=300", "edges", "map-reduce:notes=32"])
@pytest.mark.parametrize("documents", [DOCUMENTS, [" ".join(DOCUMENTS)]], ids=["many", "one"])
def test_more_text_than_the_window_holds(play, strategy, documents):
    played = play(strategy, reader, documents, QUESTION, limit=400)
    assert played.reply.text == "4821"
    assert max(played.tokens) <= 400


@pytest.mark.parametrize("strategy", ["retrieve", "edges", "map-reduce"])
def test_a_window_with_no_room_is_an_overflow(play, strategy):
    played = play(strategy, reader, DOCUMENTS, QUESTION, limit=60)
    assert (played.reply.failure, played.requests) == ("overflow", [])


def test_map_reduce_reads_everything_once_and_in_order(play):
    played = play("map-reduce:100", reader, DOCUMENTS, QUESTION)
    read = [re.search(r"Text:\n(.*)\n\nDo not", request.content, re.DOTALL)[1] for request in played.rounds[0]]
    assert len(read) > 5
    assert "\n\n".join(read) == "\n\n".join(DOCUMENTS)


def test_notes_that_do_not_fit_are_reduced_again(play):
    def wordy(prompt):
        return f"{reader(prompt)} {OTHERS[0]}" if prompt.endswith("Quotations:") else reader(prompt)

    played = play("map-reduce:60:notes=32", wordy, DOCUMENTS, QUESTION, limit=300)
    assert len(played.rounds) > 2
    assert played.reply.text == "4821"


def test_notes_that_never_shrink_end_in_an_overflow(play):
    played = play("map-reduce:60:notes=32", lambda prompt: " ".join(OTHERS[:4]), DOCUMENTS, QUESTION, limit=300)
    assert (played.reply.failure, len(played.rounds)) == ("overflow", 1)


@given(
    st.lists(st.sampled_from(["Word. ", "long " * 30, "字", "x" * 90, "\n\n", "e\u0301"])).map("".join),
    st.integers(1, 200),
)
def test_stretches_leave_nothing_out(text, size):
    found = list(stretches(text, size, size // 3))
    assert (found[0][0], found[-1][1]) == (0, len(text))
    assert all(end - start <= size for start, end in found)
    assert all(one[0] < other[0] <= one[1] < other[1] for one, other in pairwise(found))
