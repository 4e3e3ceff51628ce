"""The review page, in Chromium, and its server."""

import http.client
import json
from contextlib import ExitStack

import pytest
from reviewing import Served

from longreach.report.data.review_scores import reviewed_scores
from longreach.sources.questions.sets import read_question_set
from longreach.store.reviews import read_reviews
from longreach.store.run import Store
from longreach.workflows.review.server import open_items
from standin import Reader
from standin.firms import careful_writer, make_firms, save_rows

MARKUP = "<img src=x onerror='window.ran=1'></p><script>window.ran=1</script>&amp;"
# Presses the key for undo at the first moment at which the page says that the review is finished.
UNDO_ONCE_FINISHED = """() => {
  const message = document.getElementById("message");
  new MutationObserver((_, observer) => {
    if (!message.textContent.startsWith("Everything is reviewed")) return;
    observer.disconnect();
    setTimeout(() => document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "u", bubbles: true })));
  }).observe(message, { childList: true });
}"""


@pytest.fixture
def firms(tmp_path):
    firms = make_firms(tmp_path / "docs", count=4)
    for firm in firms:
        (tmp_path / "docs" / firm.path).write_text(f"{firm.text} {MARKUP}")
    save_rows(tmp_path / "q.jsonl", [{"id": n} | firm.row | {"tags": [MARKUP[:-5]]} for n, firm in enumerate(firms)])
    return firms


@pytest.fixture
def serve(tmp_path, firms):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(Served(tmp_path / name, tmp_path / "docs" if "." in name else None))


@pytest.fixture
def tab(browser):
    """Opens a tab on a server and waits for some text. No script may fail in any of the tabs."""
    context, errors = browser.new_context(viewport={"width": 900, "height": 500}), []

    def open_tab(server, text="Question 1 of 4"):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)
        page.get_by_text(text).wait_for()
        return page

    yield open_tab
    assert not errors


def press(page, key, then):
    page.keyboard.press(key)
    page.get_by_text(then).first.wait_for()


def decisions(path):
    return [question.review for question in read_question_set(path).questions]


def assert_markup_is_text(page, *selectors):
    assert all(MARKUP in page.inner_text(selector) for selector in selectors)
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("window.ran") is None


def assert_in_view(page, text):
    box = page.get_by_text(text).bounding_box()
    assert 0 <= box["y"] <= page.viewport_size["height"] - box["height"]


@pytest.mark.browser
def test_a_decision_changes_its_own_cell_and_undo_restores_it(tab, serve, firms, tmp_path):
    lines = [",Query,Ground truth,document,source,Doc,Order,comment,comment,delta,Review"]
    lines += [f"{n},Who is {n}?,Ann|Bo,{firms[n].path},Anna,x,007,one,two,-3.5%,{{}}" for n in range(2)]
    text, path = "\n".join(lines), tmp_path / "own.csv"
    path.write_text(text.format("TODO", "ask about the date"))
    page = tab(serve("own.csv"), "0 of 2 reviewed")
    press(page, "a", "Your note: ask about the date")
    press(page, "r", "Everything is reviewed")
    assert path.read_text() == text.format("accepted", "rejected; ask about the date")
    assert decisions(path) == ["accepted", "rejected"]
    press(page, "u", "1 of 2 reviewed")
    page.get_by_text("Undone").wait_for()
    press(page, "Control+z", "Question 1 of 2")
    assert path.read_text() == text.format("TODO", "ask about the date")


@pytest.mark.browser
def test_questions_are_edited_by_keyboard_and_no_typing_is_lost(tab, serve, firms, tmp_path):
    path = tmp_path / "q.jsonl"
    original = path.read_text()
    page = tab(serve("q.jsonl"))
    assert page.inner_text("mark") == firms[0].row["quote"].rstrip(".")
    assert_markup_is_text(page, "#sources")
    press(page, "a", "Question 2 of 4")
    assert path.read_text() == original.replace("]}\n", '], "review": "accepted"}\n', 1)

    press(page, "e", "Save and accept")
    page.fill("[name=quote] textarea", "Words that are not there")
    press(page, "Control+Enter", "Not saved. The quotation is not in the document")
    page.keyboard.press("Escape")
    assert not page.is_visible("#message")

    press(page, "e", "Save and accept")
    page.keyboard.type(" Are you sure?")
    page.get_by_text("Add an answer").click()
    page.keyboard.insert_text(MARKUP)
    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.reload())")
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    press(page, "Control+Enter", "Question 3 of 4")
    press(page, "ArrowLeft", "Question 2 of 4")
    assert_markup_is_text(page, "#answers")
    saved = json.loads(path.read_text().splitlines()[1])
    assert (saved["id"], saved["answer"], saved["review"]) == (1, [firms[1].auditor, MARKUP], "accepted")
    assert "Are you sure?" in saved["question"]
    press(page, "u", "Undone")
    assert read_question_set(path).questions[1].answers == (firms[1].auditor,)
    assert (tmp_path / "q.jsonl.orig").read_text() == original


