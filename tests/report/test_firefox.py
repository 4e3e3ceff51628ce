"""The main paths of both pages in Firefox."""

import shutil

import pytest
from report.made_runs import make_profile
from reviewing import Served

import longreach
from longreach.sources.questions.sets import read_question_set
from standin.firms import make_firms, save_rows

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("needs Firefox on PATH")
    from firefox import Firefox

    with Firefox(program, tmp_path_factory.mktemp("firefox")) as started:
        yield started


def test_questions_are_decided_edited_and_undone(firefox, tmp_path):
    path = save_rows(tmp_path / "q.jsonl", [firm.row for firm in make_firms(tmp_path / "docs", count=4)])
    with Served(path, tmp_path / "docs") as server:
        firefox.goto(server.url)
        firefox.wait_for("Question 1 of 4")
        firefox.click("[data-key=r]", times=2)
        firefox.wait_for("Question 2 of 4")
        for keys, then in [("e", "Save and accept"), ("!", ""), ("Control Enter", "Question 3 of 4")]:
            firefox.press(*keys.split())
            firefox.wait_for(then)
        for key, then in [("a", "Question 4 of 4"), ("u", "Undone")]:
            firefox.press(key)
            firefox.wait_for(then)
    questions = read_question_set(path).questions
    assert [(q.review, "!" in q.text) for q in questions[:3]] == [("rejected", False), ("accepted", True), ("", False)]
    assert not firefox.errors


def test_the_report_shows_its_verdict_and_opens_a_point(firefox, tmp_path):
    firefox.goto(longreach.load(make_profile(tmp_path, {1000: 30, 4000: 3})).report().as_uri())
    firefox.wait_for("Keep prompts under about")
    assert firefox.evaluate("document.querySelector('.picture .shown').getBoundingClientRect().width") > 2
    firefox.click("#length [data-c='2'] .hit")
    firefox.wait_for("The code of box 3 is 7003.")
    assert firefox.evaluate("document.querySelector('dialog h2').textContent") == "m on needle at 4k tokens"
    closed = "new Promise(done => { document.querySelector('dialog').onclose = () => done(true); history.back(); })"
    assert firefox.evaluate(closed)
    # The saved file is caught on its way to the download.
    firefox.evaluate("""void (window.saved = new Promise(done => {
        URL.createObjectURL = blob => (done(blob), "#");
        HTMLAnchorElement.prototype.click = () => {};
    }))""")
    firefox.click("#length [data-save=png]")
    assert firefox.evaluate("saved.then(blob => blob.type === 'image/png' && blob.size > 10000)")
    assert not firefox.errors
