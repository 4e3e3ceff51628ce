"""The review page, in Chromium, and its server."""

import http.client
import json
from contextlib import ExitStack

import pytest
from reviewing import Served

from longreach.core.errors import InputError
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
# The request reaches the server, and then fails. Playwright's `route` can take hold late, and catch the one after it.
LOSE_THE_NEXT_ANSWER = """() => {
  const real = fetch;
  window.fetch = async (...request) => {
    window.fetch = real;
    await real(...request);
    throw new TypeError("Failed to fetch");
  };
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
        settle(page)
        return page

    yield open_tab
    assert not errors


def settle(page):
    """Waits until the page takes keys again. It ignores them while it loads or saves, when some text is already new."""
    page.wait_for_function("() => !busy")


def press(page, key, then):
    settle(page)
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
    page.focus("[data-key=r]")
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


@pytest.fixture
def many(tmp_path):
    """Writes a set of twelve questions, of which the first `decided` are accepted."""

    def write(decided=0):
        firms = make_firms(tmp_path / "docs", count=12)
        rows = [firm.row | {"review": "accepted" if n < decided else ""} for n, firm in enumerate(firms)]
        return save_rows(tmp_path / "q.jsonl", rows)

    return write


@pytest.fixture
def verdicts(many, cli, standin, tmp_path):
    """Makes a run with eight verdicts, and returns a function that lists its decisions in the page's order."""
    many()
    flags = ["--docs", "docs", "--questions", "q.jsonl", "--judge", "contains", "--lengths", 0, "--out", "run"]
    cli("run", "doc-qa", standin(Reader()).flags, flags, "--samples", 8)
    return lambda: [item.decision for item in open_items(str(tmp_path / "run"), None).overview().items]


def reword(page, text, then="and saved"):
    press(page, "e", "Save and accept")
    page.fill("[name=question] textarea", text)
    press(page, "Control+Enter", then)


def rewrite(path, change):
    save_rows(path, change([json.loads(line) for line in path.read_text().splitlines()]))


@pytest.mark.browser
@pytest.mark.parametrize("where", ["tab", "spreadsheet", "restart"])
def test_a_reworded_question_is_shown_in_place_of_its_old_wording(tab, many, tmp_path, where):
    path, text = many(), "Which firm checks the books?"
    served = Served(path, tmp_path / "docs")
    with ExitStack() as running:
        server = running.enter_context(served)
        page, other = tab(server, "Question 1 of 12"), tab(server, "Question 1 of 12")
        for each in (page, other):
            for number in (2, 3):
                press(each, "ArrowRight", f"Question {number} of 12")
        if where == "spreadsheet":
            rewrite(path, lambda rows: [*rows[:2], rows[2] | {"question": text}, *rows[3:]][::-1])
        else:
            reword(other, text)
        if where == "restart":
            running.close()
            running.enter_context(served)
        press(page, "r", "shows the latest version")
        assert page.inner_text("#question") == text
        assert "rejected" not in decisions(path)
        press(page, "r", "is rejected and saved")
    assert [q.text for q in read_question_set(path).questions if q.review == "rejected"] == [text]


@pytest.mark.browser
def test_no_other_question_takes_the_place_of_a_removed_one(tab, serve, tmp_path):
    path, page = tmp_path / "q.jsonl", tab(serve("q.jsonl"))
    press(page, "ArrowRight", "Question 2 of 4")
    rewrite(path, lambda rows: [rows[0], *rows[2:]])
    press(page, "r", "This question is gone")
    page.keyboard.press("r")
    press(page, "ArrowRight", "Question 2 of 3")
    assert decisions(path) == ["", "", ""]
    rewrite(path, lambda rows: rows[:2])
    press(page, "a", "Question 2 is accepted and saved")
    assert (page.inner_text("#place"), page.locator("#message.error").count()) == ("Question 1 of 2", 0)


@pytest.mark.browser
def test_questions_decided_in_another_tab_are_passed_over(tab, serve, many):
    path, server = many(decided=5), serve("q.jsonl")
    page, other = tab(server, "Question 6 of 12"), tab(server, "Question 6 of 12")
    press(other, "ArrowRight", "Question 7 of 12")
    for number in (7, 8, 9):
        press(other, "r", f"Question {number} is rejected")
    for number in (6, 10):
        press(page, "a", f"Question {number} is accepted")
    assert decisions(path)[5:] == ["accepted", "rejected", "rejected", "rejected", "accepted", "", ""]

    # Overruling one of them on purpose does not lead on to the others.
    for number in (10, 9, 8, 7):
        press(page, "ArrowLeft", f"Question {number} of 12")
    press(page, "a", "Question 11 of 12")


