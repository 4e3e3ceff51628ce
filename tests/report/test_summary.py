"""What `longreach summary` prints."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.made_runs import at, make_run, rate
from rich.cells import cell_len

from longreach.analysis.corrected_scores import review_order
from longreach.cli.terminal import safe
from longreach.report.data.reading import read_results, read_runs
from longreach.report.prose.figures import hundredths, money, rounded
from longreach.report.terminal.plain import summary_lines
from longreach.store.reviews import judged_trials, save_review
from longreach.store.run import Store
from longreach.study.definition import Study

FALLING = {at(0): rate(30), at(1000): rate(30), at(4000): rate(6)}


@pytest.fixture
def summary(cli, tmp_path):
    """The lines of the summary of a made-up run, with single spaces."""

    def of(outcomes, *flags, **options):
        done = cli("summary", make_run(tmp_path / "run", outcomes, **options), list(flags))
        assert done.status == 0, done.err
        return [" ".join(line.split()) for line in done.out.splitlines()]

    return of


def test_shared_axes_head_the_table_and_each_score_has_its_interval(summary):
    assert summary(FALLING)[:6] == [
        "m on needle",
        "synthetic filler, scatter",
        "length score 95% interval n",
        "0 100% 88–100 30",
        "1k 100% 88–100 30",
        "4k 20% 8–39 30",
    ]


def test_a_setting_that_some_conditions_lack_is_a_column(summary):
    lines = summary({at(0, mode=None): rate(30), at(0, mode="hard"): rate(3)})
    assert lines[1:4] == ["mode length score 95% interval n", "0 100% 88–100 30", "hard 0 10% 2–27 30"]


def test_unscored_trials_are_counted_with_reasons_and_bounds(summary):
    lines = summary({at(0): rate(30), at(2000): [1.0] * 10 + ["cut_off"] * 20, at(8000): ["overflow", "novel"] * 15})
    assert "2k 100%? 69–100 10 20 cut_off 33–100" in lines
    assert any(line.startswith("8k – – 0 15 overflow, 15 novel") for line in lines)
    assert {"cut_off 20 why cut_off", "overflow 15 why overflow", "novel 15 why novel"} <= set(lines)
    assert "90 trials: 40 scored, 20 cut_off, 15 overflow, 15 novel." in lines


def test_a_run_without_any_score_still_has_a_summary_and_a_page(summary, cli):
    assert "6 trials: 6 pending." in summary({at(0): ["pending"] * 3, at(500): ["pending"] * 3})
    assert cli("report", "run").status == 0


def test_estimated_lengths_and_what_they_count_are_marked(summary, cli):
    notes = {"estimated": ["m"], "identity": {"needle": {"count": "filler"}}}
    lines = summary(FALLING, notes=notes)
    assert "~4k 20% 8–39 30" in lines
    assert any("estimated tokens of filler" in line for line in lines)
    assert {(c["count"], c["estimated"]) for c in cli("summary", "run", "--json").json["conditions"]} == {
        ("filler", True)
    }


def test_the_studys_metric_comes_first(summary):
    trials = [{"score": 0.0, "metrics": {"absolute_deviation": 0.5, "f1": 1.0}}] * 30
    lines = summary({at(0): trials}, notes={"studies": [{"task": ["needle"], "metric": "f1"}]})
    assert lines[1:3] == ["length f1 score 95% interval n absolute_deviation", "0 100% (88–100) 0% 0–12 30 0.5"]


def test_strategies_show_their_gain_and_what_a_scored_trial_takes(summary):
    voted = [{"score": 1.0, "calls": 3, "input_tokens": 6150, "output_tokens": 30, "cost": 0.03}] * 29
    blocked = {"status": "blocked", "input_tokens": 0, "cost": None}
    lines = summary({at(0): rate(30), at(2000): rate(0), at(2000, strategy="medoid:3"): [*voted, blocked]}, cost=0.01)
    assert "direct 1 2.06k $0.010 1.00" in lines
    assert any(re.fullmatch(r"medoid:3 \+100\* \+7\d to \+100 29 3 6.18k \$0.030 1.00", line) for line in lines)


def test_slices_divide_each_condition(summary):
    lines = summary(FALLING, "--by", "tag", slices=lambda n: {"tag": ("early" if n < 6 else "late",)})
    table = lines[lines.index("m on needle, by tag") :]
    assert table[3:9] == [
        *("early 0 100% 54–100 6", "1k 100% 54–100 6", "4k 100% 54–100 6"),
        *("late 0 100% 86–100 24", "1k 100% 86–100 24", "4k 0% 0–14 24"),
    ]


def distance_run(folder):
    """The shipped study with 32 published entries."""
    metrics = dict.fromkeys(("f1", "precision", "recall", "exact_match", "right_pair", "refusal"), 1.0)
    outcomes = {
        at(length, "ANB", task="distance", direction=direction, model="模型/a-long-name-for-a-model"): rate(30)
        for direction in ("forward", "backward")
        for length in (0, 1000, 2000, 3000)
    }
    study = Study.load("paper/distance-gap").model_dump(mode="json", exclude_unset=True)
    return make_run(folder, outcomes, notes={"studies": [study]}, metrics=metrics)


def test_published_figures_stand_beside_the_users(cli, tmp_path):
    lines = [" ".join(line.split()) for line in cli("summary", distance_run(tmp_path / "run")).out.splitlines()]
    own = next(n for n, line in enumerate(lines) if line.startswith("f1 forward ▸"))
    assert "100% (88–100)" in lines[own]
    assert lines[own + 3].startswith("gpt-4 98.8% 79.2%")
    published = cli("summary", "run", "--json").json["published"]
    assert len(published) == 32
    for entry in published:
        assert [m["length"] for m in entry["measured"]] == [0, 1000, 2000, 3000]
        assert all(m["settings"] == entry["settings"] and m["value"] == 1 for m in entry["measured"])


def test_a_published_gain_meets_the_paired_gain(summary):
    entry = {"source": "Paper", "model": "old", "strategy": "medoid:3", "metric": "gain", "values": {"any": 0.14}}
    other = entry | {"source": "Unrelated", "strategy": "medoid:5"}
    outcomes = {at(0): rate(30), at(2000): rate(15), at(2000, strategy="medoid:3"): rate(30)}
    lines = summary(outcomes, notes={"studies": [{"task": ["needle"], "published": [entry, other]}]})
    assert lines[lines.index("old +14.0") - 1].startswith("▸ m +50 (+")
    assert not any("Unrelated" in line for line in lines)


@pytest.mark.parametrize("width", [40, 80, 100])
def test_no_figure_is_lost_at_any_width(tmp_path, width):
    with Store.read(distance_run(tmp_path / "run")) as store:
        results = read_results(read_runs([store]))
    narrow, wide = ([line.text for line in summary_lines(results, w, safe)] for w in (width, 1000))

    def figures(lines):
        return sorted(re.findall(r"[\d.]+%|\d+–\d+", "\n".join(lines)))

    assert figures(narrow) == figures(wide)
    assert width < 80 or max(map(cell_len, narrow)) <= width


def test_models_are_compared_on_the_same_problems(summary, cli):
    worse = {at(0, model="w"): rate(30), at(1000, model="w"): rate(3), at(4000, model="w"): rate(0)}
    assert any(re.fullmatch(r"w needle -55 -\d+ to -\d+ 60 worse", line) for line in summary(FALLING | worse))
    [difference] = cli("summary", "run", "--json").json["differences"]
    assert (difference["model"], difference["against"]) == ("w", "m")
    assert difference["difference"] == pytest.approx(-0.55)


def test_a_search_is_shown_with_the_bar_that_it_aimed_at(cli, tmp_path):
    make_run(tmp_path / "run", FALLING, notes={"job": {"kind": "reach", "threshold": 0.5, "absolute": None}})
    assert cli("summary", "run", "--json").json["reach"][0]["threshold"] == 0.5
    assert cli("summary", "run", "--json", "--threshold", 0.85).json["reach"][0]["threshold"] == 0.85


def test_rulers_averages_are_shown(summary, cli):
    outcomes = {
        at(length, task=task): [{"score": score, "metrics": {"recall": score}}] * 30
        for task, scores in (("ruler/vt", (1.0, 1.0)), ("ruler/cwe", (1.0, 0.5)))
        for length, score in zip((4096, 8192), scores, strict=True)
    }
    lines = summary(outcomes)
    assert any(line.startswith("average 87.5%") for line in lines)
    assert "is 4Ki tokens" in " ".join(lines)
    assert cli("summary", "run", "--json").json["ruler"][0]["effective_length"] == 4096


def test_a_review_corrects_the_judges_score(cli, tmp_path):
    with Store.write(make_run(tmp_path / "run", {at(0): rate(30)})) as store:
        for trial in store.trials.all():
            store.trials.save_verdict(trial, "judge")
        for number, trial in enumerate(review_order(judged_trials(store))[:10]):
            save_review(store, trial.id, number >= 2)
    assert re.search(r"10 of 30 +80% \(44–97\) +100% \(88–100\) +80% ", cli("summary", "run").out)
    assert cli("summary", "run", "--json").json["review"][0]["wrongly_passed"] == 2


HOSTILE = "\x1b[2J[bold]x[/] | <img src=x> [a](http://b) *c*\n# d"


def test_users_text_stays_text_in_a_terminal(summary):
    outcomes = {at(0, model=HOSTILE): [1.0, {"status": "error", "reason": HOSTILE}]}
    text = "\n".join(summary(outcomes, notes={"warnings": [HOSTILE]}))
    assert "\x1b" not in text
    assert text.count(r"\x1b[2J[bold]x[/]") >= 2


def test_markdown_has_whole_tables_and_no_markup_of_the_users(cli, tmp_path):
    from markdown_it import MarkdownIt

    outcomes = {at(0, note=note): [1.0, {"status": "error", "reason": HOSTILE}] for note in (HOSTILE[4:40], "a_b _c_")}
    text = cli("summary", make_run(tmp_path / "run", outcomes, notes={"warnings": [HOSTILE]}), "--markdown").out
    page = MarkdownIt("commonmark").enable("table").render(text)
    assert set(re.findall(r"<(\w+)", page)) == {
        "h1",
        "h2",
        "p",
        "ul",
        "li",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert "[bold]x[/] | &lt;img src=x&gt; [a](http://b) *c* # d</td>" in page
    assert ">a_b _c_</td>" in page
    assert cli("summary", "run", "--markdown", "--json").status == 2


@given(st.floats(0.00001, 0.99999))
def test_rounding_never_makes_a_share_none_or_all(share):
    assert 0 < float(hundredths(share)) < 100
    assert abs(float(hundredths(share)) - share * 100) <= 0.5


def test_sums_keep_their_size():
    assert [money(d) for d in (None, 0, 0.000042, 0.5, 1234.5)] == [
        "unknown",
        "$0.00",
        "$0.000042",
        "$0.50",
        "$1,234.50",
    ]
    assert [rounded(n) for n in (0, 999, 999_900, 12_345)] == ["0", "999", "1M", "12.3k"]


def test_what_a_run_left_out_is_in_the_summary_its_json_and_the_report(cli, tmp_path):
    inputs = {"sentences": ["40 of 41 questions are usable."], "left_out": [{"name": "<b>.pdf", "reason": "damaged"}]}
    run = make_run(tmp_path / "run", FALLING, notes={"inputs": inputs})
    assert cli("summary", run, "--json").json["inputs"] == inputs
    assert re.search(r"(?s)40 of 41 questions are usable.*<b>\.pdf +damaged", cli("summary", run).out)
    assert cli("report", run).status == cli("report", run, "--redact").status == 0
    page, redacted = ((run / name).read_text("utf-8") for name in ("report.html", "report-redacted.html"))
    assert re.search(r"(?s)40 of 41 questions are usable.*&lt;b&gt;\.pdf", page)
    assert ".pdf" not in redacted
    assert "left out 1 input" in redacted