@pytest.mark.browser
def test_another_tab_or_program_is_never_overwritten(tab, serve, tmp_path):
    path, server = tmp_path / "q.jsonl", serve("q.jsonl")
    first, second = tab(server), tab(server)
    press(first, "r", "Question 2 of 4")
    press(second, "a", "Not saved. This question was changed in another tab")
    assert (second.inner_text("#decision"), decisions(path)) == ("rejected", ["rejected", "", "", ""])

    path.write_text(path.read_text().partition("\n")[2])
    second.reload()
    second.get_by_text("Question 1 of 3").wait_for()
    press(first, "a", "is accepted and saved")
    assert decisions(path) == ["accepted", "", ""]

    press(second, "ArrowRight", "Question 2 of 3")
    for page, field, value in ((first, "tags", "mine"), (second, "answer", "theirs")):
        press(page, "e", "Save and accept")
        page.fill(f"[name={field}] textarea", value)
    press(second, "Control+Enter", "is accepted and saved")
    press(first, "Control+Enter", "save again")
    press(first, "Control+Enter", "is accepted and saved")
    both = read_question_set(path).questions[1]
    assert (both.answers, both.tags) == (("theirs",), ("mine",))

    path.write_text("".join(path.read_text().splitlines(keepends=True)[:2]))
    press(first, "r", "removed from q.jsonl")
    assert decisions(path) == ["accepted", "accepted"]


@pytest.mark.browser
def test_one_gesture_is_one_decision(tab, serve, tmp_path):
    page = tab(serve("q.jsonl"))
    page.hover("[data-key=r]")
    for count in (1, 2):  # The second click comes after the first is saved, as it does on a quick machine.
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.get_by_text("Question 2 of 4").wait_for()
    for key, then in (("Enter", "Question 3 of 4"), ("a", "Question 4 of 4")):
        for _ in range(4):
            page.keyboard.down(key)
            page.get_by_text(then).wait_for()
        page.keyboard.up(key)
    press(page, "ArrowLeft", "Question 3 of 4")
    assert decisions(tmp_path / "q.jsonl") == ["rejected", "rejected", "accepted", ""]


@pytest.mark.browser
def test_a_failed_save_is_in_view_and_the_tab_outlives_a_restart(tab, firms, tmp_path):
    path = save_rows(tmp_path / "q.jsonl", [firm.row | {"answer": "A long answer.\n" * 80} for firm in firms])
    served = Served(path, tmp_path / "docs")
    with served as server:
        page = tab(server)
        page.set_viewport_size({"width": 360, "height": 400})
        with server.turn:
            press(page, "a", "Not saved yet")
            assert_in_view(page, "Not saved yet")
        page.get_by_text("Question 1 is accepted and saved").wait_for()
    press(page, "r", "Not saved. The server does not answer")
    assert_in_view(page, "Not saved.")
    with served:
        page.get_by_text("Connected again. Your last decision was not saved").wait_for()
        press(page, "r", "Question 3 of 4")
    assert decisions(path) == ["accepted", "rejected", "", ""]


@pytest.mark.browser
def test_the_rows_that_need_a_look_are_listed_and_can_be_mended(tab, serve, firms, tmp_path):
    faults = [{}, {"document": "gone.txt"}, {"answer": ""}, {"quote": "Words that are not there"}]
    path = save_rows(tmp_path / "q.jsonl", [firm.row | fault for firm, fault in zip(firms, faults, strict=True)])
    page = tab(serve("q.jsonl"))
    page.select_option("#filter", label="Need a look (3)")
    page.get_by_text("There is no document 'gone.txt'").wait_for()
    press(page, "a", "Not saved.")
    for field, value, then in (("document", firms[1].path, "has no value"), ("answer", "Bo", "A quotation is not in")):
        press(page, "e", "Save and accept")
        page.fill(f"[name={field}] textarea", value)
        press(page, "Control+Enter", then)
    assert page.inner_text("#place") == "Question 3 of 3"
    assert decisions(path) == ["", "accepted", "accepted", ""]


