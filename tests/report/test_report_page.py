"""The page in Chromium."""

import random
import re
import struct
from xml.etree import ElementTree

import pytest
from report.made_runs import at, make_profile, make_run, rate

import longreach
from longreach.store.run import Store
from standin.firms import make_firms, pair_row, save_rows

pytestmark = pytest.mark.browser

HOSTILE = (
    '</script></title></svg><!--data--><img src=x onerror="window.hit=1"><script>window.hit=1</script>{{ 7*7 }}&lt;\x01'
)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if it then asks for anything, or logs or throws an error."""
    problems = []

    def open_page(path, **options):
        page = browser.new_page(**options)
        page.on("request", lambda r: r.url == path.as_uri() or r.url.startswith("data:") or problems.append(r.url))
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(path.as_uri())
        return page

    yield open_page
    assert problems == []


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A run that has every kind of chart."""
    refusals = [{"score": 0.0, "failure": "refusal"}] * 30
    outcomes = {at(0): rate(30), at(0, task="distance"): rate(30)}
    for length in (1000, 4000):
        outcomes |= {at(length, f"depth:{depth}%"): rate(30) for depth in (0, 50, 100)}
        outcomes[at(length, "ANB", task="distance")] = [{"score": float(length < 2000), "positions": (9, length)}] * 30
    outcomes[at(4000, "depth:50%")] = refusals
    outcomes[at(4000, "depth:50%", "medoid:3")] = [{"score": 1.0, "calls": 3, "input_tokens": 12_000}] * 30
    outcomes[at(16_000, "depth:0%")] = ["overflow"] * 30
    outcomes |= {at(4000, layout, task="distance"): rate(28) for layout in ("ABN", "NAB")}
    folder = tmp_path_factory.mktemp("run")
    make_run(folder, outcomes, notes={"models": {"m": {"window": 8192}}}, slices=lambda n: {"tag": ("ab"[n % 2],)})
    return longreach.load(folder).report()


