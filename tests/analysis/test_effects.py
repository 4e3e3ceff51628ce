import pytest
from analysis.made_up import cliff, grid

from longreach.analysis.contrasts import places
from longreach.analysis.summary import summarize
from longreach.report.prose.findings import findings

LAYOUTS = ["ANB", "ABN", "NAB", "NABN", "NANBN"]


def failing(weak):
    """A reader that mostly fails where `weak(length, places of the evidence)`."""
    return lambda c, p: 0.2 if c.length and weak(c.length, places(c.layout)) else 0.95


def named(trials):
    return {effect.kind for effect in summarize(trials).causes}


@pytest.mark.parametrize(
    ("weak", "kinds"),
    [
        (lambda length, at: (at[-1] - at[0]) * length > 2000, {"distance"}),
        (lambda length, at: any(0.3 < place < 0.7 for place in at), {"depth"}),
        (lambda length, at: any(0.3 < place < 0.4 for place in at), set()),
        (lambda length, at: at[0] == 0, {"depth"}),
        (lambda length, at: length > 2000, {"length"}),
        (lambda length, at: False, set()),
    ],
    ids=["distance", "blind middle", "blind where only a split layout looks", "blind start", "length", "sound"],
)
def test_each_weakness_is_told_from_the_others(weak, kinds):
    assert named(grid(failing(weak), [1000, 4000], 40, layouts=LAYOUTS)) == kinds


def test_a_noisy_sound_reader_is_seldom_given_a_cause():
    runs = [grid(lambda c, p: 0.7, [1000, 2000, 4000], 30, layouts=LAYOUTS, seed=seed) for seed in range(40)]
    summaries = [summarize(trials) for trials in runs]
    assert sum(any(e.p < 0.05 for e in summary.effects) for summary in summaries) > 10
    assert sum(any(e.clear for e in summary.effects) for summary in summaries) <= 2


def test_a_sweep_of_one_split_layout_names_no_cause():
    summary = summarize(grid(cliff(2000), [1000, 4000], 30, layouts=["ANB"]))
    assert not summary.causes
    assert "run the layouts ABN and NAB too" in findings(summary)[1]
    trials = grid(lambda c, p: c.layout != "ANB", [2000], 30, layouts=["ANB"])
    trials += grid(lambda c, p: c.layout != "ANB", [3000], 30, layouts=LAYOUTS[:3])[30:]
    assert not any("run the layouts" in sentence for sentence in findings(summarize(trials)))


def test_a_blind_depth_is_found_there_and_nowhere_else():
    depths = [f"depth:{depth}%" for depth in (0, 25, 50, 75, 100)]
    summary = summarize(grid(lambda c, p: c.layout != "depth:25%", [4000], 10, layouts=depths))
    assert [e.condition.layout for e in summary.effects if e.kind == "depth" and e.is_loss] == ["depth:25%"]
    assert any("a depth of 25% costs 100 points against the other depths" in s for s in findings(summary))


@pytest.mark.parametrize(
    ("setting", "easy", "hard", "kind", "words"),
    [
        ("direction", "forward", "backward", "direction", "asking backward costs 50 points"),
        ("needles", 2, 10, "hops", "a chain of 10 needles costs 50 points against one of 2"),
        ("hops", 1, 4, "hops", "a chain of 4 hops costs 50 points against one of 1"),
    ],
)
def test_settings_are_set_against_the_easiest(setting, easy, hard, kind, words):
    trials = grid(lambda c, p: p % 2, [1000], 40, settings=((setting, hard),))
    trials += grid(lambda c, p: 1, [1000], 40, settings=((setting, easy),))
    assert named(trials) == {kind}
    assert any(words in sentence for sentence in findings(summarize(trials)))


def test_a_strategy_shows_its_gain_and_its_price():
    trials = grid(lambda c, p: not c.length or p % 2, [1000], 40, calls=1, input_tokens=1000, cost=0.01)
    trials += grid(lambda c, p: 1, [1000], 40, strategy="medoid:3", calls=3, input_tokens=3000, cost=0.03)
    sentence = findings(summarize(trials))[-1]
    assert "medoid:3 gains 50 points against asking directly" in sentence
    assert "3 calls, 3 times the tokens and 3 times the cost" in sentence


def test_a_loss_that_unscored_trials_could_undo_names_no_cause():
    trials = grid(lambda c, p: "error" if p >= 12 else c.layout != "ANB", [4000], 60, layouts=LAYOUTS[:3])
    (effect,) = (e for e in summarize(trials).effects if e.kind == "distance")
    assert (effect.clear, effect.doubtful, effect.worst, effect.best) == (True, True, -1, pytest.approx(0.6))
    assert not named(trials)
