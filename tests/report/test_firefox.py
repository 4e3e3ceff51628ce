"""The main paths of both pages in Firefox."""

import shutil

import pytest
from reviewing import Served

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
