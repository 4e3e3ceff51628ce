"""The tasks on a user's documents."""

import json

import pytest

from longreach.conformance import check_task
from longreach.core.seeds import Draw
from longreach.tasks.base import make_task
from standin import Reader, http_error
from standin.firms import fair_judge, graded, make_firms, pair_row, save_rows
from standin.judge import in_exam
from standin.solvers import solve

DEPTHS = [f"depth:{depth}%" for depth in (0, 25, 50, 75, 100)]


@pytest.fixture
def firms(tmp_path):
    firms = make_firms(tmp_path / "docs")
    rows = [firm.row | {"tags": ["even" if n % 2 == 0 else "odd"]} for n, firm in enumerate(firms)]
    save_rows(tmp_path / "q.jsonl", rows + [pair_row(firms, n) for n in range(10)])
    return firms


@pytest.fixture
def settings(firms, tmp_path):
    return {"docs": str(tmp_path / "docs"), "questions": str(tmp_path / "q.jsonl")}


@pytest.fixture
def run(cli, firms):
    def command(server, *flags, task="doc-qa"):
        return cli("run", task, server.flags, "--docs", "docs", "--questions", "q.jsonl", "--out", "run", *flags)

    return command


def prompts(cli):
    return [t["messages"][-1]["content"] for t in cli("export", "run", "--prompts").lines if t["length"]]


def marked(task, problem, reply):
    return task.score(problem, task.read(reply, True), reply)


@pytest.mark.parametrize("name", ["doc-qa", "doc-multi", "doc-cite", "doc-abstain"])
def test_it_conforms(name, settings):
    check_task(name, lambda p: solve(p).reply, settings=settings, lengths=(2_000,), second_process=name == "doc-cite")


def test_a_blind_spot_at_a_quarter_is_found_there_and_nowhere_else(cli, standin, run):
    server = standin(Reader(blind=(0.15, 0.37), script=fair_judge))
    done = run(server, "--lengths", "2k", "--layouts", ",".join(DEPTHS), "--samples", 12, "--judge", server.model())
    assert done.status == 0, done.err
    scores = {row["layout"]: row["score"] for row in cli("summary", "run", "--json").json["conditions"]}
    assert scores == {None: 1} | {depth: int(depth != "depth:25%") for depth in DEPTHS}
    assert all(1968 <= t["prompt_tokens"] <= 2000 for t in cli("export", "run").lines if t["length"])
    # The rules decided each bare answer and each refusal.
    assert all(in_exam(call["prompt"]) for call in server.calls if graded(call["prompt"]))


