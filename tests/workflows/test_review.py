"""The review page, in Chromium, and its server."""

import http.client
import json
import threading

import pytest

from longreach.report.data.review_scores import reviewed_scores
from longreach.sources.questions.sets import read_questions
from longreach.store.run import Store
from longreach.workflows.review.server import ReviewServer, open_items
from standin import Reader
from standin.firms import careful_writer, graded, make_firms, save_rows

MARKUP = "<img src=x onerror='window.ran=1'></p><script>window.ran=1</script>&amp;"


@pytest.fixture
def firms(tmp_path):
    firms = make_firms(tmp_path / "docs", count=4)
    for firm in firms:
        (tmp_path / "docs" / firm.path).write_text(f"{firm.text} {MARKUP}")
    save_rows(tmp_path / "q.jsonl", [firm.row | {"tags": [MARKUP[:-5]], "owner": "Ann"} for firm in firms])
    return firms


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(target, docs="docs"):
        servers.append(ReviewServer(open_items(str(tmp_path / target), docs and str(tmp_path / docs))))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def press(page, key, then):
    page.keyboard.press(key)
    page.get_by_text(then).wait_for()


def opened(browser, server, first):
    page = browser.new_page()
    page.goto(server.url)
    page.get_by_text(first).wait_for()
    return page


def assert_markup_is_text(page, *selectors):
    assert all(MARKUP in page.inner_text(selector) for selector in selectors)
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("window.ran") is None


@pytest.mark.browser
def test_questions_are_accepted_edited_and_rejected_by_keyboard(browser, serve, firms, tmp_path):
    path = tmp_path / "q.jsonl"
    original = path.read_bytes()
    page = opened(browser, serve("q.jsonl"), "Question 1 of 4")
    assert page.inner_text("mark") == firms[0].row["quote"].rstrip(".")
    assert_markup_is_text(page, "#sources")
    press(page, "a", "Question 2 of 4")
    assert [q.review for q in read_questions(path)] == ["accepted", "", "", ""]
    press(page, "r", "Question 3 of 4")
    press(page, "e", "Save and accept")
    page.keyboard.type(" Are you sure?")
    page.fill("[name=quotes]", "Words that are not there")
    press(page, "Control+Enter", "not in the document")
    assert read_questions(path)[2].review == ""
    page.fill("[name=quotes]", firms[2].row["quote"])
    page.fill("[name=answers]", f"{firms[2].auditor}\n{MARKUP}")
    press(page, "Control+Enter", "Question 4 of 4")
    press(page, "ArrowLeft", "Question 3 of 4")
    assert_markup_is_text(page, "#answers")
    saved = read_questions(path)
    assert [q.review for q in saved] == ["accepted", "rejected", "accepted", ""]
    assert "Are you sure?" in saved[2].text and saved[2].answers == (firms[2].auditor, MARKUP)
    assert all(q.others == {"owner": "Ann"} for q in saved)
    assert (tmp_path / "q.jsonl.orig").read_bytes() == original

    save_rows(path, [firm.row for firm in firms[:2]])
    press(page, "a", "changed elsewhere")
    page.reload()
    page.get_by_text("Question 1 of 2").wait_for()


@pytest.mark.browser
def test_verdicts_are_confirmed_and_overturned_and_correct_the_score(browser, serve, firms, cli, standin, tmp_path):
    verdict = json.dumps({"reason": f"Fine: {MARKUP}", "verdict": "correct"})
    model = standin(Reader(script=lambda prompt: verdict if graded(prompt) else MARKUP))
    flags = ["--docs", "docs", "--questions", "q.jsonl", "--judge", model.model(), "--lengths", 0, "--out", "run"]
    cli("run", "doc-qa", model.flags, flags)
    page = opened(browser, serve("run"), "Verdict 1 of 4")
    assert_markup_is_text(page, "#sources", "#reply", "#reason")
    press(page, "ArrowRight", "Confirm or overturn this verdict first")
    press(page, "o", "Verdict 2 of 4")
    with Store.write(tmp_path / "run"):
        press(page, "c", "Another process")
    press(page, "c", "Verdict 3 of 4")
    page.reload()
    page.get_by_text("2 of 4 reviewed, 1 overturned").wait_for()

    def figures():
        with Store.read(tmp_path / "run") as store:
            found = reviewed_scores(store)[0]
        return found.judged.value, found.agreement.value, found.corrected.value, found.wrongly_passed

    assert figures() == (1, 0.5, 0.5, 1)
    cli("rescore", "run", "--judge", "exact")
    assert figures() == (0, 0.5, 0.5, 0)


def test_the_server_wants_loopback_its_token_and_its_host(serve, firms, tmp_path):
    server = serve("q.jsonl")
    assert server.server_address[0] == "127.0.0.1"

    def status(path, body=None, **headers):
        connection = http.client.HTTPConnection(*server.server_address)
        try:
            connection.request("POST" if body else "GET", path, body, headers)
            return connection.getresponse().status
        finally:
            connection.close()

    token, reject = {"X-Token": server.token}, '{"decision": "rejected"}'
    assert status(f"/?token={server.token}") == status("/items/0", **token) == 200
    assert status("/") == status("/?token=wrong") == status("/items") == status("/items/0", reject) == 403
    assert status(f"/?token={server.token}", Host=f"other.invalid:{server.server_port}") == 403
    assert status("/items/0", reject, Origin="http://other.invalid", **token) == 403
    assert status("/items/4", **token) == status("/q.jsonl", **token) == 404
    for body in ("[", "[]", '{"decision": "maybe"}', '{"decision": "accepted", "question": 1}'):
        assert status("/items/0", body, **token) == 400
    assert not any(q.review for q in read_questions(tmp_path / "q.jsonl"))


def test_a_written_set_knows_its_documents_and_another_needs_them(cli, standin, serve, firms):
    model = standin(Reader(script=careful_writer))
    cli("questions", "docs", model.flags, "--samples", 1)
    assert "Ltd" in serve("questions.jsonl", docs=None).items.item(0)["sources"][0]["parts"][1]
    assert "--docs" in cli("review", "q.jsonl").err
    cli("run", "needle", model.flags, "--lengths", 0, "--samples", 1, "--out", "run")
    assert "no verdicts" in cli("review", "run").err