@pytest.mark.parametrize("width", [360, 1280])
def test_every_kind_of_chart_is_drawn_within_its_frame(visit, report, width):
    page = visit(report, viewport={"width": width, "height": 800})
    drawn = page.eval_on_selector_all("section:has(figure)", "all => all.map(section => section.id)")
    assert drawn == ["length", "depth", "distance", "layouts", "failures", "remedies", "slices", "unscored"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    outside = """all => all.filter(text => {
        const own = text.getBoundingClientRect(), frame = text.closest("figure").getBoundingClientRect();
        return own.left < frame.left || own.right > frame.right || own.bottom > frame.bottom;
    }).map(text => text.textContent)"""
    assert page.eval_on_selector_all("svg text", outside) == []
    sizes = "all => all.map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"
    assert min(page.eval_on_selector_all("figure text", sizes)) >= 11
    assert page.locator("#layouts .terms").text_content().count("the evidence stands together, at the end") == 1


def test_on_a_phone_close_stays_in_view_back_closes_and_focus_is_never_hidden(visit, report):
    page = visit(report, viewport={"width": 360, "height": 640})
    dialog, cell = page.locator("dialog"), page.locator("#depth [data-c]").first
    cell.click()
    dialog.evaluate("dialog => dialog.scrollTop = dialog.scrollHeight")
    assert 0 < page.get_by_role("button", name="Close").bounding_box()["y"] < 100
    page.go_back()
    dialog.wait_for(state="hidden")
    assert page.url == report.as_uri()
    cell.click()
    page.get_by_role("button", name="Close").click()
    page.wait_for_function("() => history.state === null")

    page.evaluate("""() => {
        window.stops = [];
        addEventListener("keyup", ({key}) => {
            const own = document.activeElement, box = own.getBoundingClientRect();
            const bar = document.querySelector("nav").getBoundingClientRect();
            if (key === "Tab") stops.push(!own.closest("nav") && box.top < bar.bottom && box.top + 20 > bar.top);
        });
    }""")
    page.locator("#remedies summary").focus()
    for _ in range(45):
        page.keyboard.press("Shift+Tab")
    assert page.evaluate("stops") == [False] * 45


def test_a_cell_opens_its_trials_with_the_evidence_in_its_surroundings(visit, report):
    page = visit(report)
    page.locator("#depth [data-c]", has_text="depth:50% at 4k").click()
    dialog = page.locator("dialog")
    assert dialog.locator("h2").inner_text() == "m on needle at 4k tokens"
    assert "0% (95% interval 0–12, n = 30)" in dialog.inner_text()
    assert dialog.locator(".badge").all_inner_texts() == ["wrong: refusal"] * 30
    assert dialog.locator("mark").inner_text() == "The code of box 0 is 7000."
    reply, prompt = dialog.locator("dd.block").all_inner_texts()
    assert reply == "It is 0."
    assert all("says nothing" in side for side in prompt.split("The code of box 0 is 7000."))
    page.keyboard.press("Escape")
    assert not dialog.is_visible()


def test_the_keyboard_opens_a_row_and_filters_pick_trials(visit, report):
    page = visit(report)
    page.locator("#scores tr", has_text="NAB").press("Enter")
    page.get_by_role("button", name="wrong 2").click()
    assert page.locator("dialog summary .note").all_inner_texts() == ["problem 28", "problem 29"]


def download(page, button):
    with page.expect_download() as saved:
        button.click()
    return saved.value.path().read_bytes()


def test_charts_and_the_summary_can_be_saved(visit, report, cli):
    page = visit(report)
    figure = page.locator("#depth figure")
    svg = ElementTree.fromstring(download(page, figure.get_by_text("SVG")))
    texts = {node.text: node for node in svg.iter("{http://www.w3.org/2000/svg}text")}
    assert any("Score by depth and length" in text for text in texts if text)
    assert texts["88–100"].get("fill") == "rgb(255, 255, 255)"
    png = download(page, figure.get_by_text("PNG"))
    assert png.startswith(b"\x89PNG")
    assert struct.unpack(">II", png[16:24]) == (3 * int(svg.get("width")), 3 * int(svg.get("height")))
    markdown = download(page, page.get_by_text("Save as Markdown")).decode()
    assert markdown == cli("summary", report.parent, "--markdown").out


def test_dark_mode_is_for_screens_and_paper_is_white(visit, report):
    page = visit(report, color_scheme="dark")
    paper = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(paper) == "rgb(16, 20, 27)"
    page.emulate_media(media="print")
    assert page.evaluate(paper) == "rgb(255, 255, 255)"
    assert not page.locator("nav").is_visible()


def test_hostile_text_stays_text(visit, tmp_path):
    names = {"model": HOSTILE, "filler": HOSTILE, "note": HOSTILE}
    trials = [{"score": 0.0, "failure": HOSTILE, "metrics": {HOSTILE: 1}}, {"status": HOSTILE, "reason": HOSTILE}] * 3
    study = {"task": ["needle"], "title": HOSTILE, "description": HOSTILE, "system": HOSTILE}
    study["published"] = [{"source": HOSTILE, "model": HOSTILE, "values": {"0": 1, HOSTILE: 1}}]
    make_run(
        tmp_path,
        {at(length, **names): trials for length in (0, 500, 900)},
        notes={"studies": [study], "warnings": [HOSTILE], "job": {"kind": "profile"}},
        reply=lambda trial: HOSTILE,
        slices=lambda n: {HOSTILE: (HOSTILE + str(n),)},
    )
    page = visit(longreach.load(tmp_path).report())
    ElementTree.fromstring(download(page, page.locator("#length").get_by_text("SVG", exact=True)))
    page.locator("#scores tr[data-c]").last.click()
    assert page.locator("dd.block").first.text_content() == HOSTILE
    assert page.locator(".subject b").text_content() == HOSTILE
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
    assert page.evaluate("window.hit") is None


def test_a_hundred_thousand_trials_fit_in_ten_megabytes(visit, tmp_path):
    outcomes = {at(1000 * n, f"depth:{d}%"): rate(60, 80) for n in range(1, 6) for d in (0, 25, 50, 75, 100)}
    make_run(tmp_path, outcomes, reply=lambda trial: "語" * 900 + random.Random(trial.id).randbytes(900).hex())
    with Store.write(tmp_path) as store:
        for copy in range(1, 50):
            store.database.execute(
                "INSERT INTO trials (condition, problem, status, score) "
                "SELECT condition, problem + ?, status, 1 FROM trials WHERE problem < 80",
                80 * copy,
            )
        assert store.trials.count() == 100_000
    path = longreach.load(tmp_path).report()
    assert 4_000_000 < path.stat().st_size < 10_000_000
    page = visit(path)
    page.locator("#depth [data-c]").last.click()
    assert page.get_by_role("button", name="all 4,000").is_visible()
    page.get_by_text("Show more").click()
    assert page.locator(".trial").count() == 100


def test_a_click_opens_the_point_that_was_clicked(visit, tmp_path):
    # Three models that agree, at lengths so close that their points crowd.
    outcomes = {at(n, model=model): rate(30) for model in "abc" for n in (0, 1000, 1100, 1200, 64_000)}
    page = visit(longreach.load(make_run(tmp_path, outcomes)).report())
    page.locator("#length figure > svg").scroll_into_view_if_needed()
    opened = page.eval_on_selector_all(
        "#length .point",
        """all => all.map(point => {
            const [x, y] = point.getAttribute("d").match(/[\\d.]+/g).map(Number);
            const spot = new DOMPoint(x, y).matrixTransform(point.getScreenCTM());
            return document.elementFromPoint(spot.x, spot.y).closest("[data-c]") === point.parentNode;
        })""",
    )
    assert opened == [True] * 15


def test_the_line_of_a_distance_chart_passes_through_its_points(visit, tmp_path):
    def placed(layout, right, *positions):
        return {at(4000, layout, task="distance"): [{"score": score, "positions": positions} for score in rate(right)]}

    outcomes = placed("ABN", 30, 9, 30) | placed("NABN", 0, 2000, 2021) | placed("ANB", 24, 9, 3900)
    page = visit(longreach.load(make_run(tmp_path, outcomes)).report())
    starts = "all => all.map(path => path.getAttribute('d').split('m')[0].match(/[\\d.]+ [\\d.]+/g))"
    [line], points = (page.eval_on_selector_all(f"#distance {kind}", starts) for kind in (".curve", ".point"))
    assert len(line) == 2
    assert all([corner] in points for corner in line)
    assert float(line[0].split()[1]) < float(line[1].split()[1])


def test_each_of_nine_remedy_charts_has_its_own_title_and_file(visit, tmp_path):
    outcomes = {
        at(length, f"depth:{depth}%", strategy, filler="/home/ann/" + "long/" * 12 + "notes.txt"): rate(right)
        for length in (1000, 2000, 4000)
        for depth in (0, 50, 100)
        for strategy, right in (("direct", 10), ("retrieve", 28))
    }
    page = visit(longreach.load(make_run(tmp_path, outcomes)).report())
    titles = page.locator("#remedies figure h3").all_text_contents()
    assert (len(set(titles)), titles[1]) == (9, "Remedies at 1k tokens: depth:50%")
    names = page.eval_on_selector_all("figure", "all => all.map(figure => figure.dataset.name)")
    assert len(set(names)) == len(names)
    with page.expect_download() as saved:
        page.locator("#remedies").get_by_text("SVG").nth(1).click()
    assert saved.value.suggested_filename == "remedies-at-1k-tokens-depth-50.svg"


def test_a_trial_shows_its_sources_its_quotations_and_what_was_sent(visit, cli, standin, tmp_path):
    firms = make_firms(tmp_path / "docs", count=6, sentences=24)
    rows = [firms[0].row, pair_row(firms, 2)]
    flags = ["--docs", "docs", "--judge", "contains", "--lengths", 1800, "--strategy", "direct", *standin().flags]
    for task, row, strategy in zip(("doc-qa", "doc-multi"), rows, ("retrieve:1", "map-reduce:600"), strict=True):
        save_rows(tmp_path / f"{task}.jsonl", [row])
        assert (
            cli("run", task, flags, "--questions", f"{task}.jsonl", "--strategy", strategy, "--out", task).status == 0
        )
    page = visit(tmp_path / cli("report", "doc-qa", "doc-multi").out.strip())

    def opened(table, strategy):
        page.locator("#scores .table").nth(table).locator("tr", has_text=strategy).click()
        page.locator("dialog dl").wait_for()
        names, values = (page.locator(f"dialog {tag}").all_inner_texts() for tag in ("dt", "dd"))
        marks = sorted(mark.rstrip(".") + "." for mark in page.locator("dialog mark").all_inner_texts())
        page.go_back()
        page.locator("dialog").wait_for(state="hidden")
        return dict(zip(names, values, strict=True)), marks

    fields, marks = opened(0, "direct")
    assert (fields["Source"], marks) == (firms[0].path, [rows[0]["quote"]])
    fields, marks = opened(1, "direct")
    assert (sorted(fields["Source"].split(", ")), marks) == (sorted(rows[1]["document"]), sorted(rows[1]["quote"]))
    fields, marks = opened(0, "retrieve:1")
    assert "retrieve:1 made 1 call in place of the direct prompt" in fields["Strategy"]
    [sent] = (
        t["messages"][0]["content"] for t in cli("export", "doc-qa", "--prompts").lines if t["strategy"] != "direct"
    )
    gaps = re.findall(r"⋯ ([\d,]+) characters ⋯", fields["Prompt"])
    shown = [part.strip("\n") for part in re.split(r"⋯ [\d,]+ characters ⋯", fields["Prompt"])]
    assert all(part in sent for part in shown)
    assert sum(map(len, shown)) + sum(int(gap.replace(",", "")) for gap in gaps) == pytest.approx(len(sent), abs=8)
    assert any(re.fullmatch(r"Call (\d+) of \1", name) for name in opened(1, "map-reduce")[0])


def test_two_profiles_share_a_first_screen_that_follows_the_bar(visit, cli, tmp_path):
    old = make_profile(tmp_path / "old", {1000: 30, 2000: 21, 4000: 20, 8000: 2}, blind_at=8000)
    new = make_profile(tmp_path / "new", {1000: 30, 8000: 30, 16_000: 30, 32_000: 2})
    page = visit(tmp_path / cli("report", old, new).out.strip(), viewport={"width": 1280, "height": 800})
    assert page.inner_text("h1") == "m [new] handles longer prompts than m [old]."
    assert page.locator(".card .subject").all_inner_texts() == [f"m [{f.name}], from the run {f}" for f in (old, new)]
    assert all(re.search(r"m \[(old|new)\]", line) for line in page.locator("#findings li").all_text_contents())
    assert max(box.bounding_box()["y"] + box.bounding_box()["height"] for box in page.locator(".card").all()) < 800
    assert page.locator("#findings").bounding_box()["y"] >= 800
    assert not re.search(r"NABN|gold|n\s=|baseline|depth:|scatter|filler|reach\b", page.inner_text("#verdict")[9:])
    assert "where the answer stands" in page.inner_text(".card")
    depth = [line for line in page.locator("#findings li").all_text_contents() if "evidence at a depth" in line]
    assert depth and all("depth of 50% costs" in line for line in depth)

    usual = page.inner_text(".card h2")
    page = visit(tmp_path / cli("report", old, "--threshold", 0.5).out.strip(), viewport={"width": 360, "height": 640})
    tokens = re.search(r"about (\S+) tokens", page.inner_text("h1"))[1]
    assert tokens not in usual
    assert f"scores fall under the bar at about {tokens} tokens" in page.text_content("#findings")
    assert "keeps 50% of the score" in page.inner_text("#verdict")
    assert page.inner_text("h1") in cli("summary", old, "--threshold", 0.5, "--json").json["recommendation"][0]
    action = page.locator(".reasons dd").last.bounding_box()
    assert action["y"] + action["height"] < 640
