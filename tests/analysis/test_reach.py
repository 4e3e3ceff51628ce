import pytest
from analysis.made_up import cliff, grid

from longreach.analysis.summary import summarize
from longreach.report.prose.findings import findings
from longreach.report.prose.gates import check_min_reach
from longreach.report.prose.reaches import reason_of

LENGTHS = [1000, 2000, 4000, 8000]


def reach_of(reader, samples=30, threshold=0.85, absolute=None, **options):
    (reach,) = summarize(grid(reader, LENGTHS, samples, **options), threshold=threshold, absolute=absolute).reach
    return reach


def ends(reach):
    return reach.state, reach.low, reach.high


def test_a_cliff_is_bracketed():
    reach = reach_of(cliff(3000))
    assert ends(reach) == ("bounded", 2000, 4000)
    assert 2000 <= reach.tokens <= 4000


def test_it_is_open_ended_where_the_data_are():
    assert ends(reach_of(cliff(10**6))) == ("at_least", 8000, None)
    assert reach_of(cliff(10**6)).tokens is None
    assert ends(reach_of(cliff(10))) == ("below", None, 1000)


def test_few_problems_show_no_length_and_the_reason_says_how_many_would():
    reach = reach_of(cliff(10**6), samples=21)
    assert (reach.state, reach.low, reach.low_shown) == ("at_least", 60, False)
    assert "22 independent problems" in reason_of(reach)
    assert reach_of(cliff(10**6), samples=22).low == 8000


def test_repeats_of_a_few_questions_are_not_new_evidence():
    assert not reach_of(cliff(10**6), samples=200, cluster=lambda problem: f"doc {problem % 5}").low_shown
    assert not reach_of(cliff(10**6), samples=200, cluster=lambda n: str(n % 15) if n >= 15 else None).low_shown


def test_the_bar_follows_threshold_baseline_and_chance():
    def reader(condition, problem):
        return problem % 10 < {0: 9, 1000: 9, 2000: 7, 4000: 6, 8000: 5}[condition.length]

    assert ends(reach_of(reader, 1000)) == ("bounded", 1000, 2000)
    assert ends(reach_of(reader, 3000, threshold=0.61)) == ("bounded", 4000, 8000)
    assert ends(reach_of(reader, 3000, threshold=0.4, chance=0.5)) == ("bounded", 2000, 4000)
    assert ends(reach_of(reader, 3000, absolute=0.65)) == ("bounded", 2000, 4000)
    assert reach_of(reader, 1000, threshold=0.4, chance=0.5).bar == pytest.approx(0.66)


def test_withheld_near_chance():
    guessing = reach_of(lambda c, p: 0.5, samples=100, chance=0.5)
    assert ends(guessing) == ("withheld", None, None)
    assert "too near chance" in reason_of(guessing)


@pytest.mark.parametrize(
    ("scores", "bounds", "words"),
    [
        ((1, 1, 0, 1, 1), (1000, 2000), "recover after this first fall: 0% at 2k tokens, 100% at 4k"),
        ((1, 1, 0.5, 1, 0), (1000, 2000), "recover after this first fall"),
        ((1, 1, 0.1, 0.1, 0.6), (1000, 2000), "recover after this first fall"),
        ((0.5, 1, 1, 1, 0), (4000, 8000), "rise with length: 50% at the baseline, 100% at 1k"),
    ],
)
def test_where_scores_rise_the_first_fall_is_the_answer(scores, bounds, words):
    reach = reach_of(lambda c, p: p % 10 < 10 * scores[[0, *LENGTHS].index(c.length)], samples=100)
    assert (reach.low, reach.high, reach.recovers) == (*bounds, True)
    assert bounds[0] <= reach.estimate.tokens < bounds[1]
    assert words in reason_of(reach)


def test_the_estimate_is_in_the_json_and_is_null_where_no_fall_was_seen():
    assert reach_of(cliff(3000)).as_json()["estimate"] == {"tokens": 2600, "low": 2000, "high": 4000}
    assert reach_of(cliff(10**6)).as_json()["estimate"] is None
    assert reach_of(cliff(10**6), samples=2).estimate is None
    assert reach_of(lambda c, p: (c.length, p) != (2000, 0), samples=5).estimate is None
    assert reach_of(cliff(3000), delivery_unchecked=True).estimate is None


def test_few_trials_give_an_estimate_before_they_give_a_bound():
    reach = reach_of(cliff(3000), samples=3)
    assert (reach.low_shown, reach.high) == (False, None)
    assert reach.estimate.low < 3000 < reach.estimate.high


def test_clusters_widen_the_likely_range():
    def reader(condition, problem):
        return problem % 10 < 10 - [0, *LENGTHS].index(condition.length)

    apart, together = (reach_of(reader, 200, cluster=lambda p, n=n: f"doc {p % n}").estimate for n in (200, 10))
    assert together.high / together.low > 1.5 * apart.high / apart.low


@pytest.mark.parametrize("status", ["overflow", "truncated", "skipped"])
def test_a_limit_of_the_server_is_not_the_reach(status):
    reach = reach_of(lambda c, p: status if c.length > 3000 else 1)
    assert (*ends(reach), reach.limit) == ("at_least", 2000, None, 4000)
    assert "nothing of the model's reach" in reason_of(reach)


def test_a_length_too_short_for_the_evidence_is_no_limit():
    assert reach_of(lambda c, p: "skipped" if c.length == 1000 else 1).limit is None


def test_rambling_earns_no_reach_and_timeouts_cost_none():
    for status in ("cut_off", "error"):
        reach = reach_of(lambda c, p, status=status: status if c.length > 3000 and p % 2 else 1, samples=60)
        assert (*ends(reach), reach.doubtful) == ("at_least", 2000, None, True)
        assert "alone would say at least 8k" in reason_of(reach)


def test_findings_open_with_the_reach_and_join_layouts_that_agree():
    trials = grid(lambda c, p: c.length < 3000 or c.layout != "NABN", LENGTHS, 30, layouts=["ABN", "NABN", "NAB"])
    first = findings(summarize(trials))[0]
    assert first == (
        "For the t task with NABN, scores fall under the bar at about 2,600 tokens (likely 2k to 4k; shown to hold up "
        "to 2k and to fail at 4k). With ABN and NAB, no fall was seen up to 8k tokens (shown to hold up to 8k)."
    )


def test_the_gate_goes_by_the_lower_bound():
    summary = summarize(grid(cliff(3000), LENGTHS, 30))
    assert check_min_reach(summary, 2000) == []
    assert "more samples" in check_min_reach(summary, 2100)[0]
    assert "2k to 4k" in check_min_reach(summary, 4000)[0]
    assert check_min_reach(summarize(grid(cliff(3000), [], 30)), 1)
    assert check_min_reach(summarize(grid(cliff(10**6), LENGTHS, 5)), 50)