@pytest.mark.parametrize("filler", [[], ["--filler", "docs"], ["--filler", "more"]])
def test_no_copy_of_the_answers_document_is_a_distractor(cli, standin, run, firms, tmp_path, filler):
    text, other = firms[0].text, firms[1].text.replace(firms[1].name, "Other")
    copies = {"exact": text, "near": text.upper() + " Signed.", "within": f"{other} {text} {firms[2].text[:200]}"}
    make_firms(tmp_path / "more")
    for name, copy in (copies | {"excerpt": text[len(text) // 3 :]}).items():
        for folder in ("docs", "more"):
            (tmp_path / folder / f"{name}.txt").write_text(copy)
    save_rows(tmp_path / "q.jsonl", [firms[0].row | {"quote": "", "question": f"Auditor, take {n}?"} for n in range(8)])
    done = run(standin(), "--lengths", "3k", *filler)
    assert done.status == 0, done.err
    assert [prompt.lower().count(firms[0].auditor.lower()) for prompt in prompts(cli)] == [1] * 8


@pytest.mark.real_model
def test_similar_distractors_are_on_the_documents_own_topic(cli, standin, run, firms):
    done = run(standin(), "--lengths", 700, "--samples", 6, "--set", "distractors=random,similar")
    assert done.status == 0, done.err
    topics = {"random": [], "similar": []}
    for trial in (t for t in cli("export", "run", "--prompts").lines if t["length"]):
        shown = {firm.topic for firm in firms if firm.text in trial["messages"][-1]["content"]}
        topics[trial["settings"]["distractors"]].append(len(shown))
    assert topics["similar"] == [1] * 6 and max(topics["random"]) > 1


def test_too_few_documents_says_how_many_tokens_there_are(standin, run):
    server = standin()
    done = run(server, "--lengths", "50k")
    assert done.status == 2 and not server.calls
    assert 3_000 < int(done.err.split("It has ")[1].split()[0].replace(",", "")) < 5_000


def test_scores_are_sliced(cli, standin, run):
    run(standin(), "--lengths", 0)
    for by, counts in {
        "tag": {"even": 15, "odd": 15},
        "folder": {"ships": 10, "bread": 10, "music": 10},
        "type": {"txt": 20, "md": 10},
        "length": {"under 2k characters": 30},
    }.items():
        assert {row["slice"]: row["n"] for row in cli("summary", "run", "--json", "--by", by).json["slices"]} == counts


def test_a_judge_that_fails_leaves_trials_unjudged_until_it_works(cli, standin, run):
    def hedging(prompt):
        return "Hard to say." if graded(prompt) else solve(prompt) and f"Ann Other or {solve(prompt).reply}."

    server = standin(Reader(script=hedging))
    assert run(server, "--lengths", 0, "--samples", 3, "--judge", server.model()).status == 3
    assert {(t["status"], t["score"]) for t in cli("export", "run").lines} == {("unjudged", None)}
    server.intercept = lambda call: graded(call["prompt"]) and http_error(400, "filtered", "content_filter")
    again = cli("resume", "run")
    assert again.status == 3 and "longreach rescore run --judge MODEL" in again.err
    server.intercept, server.readers["reader"].script = None, fair_judge
    assert cli("resume", "run").status == 0
    assert [t["score"] for t in cli("export", "run").lines] == [1] * 3
    assert len([call for call in server.asked if not graded(call["prompt"])]) == 3


def test_another_judge_needs_no_completion_and_keeps_the_earlier_verdicts(cli, standin, run):
    server = standin(Reader(script=lambda p: fair_judge(p) or (solve(p) and f"It is {solve(p).reply}, I see.")))
    run(server, "--lengths", 0, "--samples", 3, "--judge", server.model())
    calls = len(server.calls)
    for judge, score in (("exact", 0), ("f1", 0.5), ("contains", 1), (server.model(), 1)):
        assert cli("rescore", "run", "--judge", judge).status == 0
        assert [t["score"] for t in cli("export", "run").lines] == [pytest.approx(score)] * 3
    assert len(server.calls) == calls
    assert "the answer is not the gold" in cli("show", "run", 1).out


def test_a_wrong_document_is_named_with_its_line(cli, standin, run, firms, tmp_path):
    wrong = firms[1].row | {"document": f"../x{firms[1].name}x"}
    save_rows(tmp_path / "q.jsonl", [firms[0].row, wrong])
    done = run(standin(), "--lengths", 0)
    assert done.status == 0 and "line 2" in done.err and wrong["document"] in done.err
    assert [trial["gold"] for trial in cli("export", "run").lines] == [firms[0].auditor]
    save_rows(tmp_path / "q.jsonl", [wrong])
    done = run(standin(), "--lengths", 0)
    assert done.status == 2 and "no question to ask" in done.err and "line 1" in done.err


def test_rejected_questions_are_not_asked(settings, firms, tmp_path):
    save_rows(tmp_path / "q.jsonl", [firms[0].row | {"review": "Rejected - duplicate"}, firms[1].row, firms[1].row])
    task = make_task("doc-qa", settings)
    assert (task.size(), task.problem(Draw(0, 0)).gold) == (1, firms[1].auditor)


def test_a_citation_needs_the_answer_the_source_and_the_quotation(settings, firms):
    task = make_task("doc-cite", settings)
    problem = task.problem(Draw(0, 0))
    gold, source, quote = problem.gold, problem.data["source"], problem.data["quote"]

    def parts(answer=gold, source=source, quote=quote, form='Answer: {}\nSource: {}\nQuote: "{}"'):
        reply = form.format(answer, source, quote)
        score = task.trace(problem, task.read(reply, True), marked(task, problem, reply), lambda: "Far away it rained.")
        return score.value, *score.metrics.values()

    assert parts() == parts(form="**Answer:** {} **Source:** [Document {}] **Quote:** “{}” (line 4)") == (1, 1, 1, 1)
    assert parts(form=json.dumps({"answer": "%", "source": "%", "quote": "%"})[1:-1].replace("%", "{}")) == (1, 1, 1, 1)
    assert parts(answer="Nobody") == (0, 0, 1, 1)
    assert parts(source=f"{source}, 1") == (0, 1, 0, 1)
    assert parts(quote=quote.replace(" is ", " was ")) == parts(quote="The") == (0, 1, 1, 0)
    assert parts(quote="Far away it rained") == (0, 1, 1, 1)
    assert task.read(f"Answer: {gold}\nSource: {source}\nQuote: The aud", False) is None


@pytest.mark.parametrize(
    ("reply", "score", "hallucination", "declined"),
    [(None, 1, 0, 0), ("Ann Other", 0, 1, 0), ("NOT FOUND", 0.5, 0, 1), ("The text does not say.", 0.5, 0, 1)],
)
def test_hallucination_stands_beside_wrongly_declining(cli, standin, run, reply, score, hallucination, declined):
    run(
        standin(Reader(script=lambda prompt: fair_judge(prompt) or reply)),
        "--lengths",
        "1k",
        "--samples",
        10,
        task="doc-abstain",
    )
    for row in cli("summary", "run", "--json").json["conditions"]:
        found = row["score"], row["metrics"]["hallucination"], row["metrics"]["wrongly_declined"]
        assert found == (score, hallucination, declined)


def test_a_judge_knows_a_refusal_that_the_rules_do_not(cli, standin, run):
    def script(prompt):
        data = graded(prompt)
        return "Search me." if not data else "Correct" if "do not say" in data["reference"] else "Incorrect"

    server = standin(Reader(script=script))
    run(server, "--lengths", 0, "--samples", 2, "--judge", server.model(), task="doc-abstain")
    assert [(t["score"], t["metrics"].get("hallucination")) for t in cli("export", "run").lines] == [(0, None), (1, 0)]


@pytest.mark.parametrize("study", ["paper/swim", "paper/swim-size", "paper/swim-needle"])
def test_the_shipped_studies_run_on_a_users_documents(cli, standin, run, study):
    done = run(standin(window=2256), "--samples", 2, task=study)
    assert done.status == 0, done.err
    trials = cli("export", "run").lines
    assert {t["score"] for t in trials} == {1} and max(t["length"] for t in trials) == 2000
    assert ("claude-2.1" in done.out) == (study == "paper/swim")