@pytest.mark.browser
def test_keys_typed_ahead_do_not_overrule_another_tab(tab, serve, tmp_path):
    server = serve("q.jsonl")
    page, other = tab(server), tab(server)
    press(other, "r", "Question 2 of 4")
    # Each key comes a tenth of a second after the server has answered the first, by the page's own clock.
    page.evaluate("""async () => {
      for (let times = 0; times < 4; times++) {
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true }));
        do await new Promise((resolve) => setTimeout(resolve, 100)); while (saving);
      }
    }""")
    page.get_by_text("It is now rejected").wait_for()
    assert decisions(tmp_path / "q.jsonl") == ["rejected", "", "", ""]


@pytest.mark.browser
def test_undo_leaves_another_tabs_decision_and_the_form_names_what_it_replaces(tab, serve, tmp_path):
    server = serve("q.jsonl")
    page, other = tab(server), tab(server)
    press(page, "a", "Question 2 of 4")
    press(other, "r", "It is now accepted")
    press(other, "r", "Question 2 of 4")
    press(page, "u", "Not undone. Question 1 has been changed")
    assert decisions(tmp_path / "q.jsonl") == ["rejected", "", "", ""]
    reword(other, "Theirs?")
    reword(page, "Mine?", "That replaces its new question, “Theirs?”")
    press(page, "Control+Enter", "Question 2 is accepted")
    assert read_question_set(tmp_path / "q.jsonl").questions[1].text == "Mine?"


@pytest.mark.browser
@pytest.mark.parametrize("target", ["q.jsonl", "run"])
def test_keys_decide_only_where_they_are_aimed_at_the_item(tab, serve, verdicts, tmp_path, target):
    yes, no, name = ("c", "o", "Overturned") if target == "run" else ("a", "r", "Rejected")
    page = tab(serve(target), "Verdict 1 of" if target == "run" else "Question 1 of")
    page.click(f"[data-key={yes}]")
    page.get_by_text("and saved").wait_for()
    for key in ("Space", "Enter", f"Alt+{no}", f"Meta+{yes}", "Control+Alt+z", "Control+Shift+z"):
        page.keyboard.press(key)
        settle(page)
    for composing in ({"isComposing": True}, {"keyCode": 229}):
        page.dispatch_event("#item", "keydown", {"key": no, "bubbles": True} | composing)
        settle(page)
    page.click("#filter")
    page.keyboard.type(name)
    page.keyboard.press("Escape")
    page.focus("#filter")
    for letter in f"{name} not reviewed, all".replace(" ", ""):
        page.keyboard.press(letter)
        settle(page)
    made = verdicts() if target == "run" else decisions(tmp_path / target)
    assert made[0] and not any(made[1:])
    assert page.is_visible("#hint")
    page.keyboard.press("Escape")
    page.select_option("#filter", "waiting")
    settle(page)
    press(page, no, "2 of")


@pytest.mark.browser
def test_one_of_two_equal_rows_is_reworded(tab, serve, firms, tmp_path):
    path = save_rows(tmp_path / "q.jsonl", [firms[0].row] * 3)
    page = tab(serve("q.jsonl"), "Question 1 of 3")
    original = path.read_text()
    reword(page, "Who audits it?")
    assert (page.inner_text("#place"), page.locator("#message.error").count()) == ("Question 2 of 3", 0)
    press(page, "r", "Question 3 of 3")
    found = [(q.text == "Who audits it?", q.review) for q in read_question_set(path).questions]
    assert found == [(True, "accepted"), (False, "rejected"), (False, "")]
    press(page, "u", "Question 2 of 3")
    press(page, "u", "Question 1 of 3")
    assert path.read_text().replace(', "review": ""', "") == original


@pytest.mark.browser
def test_verdicts_leave_no_gap_in_silence_and_pass_over_another_tabs(tab, serve, verdicts):
    server = serve("run")
    page, other = tab(server, "Verdict 1 of 8"), tab(server, "Verdict 1 of 8")
    page.select_option("#filter", "waiting")
    settle(page)
    press(page, "ArrowRight", "Confirm or overturn this verdict first")
    press(page, "c", "Verdict 2 of 8")
    other.reload()
    other.get_by_text("Verdict 2 of 8").wait_for()
    press(page, "c", "Verdict 3 of 8")
    press(other, "o", "It is now confirmed")
    press(other, "ArrowRight", "Verdict 3 of 8")
    for number in (4, 5):
        press(other, "o", f"Verdict {number} of 8")
    press(page, "u", "Undone")
    press(page, "c", "Verdict 5 of 8")
    assert verdicts()[:5] == ["confirmed", "confirmed", "overturned", "overturned", ""]
    press(page, "u", "verdict 2 is not reviewed, so 2 reviews after that gap do not count")
    press(other, "c", "Verdict 5 is confirmed")
    other.reload()
    other.get_by_text("so 3 reviews after that gap").wait_for()


