"""The advice on simulated models with uneven questions, through the product's own workflows, and on made-up trials."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from analysis.made_up import cliff, grid

from longreach.analysis.compaction import FEWEST_FACTS
from longreach.analysis.summary import summarize
from longreach.core.results import Condition, Trial

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
sys.path.append(str(BENCHMARKS))
import simulation  # noqa: E402
from simulation import PROFILE_BUDGET, REACH_BUDGET, Model, SimulatedRunner  # noqa: E402

ON_LOGS = Model(questions=None, baseline_tokens=700)


def advised(model, runs, workflow=simulation.search, budget=REACH_BUDGET, **options):
    return [workflow(SimulatedRunner(model, budget, seed), **options).advice[0] for seed in range(runs)]


def limits(found):
    return [advice.tokens for advice in found if advice.answer.kind == "limit"]


@pytest.mark.parametrize("budget", [REACH_BUDGET, 4 * REACH_BUDGET])
def test_a_flat_model_on_few_hard_questions_gets_no_limit(budget):
    found = advised(Model(baseline=0.6, questions=15, judge_errs=True), 20, budget=budget)
    assert len(limits(found)) <= 1
    assert sum(advice.answer.kind == "no_fall" for advice in found) >= 12


def test_a_steep_fall_is_placed_and_its_range_covers_it():
    found = advised(Model("steep"), 15)
    assert all(15_000 <= tokens <= 60_000 for tokens in limits(found)) and len(limits(found)) == 15
    assert sum(a.answer.estimate.low <= 30_000 <= a.answer.estimate.high for a in found) >= 12


def test_a_fall_that_the_budget_cannot_show_is_not_settled_and_has_a_price():
    found = advised(Model("gentle", 60_000), 12, budget=1_000_000)
    unsettled = [advice for advice in found if advice.answer.kind == "unsettled"]
    assert len(unsettled) >= 5
    assert all(a.obstacle == "budget" and a.settling.cost.tokens > 1_000_000 for a in unsettled)


def test_a_range_may_end_in_no_limit():
    found = [a.answer.estimate for a in advised(Model("gentle"), 15) if a.answer.estimate]
    assert {estimate.high is None for estimate in found} == {True, False}


def test_the_weakest_of_four_equal_tasks_is_not_the_unluckiest():
    found = advised(replace(ON_LOGS, shape="gentle", turn=10_000), 6, simulation.profile, PROFILE_BUDGET, on_logs=True)
    assert 10_000 / 1.4 <= np.median(limits(found)) <= 10_000 * 1.4
    assert all(r.estimate.tokens >= a.tokens for a in found for r in a.reaches if r.estimate)


def test_one_weak_task_is_not_hidden_by_three_sound_ones():
    model = replace(ON_LOGS, shape="steep", turn=10_000, falling=("chat-rule",))
    found = advised(model, 4, simulation.profile, PROFILE_BUDGET, on_logs=True)
    assert all(a.reach.condition.task == "chat-rule" and 5_000 <= a.tokens <= 20_000 for a in found)


def test_a_weak_middle_is_read_from_a_searchs_own_trials():
    found = advised(Model(middle=0.25), 10, simulation.profile, PROFILE_BUDGET)
    named = [cause for advice in found for cause in advice.causes if advice.confirmed and cause.kind == "depth"]
    assert len(named) >= 7 and all(cause.depths[0] < 0.5 < cause.depths[1] for cause in named)
    assert {cause.condition.layout for cause in named} == {"scatter"}
    assert np.median([cause.difference for cause in named]) == pytest.approx(-0.25, abs=0.07)


def test_a_problem_that_is_asked_at_several_lengths_has_its_depth_counted_once():
    found = advised(Model(baseline=0.6), 100, simulation.grid, lengths=[1000, 2000, 4000, 8000, 16_000, 32_000])
    assert sum(advice.confirmed for advice in found) <= 6


def test_a_remedy_is_named_with_its_true_gain():
    found = advised(Model("steep", 10_000, remedy=("edges", 0.2)), 10, simulation.profile, PROFILE_BUDGET)
    named = [advice.remedy for advice in found if advice.remedy]
    assert [remedy.effect.condition.strategy for remedy in named].count("edges") >= max(len(named) - 1, 5)
    assert np.median([remedy.gain for remedy in named]) == pytest.approx(0.2, abs=0.08)


def test_causes_and_remedies_are_sought_where_the_model_fails_or_not_at_all():
    for seed in range(4):
        runner = SimulatedRunner(Model("cliff", 300_000, baseline=0.95, window=1_000_000), PROFILE_BUDGET, seed)
        [advice] = simulation.profile(runner).advice
        (profile,) = simulation.read_profiles(runner.store)
        lengths = [stage.length for stage in profile.stages if stage.length]
        lengths += [c.length for c in runner.cells if not c.is_direct]
        assert all(length >= 250_000 for length in lengths)
        assert advice.confirmed or advice.detectable or "causes" in advice.unaffordable


def test_ways_to_compact_get_enough_problems_for_a_weak_model_or_none():
    sizes = []
    for seed in range(6):
        runner = SimulatedRunner(replace(ON_LOGS, baseline=0.2, window=8_000), 1_000_000, seed)
        [advice] = simulation.profile(runner, on_logs=True).advice
        sizes += [len(retention.outcomes) for retention in advice.conversations.retentions[:1]]
    assert len(sizes) >= 3 and sum(size < FEWEST_FACTS for size in sizes) <= 1


def test_a_verdict_asks_for_more_budget_only_once_it_is_spent():
    for shape in ("flat", "gentle", "cliff"):
        for seed in range(4):
            runner = SimulatedRunner(Model(shape, 5_000, baseline=0.9), PROFILE_BUDGET, seed)
            [advice] = simulation.profile(runner).advice
            assert advice.obstacle != "budget" or runner.budget.left < 0.1 * PROFILE_BUDGET


def test_a_stored_baseline_that_was_never_drawn_again_shows_no_fall_by_its_luck():
    """An earlier release asked a question's baseline once. Here all 15 were lucky, for a model that is flat at 70%."""
    rng, baseline = np.random.default_rng(0), Condition("m", "t")
    trials = [Trial(0, baseline, n, "scored", score=float(n > 0), set_size=15, prompt_tokens=60) for n in range(15)]
    longer = replace(baseline, length=1000)
    trials += [Trial(0, longer, n, "scored", score=float(rng.random() < 0.7), set_size=15) for n in range(15, 900)]
    assert summarize(trials).reach[0].high is None


