"""Comparisons and `--max-drop`, on made-up trials whose truth is known."""

import random
import re
from dataclasses import replace

import pytest
from analysis.made_up import cliff, grid

from longreach.analysis.comparable import Measured, NotComparable
from longreach.analysis.compare import compare
from longreach.analysis.compare_reaches import compare_reaches
from longreach.analysis.summary import summarize
from longreach.core.errors import InputError
from longreach.report.prose.comparison import comparison_sentences
from longreach.report.prose.gates import check_min_reach, parse_drop, reach_drop_gate, score_drop_gate

PERFECT = cliff(10**9)
LADDER = [1000, 2000, 2800, 4000, 8000, 16_000, 22_000]


def asking(questions, known, *, documents=None):
    """One model's trials on a question file, in this order. It is right about the questions in `known`."""
    trials = grid(lambda condition, number: questions[number] in known, [1000], len(questions))
    for trial in trials:
        trial.problem_digest = f"q{questions[trial.problem]}"
        trial.cluster = f"doc{questions[trial.problem] % documents}" if documents else None
    plain = Measured(trials)
    conditions = {related for t in trials for related in (t.condition, replace(t.condition, length=0))}
    return Measured(trials, {c: replace(plain.content(c), from_file=True) for c in conditions})


def drop_gate(first, second, drop=0.05):
    return score_drop_gate(compare(first, second), drop)


def reach_gate(first, second, drop=0.05):
    return reach_drop_gate(compare_reaches(Measured(first), Measured(second), 0.85, None), drop)


def test_a_shuffled_question_file_pairs_each_question_with_itself():
    questions, known = list(range(100)), set(range(50))
    comparison = compare(asking(questions, known), asking(random.Random(0).sample(questions, 100), known))
    assert (comparison.overall.verdict, comparison.problems) == ("alike", (100, 0, 0))


def test_only_the_questions_that_both_have_are_paired():
    known = set(range(30))
    comparison = compare(asking(range(40), known), asking(range(20, 70), known))
    assert (comparison.overall.effect.n, comparison.overall.effect.difference) == (20, 0)
    assert "20 that only A has and 30 that only B has" in comparison_sentences(comparison, "A", "B")[-1]
    with pytest.raises(NotComparable, match="share no problem"):
        compare(asking(range(30), known), asking(range(30, 60), known))


def test_a_question_that_is_drawn_again_is_paired_once_for_each_draw_and_adds_no_evidence():
    comparison = compare(asking([0, 1, 2] * 40, {0, 1, 2}), asking([2, 1, 0] * 30, {0, 1, 2}))
    assert comparison.problems == (90, 30, 0)
    assert score_drop_gate(comparison, 0.05).failures


@pytest.mark.parametrize(
    ("samples", "reader"),
    [
        (5, lambda c, p: not c.length),
        (1, lambda c, p: 0),
        (30, lambda c, p: p >= 3),
        (71, PERFECT),
        (200, lambda c, p: c.length < 2000 or p >= 16),
        (200, lambda c, p: c.length or p >= 16),
        *(
            (200, lambda c, p, s=s: s if c.length and p < 16 else 1)
            for s in ("overflow", "cut_off", "truncated", "pending")
        ),
    ],
)
def test_max_drop_fails_unless_a_smaller_drop_is_shown_in_every_condition(samples, reader):
    assert drop_gate(grid(PERFECT, [1000, 2000], samples), grid(reader, [1000, 2000], samples)).failures


def test_max_drop_passes_on_the_samples_that_it_asks_for():
    assert "takes 72 independent problems" in drop_gate(grid(PERFECT, [1000], 5), grid(PERFECT, [1000], 5)).remark
    passed = drop_gate(grid(PERFECT, [1000], 72), grid(PERFECT, [1000], 72))
    assert passed.lines == ["--max-drop 5% passes: in each of the 2 conditions, the score fell by at most 5.0 points."]


def advised(gate):
    return int(re.search(r"takes (?:about )?([\d,]+) independent", gate.remark)[1].replace(",", ""))


@pytest.mark.parametrize(("drop", "samples"), [(0.02, 183), (0.05, 72), (0.1, 36), (0.2, 17)])
def test_the_samples_that_max_drop_asks_of_equal_sides_are_the_fewest_that_pass(drop, samples):
    gates = [drop_gate(grid(PERFECT, [1000], n), grid(PERFECT, [1000], n), drop) for n in (5, samples - 1, samples)]
    assert [advised(gates[0]), advised(gates[1]), gates[2].failures] == [samples, samples, []]


@pytest.mark.parametrize(
    ("lost", "won", "lengths", "drop"), [(2, 2, [1000], 0.1), (1, 0, [1000], 0.15), (3, 4, [1000, 2000, 4000], 0.1)]
)
def test_the_samples_that_max_drop_asks_of_differing_sides_pass_four_times_in_five(lost, won, lengths, drop):
    def gate(samples, kind):
        """Of 20 kinds of problem, the candidate alone misses `lost`, and the reference alone misses `won`."""
        kinds = {(length, p): kind(p) for length in lengths for p in range(samples)}
        first = grid(lambda c, p: not c.length or kinds[c.length, p] < 20 - won, lengths, samples)
        return drop_gate(first, grid(lambda c, p: not c.length or kinds[c.length, p] >= lost, lengths, samples), drop)

    samples, rng = advised(gate(20, lambda p: p)), random.Random(0)
    assert 70 <= sum(not gate(samples, lambda p: rng.randrange(20)).failures for _ in range(100)) <= 93


