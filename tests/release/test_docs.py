"""The manual's commands run as written, but small, and with the stand-in in place of each model."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import longreach
from longreach.cli.main import make_app
from longreach.study.definition import shipped_studies
from standin import Reader
from standin.firms import careful_writer, make_firms

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These wait for a browser, train, read a data set or need two servers. Their flags are checked here, and their own
# tests run them.
ONLY_PARSED = re.compile(
    r"^(review|verify|tune train|run (ruler|quality|paper/fine-tuning) |compare runs/tuning)|--ray|--batch"
    r"|xquad|master_clauses|runs/cuad"
)
# What each kind of command has to print.
PRINTS = {
    "--dry-run": r"\d.* tokens|tokens[\s\S]*\d",
    "run": r"score +95% interval[\s\S]*\d+%",
    "reach": r"Findings[\s\S]*Reach is the longest length",
    "profile": r"Recommendation[\s\S]*Why: [\s\S]*What to do: ",
    "decide": r"Decision[\s\S]*Recommendation",
    "report": r"\.html",
}
SMALL = {"--samples": "2", "--lengths": "1500", "--budget": "40k", "--concurrency": "4"}
APP = """
def answer(question, documents):
    return " ".join(documents)[:200]

def search(question, chunks, k):
    return chunks[:k]
"""


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def commands(page):
    text = page.read_text("utf-8")
    for name, value in re.findall(r"(?m)^([A-Z]+)=(\S+)$", text):
        text = text.replace(f"${name}", value)
    lines = re.findall(r"(?m)^(?:    )?longreach ((?:.*\\\n)*.*)", text)
    lines = [line for line in lines if not re.match(r"(measures|implements) |\w+ RUN", line)]
    return [shlex.split(line.replace("\\\n", " "), comments=True) for line in lines]


def stood_in(arguments):
    sends = "--dry-run" not in arguments and arguments[0] != "build"
    small = SMALL if sends else {"--samples": "2"}
    models, changed = iter(["a", "b"]), []
    pairs = zip([None, *arguments], arguments, strict=False)
    for flag, argument in pairs:
        if (flag == "--model" and not argument.startswith("py/")) or (flag == "--judge" and "/" in argument):
            argument = next(models) if flag == "--model" else "judge"
        changed.append(small.get(flag, argument))
    for flag in ("--base-url", "--context-window"):
        if flag in changed:
            del changed[changed.index(flag) : changed.index(flag) + 2]
    if arguments[0] == "run" and sends:
        changed += [part for flag in ("--samples", "--lengths") if flag not in changed for part in (flag, SMALL[flag])]
    if arguments[0] == "decide" and "--strategy" not in changed:  # Re-ranking is slow, and has tests of its own.
        changed += ["--strategy", "direct", "--strategy", "retrieve:4"]
    return changed + ["--budget", SMALL["--budget"]] * (arguments[0] == "reach" and "--budget" not in changed)


@pytest.fixture
def desk(cli, standin, tmp_path):
    """A folder with the models and the files that the manual speaks of."""
    server = standin(**{name: Reader(script=careful_writer) for name in ("a", "b", "judge")})
    aliases = [
        f"[models.{name}]\nmodel = '{server.model(name)}'\ntokenizer = '{server.tokenizer}'\n"
        for name in server.readers
    ]
    (tmp_path / "longreach.toml").write_text("".join(aliases), encoding="utf-8")
    rows = [firm.row for firm in make_firms(tmp_path / "contracts")]
    with (tmp_path / "set.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    (tmp_path / "contracts" / "lease.txt").write_text("This lease is governed by the law of Ohio.", encoding="utf-8")
    (tmp_path / "family.csv").write_text("parent,child\nAda Orr,Ben Kay\nCy Lam,Di Fox\nEd Roe,Flo Nye\n")
    (tmp_path / "app.py").write_text(APP, encoding="utf-8")
    shutil.copytree(ROOT / "src" / "longreach" / "analysis", tmp_path / "repo")
    (tmp_path / "logs").mkdir()
    chat = [
        {"role": role, "content": f"Step {n} of the plan is {'drafted' if role == 'user' else 'done'}, on day {n * 7}."}
        for n in range(900)
        for role in ("user", "assistant")
    ]
    (tmp_path / "logs" / "chat.jsonl").write_text(json.dumps({"messages": chat}), encoding="utf-8")
    (tmp_path / "gates.py").write_text(blocks(ROOT / "docs" / "extending.md", "python")[0], encoding="utf-8")
    return server


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands(cli, desk, data, monkeypatch, page):
    from longreach.tasks.base import tasks

    monkeypatch.setattr(tasks, "_entries", tasks.all())  # A page's plug-in stays out of other tests.
    for arguments in commands(page):
        line = " ".join(arguments)
        if ONLY_PARSED.search(line):
            make_app().parse_args(arguments, exit_on_error=False, print_error=False)
            continue
        if re.search(r"novels|whitehead|cosmopedia|paper/", line):
            data("whitehead.txt")
        for run in arguments[1:3] if arguments[0] == "compare" else ():
            if run.startswith("runs/") and not Path(run).exists():
                models = ["--model", "a", *["--model", "b"] * ("--model" in arguments)]
                cli("run", "needle", models, "--lengths", "1k", "--samples", 2, "--out", run)
        done = cli(stood_in(arguments))
        assert done.status == 0 or (done.status == 3 and "budget" in done.err), f"longreach {line}\n{done.err}"
        if done.status == 0 and (expected := PRINTS.get("--dry-run" if "--dry-run" in arguments else arguments[0])):
            assert re.search(expected, done.out + done.err), f"longreach {line}\n{done.out}"


def test_the_study_files_and_python_of_the_page_on_studies(cli, desk, tmp_path, capsys):
    page = ROOT / "docs" / "studies.md"
    for number, text in enumerate(blocks(page, "toml")):
        (tmp_path / f"{number}.toml").write_text(text, encoding="utf-8")
        assert cli("run", f"{number}.toml", "--model", "a", "--samples", 1).status == 0
    [program] = blocks(page, "python")
    exec(program.replace("openai/gpt-6-luna", "a"), {})
    assert capsys.readouterr().out.startswith("0 1.0 ")


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
            file = page.parent / target if target else page
            assert file.is_file(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8"))
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                    f"{page.name}: {anchor}"
                )


def test_the_manual_names_every_page_study_and_public_name():
    readme, papers = (ROOT / "README.md").read_text("utf-8"), (ROOT / "docs" / "papers.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    assert [name for name in shipped_studies() if name.startswith("paper/") and f"`{name}`" not in papers] == []
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in longreach.__all__ if not re.search(rf"`(longreach\.)?{name}\b", manual)] == []


def test_the_study_of_medoid_voting_runs(cli, desk):
    flags = ["--docs", "contracts", "--judge", "judge", "--lengths", "1500", "--samples", 2, "--out", "run"]
    done = cli("run", "paper/medoid-voting", "--model", "a", flags)
    assert done.status == 0, done.err
    assert {"direct", "medoid:3", "medoid:5", "medoid:7"} < {trial["strategy"] for trial in cli("export", "run").lines}
