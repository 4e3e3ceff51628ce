import json
from dataclasses import replace

import pytest
from analysis.made_up import cliff, grid

from longreach.analysis.summary import summarize
from longreach.core.errors import InputError
from longreach.core.results import Condition, Trial
from longreach.report.data.results import Results
from longreach.report.prose.findings import findings
from longreach.workflows.results import summary_json

BASELINE = Condition("m", "t")


def test_json_has_the_fixed_keys():
    trials = grid(cliff(3000), [2000, 4000], 30)
    values = json.loads(json.dumps(summary_json(Results(trials, summarize(trials))), allow_nan=False))
    axes = {"model", "task", "settings", "filler", "layout", "strategy"}
    assert values["format"] == 1
    assert set(values["conditions"][0]) >= axes | {"length", "n", "statuses", "score", "low", "high", "metrics"}
    assert set(values["reach"][0]) >= axes | {
        "state",
        "reason",
        "threshold",
        "baseline",
        "chance",
        "tokens",
        "low",
        "high",
    }
    assert "length" not in values["reach"][0]


def test_no_trials_and_no_scores_are_not_zeros():
    assert findings(summarize([])) == []
    summary = summarize(grid(lambda c, p: "pending", [1000], 5))
    assert [(row.n, row.score, row.low) for row in summary.conditions] == [(0, None, None)] * 2
    assert summary.reach[0].state == "withheld"
    assert "10 of 10 trials have no score: 10 pending." in findings(summary)


@pytest.mark.parametrize("status", ["cut_off", "a status from the future"])
def test_trials_without_a_score_leave_bounds(status):
    summary = summarize(grid(lambda c, p: status if c.length and p % 2 else 1, [1000], 40))
    row = summary.conditions[1]
    assert (row.n, row.score, row.worst, row.best, row.doubtful) == (20, 1, 0.5, 1, True)
    assert row.statuses == {"scored": 20, status: 20}
    assert any("anywhere from 50% to 100%" in sentence for sentence in findings(summary))


def test_metrics_failures_and_spending():
    used = {"calls": 3, "input_tokens": 100, "cached_tokens": 25, "cost": 0.5, "seconds": 2.0}
    trials = [
        Trial(1, BASELINE, 0, "scored", score=1, metrics={"f1": 1, "deviation": 0}, **used),
        Trial(2, BASELINE, 1, "scored", score=0, metrics={"f1": 0.5, "deviation": 8}, failure="near_miss", **used),
        Trial(3, BASELINE, 2, "scored", score=0, metrics={"f1": 0}, failure="refusal", **used),
        Trial(4, BASELINE, 3, "overflow", calls=1),
    ]
    (row,) = summarize(trials).conditions
    assert row.metrics == {"f1": 0.5, "deviation": 4}
    assert list(row.metric_intervals) == ["f1"]
    assert row.failures == {"near_miss": 1, "refusal": 1}
    assert (row.spending.calls, row.spending.cost, row.spending.cached_share) == (10, 1.5, 0.25)
    trials[0].cost = None
    assert summarize(trials).conditions[0].spending.cost is None


def test_a_problem_counts_in_each_of_its_slices():
    tags = [("a",), ("a", "b"), ()]
    trials = [Trial(n, BASELINE, n, "scored", score=n % 2, slices={"tag": t}) for n, t in enumerate(tags)]
    slices = summarize(trials, by="tag").slices
    assert [(row.slice, row.n, row.score) for row in slices] == [("(none)", 1, 0), ("a", 2, 0.5), ("b", 1, 1)]
    with pytest.raises(InputError, match="did you mean 'tag'"):
        summarize(trials, by="tags")
    with pytest.raises(InputError, match="no slices"):
        summarize([replace(trials[0], slices={})], by="tag")


@pytest.mark.parametrize("options", [{"threshold": 85}, {"threshold": 0}, {"absolute": float("nan")}])
def test_a_bar_outside_the_scale_is_refused(options):
    with pytest.raises(InputError, match=r"such as 0\.85"):
        summarize([], **options)