def test_max_drop_names_no_sample_size_that_would_not_pass():
    def remark(reader, drop=0.05):
        return drop_gate(grid(PERFECT, [1000, 2000], 17), grid(reader, [1000, 2000], 17), drop).remark

    assert remark(cliff(1000)) is None
    assert "only if the drop of 5.9 points" in remark(lambda c, p: p > 0)
    assert "only if the drop of 5.9 points" in remark(lambda c, p: p > 0 or "cut_off")
    assert "over 100,000" in remark(lambda c, p: p > 0, 0.059)


def test_repeated_questions_are_not_advised_as_more_samples():
    side = asking([0, 1, 2] * 30, {0, 1, 2})
    gate = drop_gate(side, side)
    assert advised(gate) == 72
    assert "these 90 count as 3" in gate.remark and "a file of that many questions" in gate.remark
    few = asking(range(20), set(range(20)))
    assert "different questions would show" in comparison_sentences(compare(few, few), "A", "B")[1]


def with_remedies(model, right, strategies):
    """A model that is right on so many of 30 problems when asked directly, and on all with any other strategy."""

    def reader(condition, problem):
        return condition.strategy != "direct" or not condition.length or problem < right

    return [trial for name in strategies for trial in grid(reader, [4000], 30, model=model, strategy=name)]


@pytest.mark.parametrize("remedies", [["quote"], ["quote", "edges", "retrieve:4", "medoid:3"]])
def test_remedies_that_lift_both_models_do_not_hide_the_gap(remedies):
    comparison = compare(*(with_remedies(m, right, ["direct", *remedies]) for m, right in [("a", 23), ("b", 16)]))
    overall = comparison.overall
    assert (overall.verdict, overall.first, overall.second) == ("first", 23 / 30, pytest.approx(16 / 30))
    sentence = comparison_sentences(comparison, "a", "b")[0]
    assert sentence.startswith("Asked directly, over the lengths that both have, a scores 23 points above b")
    assert len(comparison.conditions) == 2 + len(remedies)


def test_max_drop_covers_a_strategy_that_the_overall_difference_leaves_out():
    direct = grid(PERFECT, [1000], 80)
    comparison = compare(*(direct + grid(r, [1000], 80, strategy="quote") for r in (PERFECT, cliff(1))))
    assert comparison.overall.verdict == "alike"
    assert "Yet A is clearly better in 1 of 3 conditions." in comparison_sentences(comparison, "A", "B")
    [failure] = score_drop_gate(comparison, 0.05).failures
    assert "(quote) at 1k tokens fell by 100 points" in failure


def test_where_only_strategies_ran_the_overall_difference_names_them():
    sides = (grid(PERFECT, [], 30) + grid(r, [1000], 30, strategy="quote") for r in (PERFECT, cliff(1)))
    sentence = comparison_sentences(compare(*sides), "A", "B")[0]
    assert sentence.startswith("With quote, over the lengths that both have, A scores 100 points above B")


def test_a_true_drop_of_the_margin_seldom_passes():
    def passes(seed):
        first = grid(lambda c, p: 0.9, [], 100, seed=seed)
        return not drop_gate(first, grid(lambda c, p: 0.8, [], 100, seed=seed + 1000), 0.1).failures

    assert sum(map(passes, range(100))) <= 5


@pytest.mark.parametrize("changes", [{"lengths": [1000]}, {"lengths": [1000, 8192]}, {"layouts": ["scatter"]}])
def test_max_drop_fails_where_the_candidate_lacks_a_condition(changes):
    whole = {"lengths": [1000, 8000], "layouts": ["scatter", "depth:50%"], "samples": 80}
    failures = drop_gate(grid(PERFECT, **whole), grid(PERFECT, **whole | changes)).failures
    assert len(failures) == 2
    assert all("the candidate has no score" in failure for failure in failures)


def test_a_condition_that_only_the_candidate_has_is_no_drop():
    assert not drop_gate(grid(PERFECT, [1000], 80), grid(cliff(1000), [1000, 8000], 80)).failures


def test_a_gate_on_a_question_set_says_that_it_is_for_those_questions():
    side = asking(range(120), set(range(120)), documents=6)
    assert drop_gate(side, side).lines[0].endswith("points for these 120 questions.")
    assert compare(side, side).overall.effect.low < -0.3


def test_a_miss_that_may_be_the_servers_makes_no_model_better():
    unchecked = grid(cliff(1000), [1000, 8000], 40, delivery_unchecked=True)
    comparison = compare(grid(PERFECT, [1000, 8000], 40), unchecked)
    assert "first" not in {row.verdict for row in (comparison.overall, *comparison.conditions)}
    assert score_drop_gate(comparison, 0.2).failures