def test_the_weakest_is_the_one_that_fails_soonest_whatever_else_has_more_lengths():
    trials = grid(lambda c, p: 1 if not c.length else 0, [4000], 24, layouts=["ANB"])
    trials += grid(lambda c, p: p % 8 < 3 or c.length < 8000, [2000, 4000, 8000], 24, layouts=["ABN"])[24:]
    [advice] = summarize(trials).advice
    assert (advice.reach.condition.layout, advice.answer.kind, advice.tokens) == ("ANB", "limit", 4000)


@pytest.mark.parametrize(("absolute", "obstacle"), [(0.95, "high_bar"), (0.82, "samples")])
def test_a_bar_that_the_baseline_misses_gives_no_limit(absolute, obstacle):
    trials = grid(lambda c, p: p % 5 > 0 and c.length < 4000, [1000, 2000, 4000], 100)
    [advice] = summarize(trials, absolute=absolute).advice
    assert (advice.tokens, advice.obstacle, advice.reach.grounds.withheld) == (None, obstacle, "high_bar")
    assert summarize(trials, absolute=0.7).advice[0].answer.kind == "limit"


def test_one_length_gives_no_estimate():
    summary = summarize(grid(cliff(900), [4000], 30))
    assert (summary.reach[0].estimate, summary.reach[0].tokens, summary.advice[0].obstacle) == (None, None, "lengths")


def test_a_remedy_in_a_grid_is_given_its_gain_over_all_depths():
    depths = [f"depth:{depth}%" for depth in (0, 33, 50, 100)]
    trials = grid(lambda c, p: c.layout != "depth:50%", [2000, 4000], 30, layouts=depths)
    trials += grid(lambda c, p: 1, [4000], 30, layouts=depths, strategy="edges")
    [advice] = summarize(trials).advice
    assert (advice.remedy.gain, advice.remedy.layouts) == (0.25, 4)
