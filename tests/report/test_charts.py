"""What the charts draw, read from their SVG."""

import random
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from report.made_runs import at, rate

from longreach.analysis.depths import scores_by_depth
from longreach.analysis.run_records import Records
from longreach.analysis.summary import summarize
from longreach.core.lengths import format_tokens
from longreach.core.results import Trial
from longreach.report.data.results import Results
from longreach.report.html.charts.causes import effect_charts
from longreach.report.html.charts.depth import depth_charts
from longreach.report.html.charts.length import length_charts
from longreach.report.html.charts.plot import BOTTOM, TOP
from longreach.report.html.page.chapters import chapters

FALLING = {at(0): rate(30), at(1000): rate(30), at(2000): rate(27), at(4000): rate(14), at(8000): rate(3)}


def results_of(outcomes):
    """`outcomes` gives each condition's trials, as a score or as a score with the depth of the evidence."""
    trials = []
    for condition, own in outcomes.items():
        size = condition.length or 50
        for problem, outcome in enumerate(own):
            score, depth = outcome if isinstance(outcome, tuple) else (outcome, None)
            positions = () if depth is None else (20 + round(depth * (size - 50)),)
            trial = Trial(len(trials), condition, problem, "scored", score=score, prompt_tokens=size)
            trials.append(replace(trial, positions=positions))
    return Results(trials, summarize(trials), records=Records())


def at_random_depths(fails, task="needle", lengths=(1000, 2000, 4000)):
    depths = [random.Random(n).random() for n in range(60)]
    outcomes = {at(n, task=task): [(float(not fails(n, depth)), depth) for depth in depths] for n in lengths}
    return {at(0, task=task): [(1.0, 0)] * 60} | outcomes


def shapes(chart, style):
    return [node for node in ElementTree.fromstring(chart.svg).iter() if style in node.get("class", "").split()]


def corners(node):
    numbers = [float(number) for number in re.findall(r"[\d.]+", node.get("d").split("m")[0])]
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def texts(chart, tag="text"):
    return [node.text for node in ElementTree.fromstring(chart.svg).iter(tag)]


def test_points_of_one_trial_are_small_and_clickable_and_the_curve_does_not_follow_them():
    results = results_of(FALLING | {at(1400): [0.0], at(5600): [1.0]})
    [chart] = length_charts(results)
    [curve], [band] = shapes(chart, "fit"), shapes(chart, "band")
    heights = [y for _, y in corners(curve)]
    assert heights == sorted(heights)
    outline = corners(band)
    assert all(outline[n][1] <= y <= outline[-1 - n][1] for n, y in enumerate(heights))
    assert outline[len(heights) - 1][1] < outline[len(heights)][1]
    assert not shapes(chart, "joined")
    assert (len(shapes(chart, "thin")), chart.svg.count("data-c=")) == (2, 7)


@pytest.mark.parametrize(
    "rights", [(0, 0, 1, 0), (15, 30, 30, 30)], ids=["the reach is withheld", "scores rise, which no curve follows"]
)
def test_measured_points_are_joined_where_no_fit_can_be_trusted(rights):
    outcomes = {at(n): rate(right * 4, 120) for n, right in zip((0, 1000, 2000, 4000), rights, strict=True)}
    [chart] = length_charts(results_of(outcomes | {at(3000): [1.0]}))
    assert not shapes(chart, "fit") + shapes(chart, "band")
    assert "fitted" not in chart.subtitle
    assert [len(corners(line)) for line in shapes(chart, "joined")] == [3]


def test_the_chart_that_the_advice_rests_on_is_first_and_alone_marks_its_length():
    flat = {replace(condition, task="kv"): rate(30) for condition in FALLING}
    results = results_of(flat | FALLING)
    first, across, other = next(chapters(results)).charts
    assert [chart.title for chart in (first, other)] == ["Score by length: needle", "Score by length: kv"]
    tokens = results.summary.advice[0].tokens
    assert f"Advised length: about {format_tokens(tokens)}" in texts(first)
    places = [corners(point)[0][0] for point in shapes(first, "point")]
    assert 2000 < tokens < 4000
    assert places[1] < corners(shapes(first, "advised")[0])[0][0] < places[2]
    assert not shapes(other, "advised") + shapes(across, "advised")


def test_an_agents_advised_length_is_marked_where_it_was_sent():
    results = results_of(FALLING)
    [advice] = results.summary.advice
    shifted = replace(results, summary=replace(results.summary, advice=(replace(advice, tokens=20_000),)))
    [plain], [chart] = length_charts(results), length_charts(shifted)
    assert corners(shapes(chart, "advised")[0]) == corners(shapes(plain, "advised")[0])
    assert "Advised length: about 20k" in texts(chart)
    assert f"as your agent counts, which is {format_tokens(advice.sent_tokens)} on this scale" in texts(chart)