@pytest.mark.browser
def test_a_save_that_hangs_for_minutes_is_reported_once_it_is_made(browser, serve, tmp_path):
    server, page = serve("q.jsonl"), browser.new_page()
    # Minutes pass in a moment.
    page.add_init_script("{ const real = AbortSignal.timeout; AbortSignal.timeout = (ms) => real(window.limit ?? ms) }")
    page.goto(server.url)
    page.get_by_text("Question 1 of 4").wait_for()
    page.evaluate("window.limit = 1")
    with server.turn:
        press(page, "r", "Not saved yet")
        page.evaluate("window.limit = undefined")
    page.get_by_text("Question 1 is rejected and saved").wait_for()
    assert decisions(tmp_path / "q.jsonl") == ["rejected", "", "", ""]


@pytest.mark.browser
@pytest.mark.parametrize(("target", "key"), [("q.jsonl", "r"), ("run", "o")])
def test_a_save_whose_answer_is_lost_is_found_and_can_be_undone(tab, serve, verdicts, target, key):
    page = tab(serve(target), "Verdict 1 of" if target == "run" else "Question 1 of")
    page.evaluate(LOSE_THE_NEXT_ANSWER)
    press(page, key, "Connected again. Your last decision was saved.")
    assert page.inner_text("#counts").startswith("1 of")
    press(page, "u", "Undone: this is not reviewed again")


@pytest.mark.browser
def test_a_save_that_fails_before_a_reconnect_stays_on_show(tab, firms, tmp_path):
    served = Served(tmp_path / "q.jsonl", tmp_path / "docs")
    with served as server:
        page = tab(server)
    press(page, "ArrowRight", "The server does not answer")
    press(page, "r", "not saved")
    with served:
        page.get_by_text("Connected again").wait_for()
        press(page, "ArrowRight", "Question 2 of 4")
        assert "was not saved: check question 1" in page.inner_text("#message.error")
        press(page, "ArrowLeft", "Question 1 of 4")
        press(page, "r", "Question 1 is rejected and saved")
        assert page.locator("#message.error").count() == 0


@pytest.mark.browser
def test_a_spreadsheet_does_not_erase_decisions_in_silence(tab, serve, tmp_path):
    path, page = tmp_path / "q.jsonl", tab(serve("q.jsonl"))
    original = path.read_text()
    for lock in (tmp_path / "~$q.jsonl", tmp_path / ".~lock.q.jsonl#"):
        lock.touch()
        press(page, "a", f"delete {lock.name}")
        lock.unlink()
    assert path.read_text() == original
    for number in (2, 3):
        press(page, "a", f"Question {number} of 4")
    path.write_text(original)
    press(page, "ArrowLeft", "Another program has erased 2 of your decisions")


def test_a_quotation_with_other_words_is_not_in_the_document(firms, tmp_path, cli, standin):
    firm, other = firms[:2]
    true = f"The auditor of {firm.name} Ltd is {firm.auditor}."
    wrong = [true.replace(" is ", " is not "), true.replace(firm.name, other.name), true.replace(" is ", " was ")]
    rows = [firm.row | {"quote": quote} for quote in [*wrong, true.upper()]]
    items = open_items(str(save_rows(tmp_path / "q.jsonl", rows)), str(tmp_path / "docs"))
    shown = [items.item(listed.id) for listed in items.overview().items]
    assert ["A quotation is not in the document." in item["flags"] for item in shown] == [True, True, True, False]
    edit = {"decision": "accepted", "seen": shown[3]["version"], "fields": {"quote": wrong[:1]}}
    with pytest.raises(InputError, match="not in the document"):
        items.decide(shown[3]["id"], edit)

    def careless_writer(prompt):
        reply = careful_writer(prompt)
        return reply and reply.replace(" Ltd is ", " Ltd is not ", 1)

    cli("questions", "docs", standin(Reader(script=careless_writer)).flags, "--samples", 1)
    refused = (tmp_path / "questions.jsonl.calls" / "rejected-questions.jsonl").read_text().splitlines()
    assert {json.loads(line)["reason"] for line in refused} == {"quote"}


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
