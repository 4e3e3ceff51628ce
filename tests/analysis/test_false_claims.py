"""What must not pass for a fact about a model: shared contexts, a server's faults, a judge's errors, a kind average."""

from dataclasses import replace

import numpy as np
import pytest
from analysis.made_up import cliff, grid

from longreach.analysis.corrected_scores import review_order
from longreach.analysis.intervals import Sample
from longreach.analysis.search import next_problems
from longreach.analysis.summary import summarize
from longreach.report.prose.findings import findings
from longreach.report.prose.gates import check_min_reach
from longreach.report.prose.reaches import reason_of

LENGTHS = [1000, 2000, 4000, 8000]
DEPTHS = ["depth:0%", "depth:50%", "depth:100%"]


def on_documents(documents, each, right, together=None):
    """Questions that go round the documents, of which the first `right` are read rightly at any length."""
    count = documents * each
    trials = grid(lambda c, p: not c.length or p % documents < right, [8000], count, set_size=None)
    for trial in trials:
        trial.cluster = f"document {trial.problem % documents}"
        if together and trial.condition.length:
            trial.condition = replace(trial.condition, share_context=True)
            trial.shared_context = f"context {trial.problem // together}"
    return trials


@pytest.mark.parametrize(("documents", "each", "together"), [(6, 40, 6), (6, 40, 8), (4, 25, 2), (10, 12, 5)])
def test_a_shared_context_never_narrows_an_interval(documents, each, together):
    apart, shared = (summarize(on_documents(documents, each, documents // 2, size)) for size in (None, together))
    assert shared.conditions[1].low <= apart.conditions[1].low < 0.2
    assert shared.conditions[1].high >= apart.conditions[1].high > 0.8


def test_six_documents_in_shared_contexts_pass_no_gate():
    assert check_min_reach(summarize(on_documents(6, 40, 6, together=6)), 8000)


@pytest.mark.parametrize(("together", "holds"), [(6, True), (40, False)])
def test_for_a_set_s_own_questions_each_shared_context_is_one_bet(together, holds):
    [reach] = summarize([replace(trial, set_size=240) for trial in on_documents(6, 40, 6, together)]).reach
    assert (reach.questions, reach.low_shown, reach.general.low_shown) == (240, holds, False)


def test_a_few_contexts_that_agree_by_luck_do_not_narrow_the_cost_of_length():
    def width(together):
        trials = grid(lambda c, p: not c.length or p % 2, [1000, 8000], 240, set_size=240)
        for trial in trials:
            trial.positions = (10 + trial.condition.length * (trial.problem % 60) // 61,)
            if together and trial.condition.length:
                trial.condition = replace(trial.condition, share_context=True)
                trial.shared_context = f"context {trial.condition.length} {trial.problem // together}"
        [effect] = [effect for effect in summarize(trials).effects if effect.depths == (0, 1)]
        return effect.high - effect.low

    assert width(60) > 1.25 * width(None)


@pytest.mark.parametrize(("elsewhere", "kinds"), [(1.0, {"depth"}), (0.6, {"depth", "length"})])
def test_a_weak_middle_that_reaches_into_every_third_is_not_taken_for_length(elsewhere, kinds):
    def depth(problem):
        return (problem % 100 + 0.5) / 100

    trials = grid(lambda c, p: 1 if c.length < 2000 else 0 if 0.3 < depth(p) < 0.7 else elsewhere, [1000, 8000], 600)
    for trial in trials:
        trial.positions = (10 + round(max(trial.condition.length - 60, 0) * depth(trial.problem)),)
    assert {effect.kind for effect in summarize(trials).effects if effect.depths and effect.clear} == kinds


def test_two_ways_of_clustering_add_up():
    rng = np.random.default_rng(0)
    documents, contexts = np.arange(400) % 20, np.arange(400) // 20
    values = (rng.random(20)[documents] + rng.random(20)[contexts]) / 2
    *alone, both = (Sample(values, *ways).estimate() for ways in ([documents], [contexts], [documents, contexts]))
    assert both.low < min(way.low for way in alone)
    assert both.high > max(way.high for way in alone)


def test_a_question_set_has_its_own_lower_bound_and_the_general_one_stands_beside_it():
    trials = grid(cliff(3000), LENGTHS, 41, cluster=lambda problem: f"report {problem % 10}", set_size=41)
    (reach,) = summarize(trials).reach
    assert (reach.questions, reach.low, reach.low_shown, reach.high) == (41, 2000, True, 4000)
    assert (reach.general.low_shown, reach.general.high) == (False, 4000)


def test_each_length_gets_every_question_before_it_gets_any_twice():
    asked, first = {"short": [], "long": []}, 24
    for length in ["short", "long"] * 6:
        asked[length] += next_problems(asked[length], first, 2, 4)
        first = asked[length][-1] + 1
    assert all(sorted(number % 4 for number in own) == sorted([0, 1, 2, 3] * 3) for own in asked.values())
    assert not set(asked["short"]) & set(asked["long"])


def test_misses_whose_prompt_may_not_have_arrived_make_no_upper_bound_and_no_cause():
    summary = summarize(grid(cliff(3000), LENGTHS, 40, layouts=DEPTHS, delivery_unchecked=True))
    assert {(r.state, r.low, r.high, r.tokens, r.doubtful) for r in summary.reach} == {
        ("at_least", 2000, None, None, True)
    }
    assert not summary.causes
    assert "no upper bound rests on them" in findings(summary)[0]


def test_a_cliff_short_of_the_unchecked_lengths_is_still_found():
    trials = [replace(t, delivery_unchecked=t.condition.length > 4000) for t in grid(cliff(1500), LENGTHS, 40)]
    (reach,) = summarize(trials).reach
    assert (reach.low, reach.high, reach.doubtful) == (1000, 2000, False)


def reviewed(trials, truth, share):
    """The trials, with reviews on this share of them, taken in the order that the review page has."""
    trials = review_order([replace(trial, id=number) for number, trial in enumerate(trials)])
    for trial in trials[: round(share * len(trials))]:
        trial.review = truth(trial.condition, trial.problem) == 1
    return trials


def test_verdicts_that_were_picked_out_for_review_correct_only_themselves():
    trials = reviewed(grid(cliff(3000), LENGTHS, 40), cliff(3000), 0)
    for trial in [trial for trial in trials if trial.condition.length == 4000][-3:]:
        trial.review = True
    assert summarize(trials).reach[0].high == 4000


@pytest.mark.parametrize(("judged", "true"), [(3000, 10**6), (10**6, 3000)], ids=["harsh", "lenient"])
def test_reviews_correct_the_reach(judged, true):
    trials = grid(cliff(judged), LENGTHS, 40)
    (right,), (whole,) = (
        summarize(own).reach for own in (grid(cliff(true), LENGTHS, 40), reviewed(trials, cliff(true), 1))
    )
    assert (whole.low, whole.high) == (right.low, right.high)
    (sampled,) = summarize(reviewed(trials, cliff(true), 0.25)).reach
    assert sampled.low <= true <= (sampled.high or true)
    assert "Reviews reversed" in reason_of(sampled)


@pytest.mark.parametrize("samples", [5, 10])
@pytest.mark.parametrize("blind", DEPTHS)
def test_a_failing_depth_is_named_and_no_sentence_clears_it(blind, samples):
    trials = grid(lambda c, p: c.length < 2000 or c.layout != blind, LENGTHS, samples, layouts=DEPTHS)
    sentences = findings(summarize(trials))
    weakest = sentences[0].partition(". ")[0]
    assert [depth for depth in DEPTHS if depth in weakest] == [blind]
    assert "scores fall under the bar at about 1," in weakest
    assert any(f"depth of {blind.removeprefix('depth:')}" in sentence and "costs" in sentence for sentence in sentences)


@pytest.mark.parametrize("samples", [5, 10, 30])
def test_a_reader_that_fails_by_length_alone_is_told_so(samples):
    text = " ".join(findings(summarize(grid(cliff(3000), LENGTHS, samples, layouts=DEPTHS))))
    assert "length itself" in text
    assert "not shown to be the cause" not in text