@pytest.mark.parametrize(
    ("before", "after", "drop", "words"),
    [
        (
            3000,
            17_000,
            0.05,
            "passes: on t, the candidate's reach is at least 16k tokens, and the reference fails at 4k",
        ),
        (17_000, 3000, 0.05, "fails: on t, the reach fell from about"),
        (3000, 3000, 0.05, "leaves a drop of 30% possible"),
        (3000, 3000, 0.35, "passes"),
        (10**6, 10**6, 0.05, "the reference was tried up to 22k"),
        (10**6, 17_000, 0.05, "the reach fell"),
        (500, 500, 0.05, "leaves a drop of 100% possible"),
    ],
)
def test_max_drop_compares_the_reaches_of_searches(before, after, drop, words):
    assert words in reach_gate(grid(cliff(before), LADDER, 30), grid(cliff(after), LADDER, 30), drop).lines[0]


@pytest.mark.parametrize(("right", "drop"), [(0.5, 0.05), (0.7, 0.35)])
def test_a_lower_baseline_does_not_lower_the_bar_for_the_candidate(right, drop):
    weak = grid(lambda c, p: p < 200 * right, LADDER, 200)
    assert summarize(weak).reach[0].low == 22_000
    assert reach_gate(grid(cliff(3000), LADDER, 200), weak, drop).failures


def test_searches_on_different_question_sets_are_not_compared():
    with pytest.raises(NotComparable, match="share no problem"):
        compare_reaches(asking(range(30), set(range(30))), asking(range(30, 60), set()), 0.85, None)


def test_searches_on_overlapping_question_sets_are_compared_on_the_overlap():
    def searched(questions):
        side = asking([*questions] * 2, set(range(30)))
        return replace(side, trials=[replace(trial, set_size=len(questions)) for trial in side.trials])

    comparison = compare_reaches(searched(range(30)), searched(range(59, 9, -1)), 0.85, None)
    assert [(pair.first.baseline, pair.second.baseline) for pair in comparison.pairs] == [(1, 1)]
    assert "at least 1k tokens for these 20 questions" in reach_drop_gate(comparison, 0.05).lines[0]


def test_a_search_that_lacks_a_layout_fails():
    both = grid(cliff(3000), LADDER, 30, layouts=["scatter", "depth:50%"])
    [failure] = reach_gate(both, grid(PERFECT, LADDER, 30)).failures
    assert "no reach for t (depth:50%)" in failure


def test_a_model_that_never_got_past_the_baseline_fails_min_reach():
    trials = grid(PERFECT, [1000], 30, model="good") + grid(lambda c, p: 0, [], 30, model="bad")
    [failure] = check_min_reach(summarize(trials), 1000)
    assert "bad on t was never tried" in failure


def test_comparison_pairs_equal_lengths_only():
    first = grid(cliff(9000), [1000, 4000, 8000], 30, model="a", characters=400)
    second = grid(cliff(2000), [1000, 4000, 6000], 30, model="b", characters=500)
    comparison = compare(first, second)
    assert [row.verdict for row in comparison.conditions] == ["too close to call", "too close to call", "first"]
    assert (comparison.overall.first, comparison.overall.second, comparison.overall.characters) == (1, 0.5, 1.25)
    assert [c.length for c in (*comparison.only_first, *comparison.only_second)] == [8000, 6000]
    with pytest.raises(InputError, match=r"length differs \(1k against 2k\)"):
        compare(grid(cliff(1), [1000], 5), grid(cliff(1), [2000], 5))


def test_the_sample_size_offered_settles_a_close_call():
    def difference(samples, seed):
        first = grid(lambda c, p: 0.7, [1000], samples, seed=seed)
        return compare(first, grid(lambda c, p: 0.85, [1000], samples, seed=seed + 1000)).overall

    close = next(row for seed in range(99) if (row := difference(20, seed)).effect.difference == 0.15)
    assert close.verdict == "too close to call"
    assert sum(difference(close.samples_needed, seed).verdict == "second" for seed in range(20)) >= 12
    assert compare(grid(cliff(1), [1000], 200), grid(cliff(1), [1000], 200)).overall.verdict == "alike"


def test_the_sample_size_of_one_condition_allows_for_the_number_of_conditions():
    lengths = range(1000, 9000, 1000)

    def row(samples, kind):
        kinds = {(length, p): kind(p) for length in (0, *lengths) for p in range(samples)}
        first = grid(lambda c, p: kinds[c.length, p] >= (8 if c.length == 1000 else 4), lengths, samples)
        return compare(first, grid(lambda c, p: kinds[c.length, p] < 16, lengths, samples)).conditions[1]

    samples, rng = row(20, lambda p: p).samples_needed, random.Random(0)
    assert sum(row(samples, lambda p: rng.randrange(20)).verdict == "second" for _ in range(30)) >= 22


def test_drops_as_people_write_them():
    assert parse_drop("5%") == parse_drop("0.05") == 0.05
    for text in ("5", "-1%", "nan", "much"):
        with pytest.raises(InputError, match=r"5% or 0\.05"):
            parse_drop(text)