@pytest.mark.parametrize(
    ("rights", "kind", "words", "pointed"),
    [
        ((30, 27, 3), "limit", r"Reach about \S+\nlikely \S+ to \S+\nshown to hold up to 1k and to fail at 4k", False),
        ((30, 28, 20), "limit", r"Reach about \S+\nlikely \S+ to 4k, or no limit\nshown to hold up to 1k", True),
        ((30, 30, 30), "no_fall", r"No fall seen up to 4k\nshown to hold up to 4k", False),
        ((30, 28, 23), "unsettled", r"Reach not settled\nprobably holds up to 2k\nshown to hold up to 1k", True),
    ],
)
def test_the_strip_gives_each_kind_of_answer(rights, kind, words, pointed):
    results = results_of({at(0): rate(30)} | {at(1000 * 2**n): rate(right) for n, right in enumerate(rights)})
    [chart] = length_charts(results)
    assert results.summary.reach[0].answer.kind == kind
    assert re.search(words, "\n".join(texts(chart)))
    assert bool(shapes(chart, "span-tip")) == pointed
    assert not re.search(r"(?i)keep prompts|compact at", chart.svg)


def test_among_many_layouts_only_the_weakest_has_a_band():
    flat = {at(n, f"depth:{depth}%"): rate(30) for depth in (0, 25, 75, 100) for n in (1000, 2000, 4000, 8000)}
    [chart] = length_charts(results_of(flat | FALLING))
    assert len(shapes(chart, "fit")) == 5
    assert [band.get("class") for band in shapes(chart, "band")] == ["band s4"]


@pytest.mark.parametrize("lengths", [(4000,), (1000, 4000)], ids=["curve", "heat map"])
@pytest.mark.parametrize("others", [("depth:25%", "depth:75%", "ABN"), ("ABN",), ("depth:50%", "NAB")])
def test_a_depth_that_was_asked_as_a_pattern_is_drawn_and_marked_as_the_cause(lengths, others):
    outcomes = {at(n, layout): rate(30) for n in lengths for layout in (*others, "NABN")}
    results = results_of({at(0): rate(30)} | outcomes | {at(4000, "NABN"): rate(0)})
    [chart] = depth_charts(results)
    assert [cause.condition for cause in results.summary.causes] == [at(4000, "NABN")]
    assert any(tip.startswith("NABN at 4k tokens: 0%") for tip in texts(chart, "title"))
    assert chart.svg.count("data-c=") == len(outcomes)
    assert len({(cell.get("x"), cell.get("y")) for cell in shapes(chart, "cell")}) in (0, len(outcomes))
    assert shapes(chart, "outline")


def test_random_depths_are_scored_in_fifths_with_the_weak_range_marked():
    results = results_of(at_random_depths(lambda length, depth: length > 1000 and 0.4 <= depth <= 0.6))
    [chart] = depth_charts(results)
    assert chart.title == "Score by depth from 2k to 4k tokens"
    assert [corners(point)[0][1] for point in shapes(chart, "dot")] == [TOP, TOP, BOTTOM, TOP, TOP]
    assert sum(int(text[4:]) for text in texts(chart) if text.startswith("n = ")) == 120
    assert len(shapes(chart, "weak")) == 1


def test_a_model_that_reads_all_depths_alike_has_no_weak_range():
    [chart] = depth_charts(results_of(at_random_depths(lambda length, depth: False)))
    assert "No clear weakness" in texts(chart)
    assert not shapes(chart, "weak")


def test_a_problem_asked_at_several_lengths_does_not_narrow_its_depths_interval():
    def middle(lengths):
        summary = results_of(at_random_depths(lambda length, depth: 0.3 <= depth <= 0.7, lengths=lengths)).summary
        [effect] = (effect for effect in summary.effects if effect.kind == "depth")
        return scores_by_depth([summary.reach[0].grounds.series], effect, (0, 0.3, 0.7, 1))[1][1]

    once, thrice = middle((1000,)), middle((1000, 2000, 4000))
    assert thrice.n == 3 * once.n
    assert thrice.high == pytest.approx(once.high)


def test_an_effect_from_random_depths_names_its_depths_lengths_and_tasks():
    def fails(length, depth):
        return length > 1000 and 0.4 <= depth <= 0.6

    results = results_of(at_random_depths(fails) | at_random_depths(fails, "kv"))
    [depths] = depth_charts(results)
    [costs] = (chart for chart in effect_charts(results) if "Cause: depth 40–60% from 2k to 4k" in texts(chart))
    assert depths.title == "Score by depth from 2k to 4k tokens"
    assert all(re.search("(needle and kv|kv and needle) together", chart.subtitle) for chart in (depths, costs))
    assert not costs.subtitle.startswith("Paired")


def test_a_cause_is_shown_though_it_is_the_only_kind_of_effect():
    outcomes = {at(4000, f"depth:{depth}%"): rate(0 if depth == 50 else 30) for depth in (0, 50, 100)}
    [chart] = effect_charts(results_of(outcomes))
    assert "Cause: depth at 4k (depth:50%)" in texts(chart)


def test_a_point_of_one_trial_does_not_stand_for_the_cost_of_length():
    outcomes = at_random_depths(lambda length, depth: 0.4 <= depth <= 0.6) | {at(8000): [(0.0, 0.5)]}
    [chart] = effect_charts(results_of(outcomes))
    assert "length at 4k" in texts(chart)
