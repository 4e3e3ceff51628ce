import random

import pytest

from longreach.analysis.corrected_scores import corrected_scores, review_order
from longreach.core.results import Condition, Trial

CONDITION = Condition("model", "doc-qa")


def judged(truth, rng, lenient, first=0):
    """The judge is wrong 15% of the time, always in one direction."""
    share = sum(right != lenient for right in truth) / len(truth)
    flips = [right != lenient and rng.random() < 0.15 / share for right in truth]
    return [Trial(first + n, CONDITION, n, "scored", score=float(truth[n] != flip)) for n, flip in enumerate(flips)]


@pytest.mark.parametrize("lenient", [True, False])
def test_the_corrected_interval_covers_the_truth_and_the_judges_does_not(lenient):
    rng, found = random.Random(0), []
    for run in range(100):
        truth = [rng.random() < 0.6 for _ in range(300)]
        trials = judged(truth, rng, lenient, first=300 * run)
        found.append(corrected_scores(trials, {t.id: truth[t.problem] for t in review_order(trials)[:60]})[0])
    assert sum(f.corrected.low <= 0.6 <= f.corrected.high for f in found) >= 95
    assert sum(f.judged.low <= 0.6 <= f.judged.high for f in found) <= 5
    assert sum(f.corrected.value for f in found) / 100 == pytest.approx(0.6, abs=0.02)
    assert sum(f.agreement.value for f in found) / 100 == pytest.approx(0.85, abs=0.02)
    assert max(f.corrected.high - f.corrected.low for f in found) < 0.35
    assert not any(f.wrongly_failed if lenient else f.wrongly_passed for f in found)


def test_only_an_unbroken_start_of_the_order_counts():
    trials = review_order([Trial(n, CONDITION, n, "scored", score=1.0) for n in range(20)])
    assert corrected_scores(trials, {trials[5].id: False}) == []
    overall, own = corrected_scores(trials, {trials[0].id: True, trials[1].id: True, trials[5].id: False})
    assert (overall.condition, own.condition, own.agreement.n, own.corrected.value) == (None, CONDITION, 2, 1)
    assert own.corrected.low < 0.5  # Two reviews that agree prove little.


def test_with_everything_reviewed_the_judge_plays_no_part():
    trials = [Trial(n, CONDITION, n, "scored", score=1.0) for n in range(10)]
    corrected = corrected_scores(trials, dict.fromkeys(range(10), False))[0].corrected
    assert (corrected.value, corrected.low, corrected.high) == (0, 0, pytest.approx(0.3085, abs=1e-3))