@pytest.mark.browser
def test_verdicts_correct_the_score_and_follow_a_growing_run(tab, serve, firms, cli, standin, tmp_path):
    reply = f"{' or '.join(firm.auditor for firm in firms)}. {MARKUP}" + "\nMore." * 40
    model = standin(Reader(script=lambda prompt: reply))
    flags = ["--docs", "docs", "--questions", "q.jsonl", "--judge", "contains", "--lengths", 0, "--out", "run"]
    cli("run", "doc-qa", model.flags, flags, "--samples", 2)
    server = serve("run")
    page, other = tab(server, "Verdict 1 of 2"), tab(server, "Verdict 1 of 2")
    assert_markup_is_text(page, "#sources", "#reply")
    assert page.inner_text("#sources h3") in {firm.path for firm in firms}
    press(page, "ArrowRight", "Confirm or overturn this verdict first")
    page.evaluate("document.getElementById('reply').scrollTop = 200")
    press(page, "o", "Verdict 2 of 2")
    assert page.evaluate("document.getElementById('reply').scrollTop") == 0
    press(other, "c", "Not saved. This verdict was reviewed in another tab")
    with Store.write(tmp_path / "run"):
        press(page, "c", "Another process")
    page.evaluate(UNDO_ONCE_FINISHED)
    press(page, "o", "Undone")
    with Store.read(tmp_path / "run") as store:
        assert list(read_reviews(store).values()) == [False]
    press(page, "c", "Everything is reviewed")

    def figures():
        with Store.read(tmp_path / "run") as store:
            found = reviewed_scores(store)[0]
        return found.judged.value, found.agreement.value, found.corrected.value, found.wrongly_passed

    assert figures() == (1, 0.5, 0.5, 1)
    cli("rescore", "run", "--judge", "exact")
    assert figures() == (0, 0.5, 0.5, 0)
    cli(
        "run",
        "doc-qa",
        model.flags,
        [flag if flag != "contains" else "exact" for flag in flags],
        "--samples",
        4,
        "--reuse",
    )
    page.reload()
    page.get_by_text("2 of 4 reviewed").wait_for()
    page.select_option("#filter", label="Need a look (2)")
    page.get_by_text("judges disagree").wait_for()


def test_the_server_wants_loopback_its_token_and_its_host(serve, tmp_path):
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
    first = f"/items/{server.items.overview().items[0].id}"
    assert status(f"/?token={server.token}") == status(first, **token) == 200
    assert status("/") == status("/?token=wrong") == status("/items") == status(first, reject) == 403
    assert status(f"/?token={server.token}", Host=f"other.invalid:{server.server_port}") == 403
    assert status(first, reject, Origin="http://other.invalid", **token) == 403
    assert status("/q.jsonl", **token) == 404
    assert status("/items/4", **token) == status(first, reject, **token) == 409
    for body in ("[", "[]", '{"decision": "maybe"}', '{"decision": "accepted", "fields": {"question": 1}}'):
        assert status(first, body, **token) == 400
    assert not any(decisions(tmp_path / "q.jsonl"))
    assert serve("q.jsonl").token != server.token


def test_a_written_set_knows_its_documents_and_another_needs_them(cli, standin, firms):
    model = standin(Reader(script=careful_writer))
    cli("questions", "docs", model.flags, "--samples", 1)
    items = open_items("questions.jsonl", None)
    assert "Ltd" in items.item(items.overview().items[0].id)["sources"][0]["parts"][1]
    assert "--docs" in cli("review", "q.jsonl").err
    assert "no column 'asked'" in cli("review", "q.jsonl", "--docs", "docs", "--columns", "question=asked").err
    cli("run", "needle", model.flags, "--lengths", 0, "--samples", 1, "--out", "run")
    assert "no verdicts" in cli("review", "run").err
