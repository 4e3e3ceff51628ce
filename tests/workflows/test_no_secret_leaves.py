"""Made-up secrets are planted in every kind of source. None may reach the server, the run, a report or an export."""

import base64
import csv
import html
import json
import random
import re
import sqlite3
import zipfile
import zlib
from contextlib import closing, suppress
from email.message import EmailMessage
from pathlib import Path

import docx
import openpyxl
import pytest
from sources.test_pdf import lines, pdf

import longreach
from longreach.workflows.review.server import open_items
from standin import Reader
from standin import secret_forms as forms
from standin.firms import careful_writer, make_firms, save_rows
from standin.logs import call, log_questions, write_lines
from standin.qa_files import write_squad
from standin.repositories import STEMS, make_repository

GRID = ["--lengths", "2500", "--samples", "6", "--out", "run"]


class Planter:
    def __init__(self, seed):
        self.rng, self.secrets = random.Random(seed), []

    def secret(self, make=forms.password):
        self.secrets.append(make(self.rng))
        return self.secrets[-1]

    def text(self, one_line=False):
        """Return a new secret in any of its forms."""
        kinds = [(forms.WITH_PASSWORDS, forms.password)] * 3
        kinds += [(forms.WITH_KEYS, forms.random_key), (["Use § from now on."], forms.service_key)]
        own, make = self.rng.choice(kinds)
        return self.rng.choice([f for f in own if not (one_line and "\n" in f)]).replace("§", self.secret(make))


def firms_with_secrets(plant):
    firms = make_firms(Path("docs"), count=24)
    for firm in firms:
        Path("docs", firm.path).write_text(f"{firm.text}\n\n{plant.text()}\n\nThat is all.", encoding="utf-8")
    save_rows(Path("questions.jsonl"), [firm.row | {"note": plant.text()} for firm in firms])
    return firms


def documents(plant, server):
    firms = firms_with_secrets(plant)
    word, book, mail = docx.Document(), openpyxl.Workbook(), EmailMessage()
    word.add_paragraph(plant.text(one_line=True))
    word.save("docs/a.docx")
    for row in [("Service", "User", "Password"), ("Billing", "ada", plant.secret())]:
        book.active.append(row)
    book.save("docs/a.xlsx")
    mail["From"], mail["Subject"] = "ada@example.com", "Access"
    mail.set_content(plant.text())
    Path("docs/a.eml").write_bytes(bytes(mail))
    Path("docs/a.pdf").write_bytes(pdf(lines(f"The password is {plant.secret()}.")))
    Path("docs/a.html").write_text(f"<pre>{html.escape(plant.text())}</pre>", encoding="utf-8")
    cells = [
        {"cell_type": "code", "source": plant.text(), "outputs": [{"output_type": "stream", "text": plant.text()}]}
    ]
    Path("docs/a.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))
    write_lines(Path("docs/tickets.jsonl"), [{"text": plant.text()}])
    Path("docs/keys.csv").write_text(f"ada,{plant.secret(forms.service_key)}\n")
    with zipfile.ZipFile("docs/old.zip", "w") as archive:
        archive.writestr("notes.md", plant.text())
        archive.writestr("id_rsa", forms.private_key(plant.secret(forms.random_key)))
    Path("docs/reminder.txt").write_text(f"Do not forget {plant.secrets[0]} again.")
    # Without a quotation, the evidence is searched for, and the run writes its own copy of the set.
    vague = {"question": "Who checks the books of the first firm?", "answer": firms[0].auditor}
    rows = [json.loads(line) for line in Path("questions.jsonl").read_text().splitlines()]
    links = [f"https://ada:{plant.secret(forms.service_key)}@example.com/{path}" for path in (firms[1].path, "no.txt")]
    rows[1:3] = [row | {"document": link} for row, link in zip(rows[1:3], links, strict=True)]
    save_rows(
        Path("questions.jsonl"),
        [*rows, vague, {"question": "What is not to be forgotten?", "answer": plant.secrets[0]}],
    )
    prompts = ["--system", f"Be brief. {plant.text(one_line=True)}".replace("{", "{{").replace("}", "}}")]
    return ["run", "doc-qa", "--docs", "docs", "--questions", "questions.jsonl", *prompts, *GRID, "--lengths", "3400"]


def written_questions(plant, server):
    firms_with_secrets(plant)
    return ["run", "doc-qa", "--docs", "docs", *GRID]


def repository_with_secrets(plant):
    folder = make_repository(Path("shop/src"))
    Path("shop/.git").mkdir()
    Path("shop/.gitignore").write_text("local_settings.py\n")
    (folder / "local_settings.py").write_text(f'def word():\n    return "{plant.secret()}"\n')
    (folder / "id_rsa").write_text(forms.private_key(plant.secret(forms.random_key)))
    for stem in STEMS:
        added = [
            plant.rng.choice(forms.IN_CODE).replace("§", plant.secret()),
            f'CLIENT = connect("{plant.secret(forms.service_key)}")',
            f'SIGNER = """{forms.private_key(plant.secret(forms.random_key))}"""',
        ]
        (folder / f"{stem}.py").write_text("\n".join([*added, (folder / f"{stem}.py").read_text()]))


def repository(plant, server):
    repository_with_secrets(plant)
    return ["profile", "shop/src", "--max-length", "3000", "--budget", "60k", "--out", "run"]


def code_filler(plant, server):
    repository_with_secrets(plant)
    return ["run", "needle", "--filler", "shop/src", *GRID]


def shards(plant, server):
    write_lines(Path("shard.jsonl"), [{"text": f"{firm.text}\n\n{plant.text()}"} for firm in make_firms(Path("docs"))])
    return ["run", "needle", "--filler", "shard.jsonl", "--filler", "shuffled:shard.jsonl", *GRID]


def logs_with_secrets(plant):
    firms, conversations = make_firms(Path("docs"), sentences=2), []
    for firm in firms:
        entry = {"name": "DB_PASSWORD", "value": plant.secret()}
        made = call("a", command=plant.text(), argv=["deploy", "--token", plant.secret()], env=[entry])
        messages = [
            {"role": "user", "content": plant.text()},
            {"role": "assistant", "content": None, "tool_calls": [made]},
            {"role": "tool", "tool_call_id": "a", "content": f"{firm.text}\n\n{plant.text()}"},
            {"role": "assistant", "content": f"I signed in with {entry['value']} and read it."},
        ]
        conversations.append(messages)
    system = {"role": "system", "content": plant.text()}
    tool = {"name": "look", "description": plant.text(), "parameters": {"type": "object", "default": plant.text()}}
    tools = [{"type": "function", "function": tool}]
    write_lines(Path("log.jsonl"), ({"messages": [system, *messages], "tools": tools} for messages in conversations))
    return firms


def logs(plant, server):
    asked = log_questions(logs_with_secrets(plant))
    save_rows(
        Path("questions.jsonl"), [*asked[:5], {"question": "What did it sign in with?", "answer": plant.secrets[0]}]
    )
    return ["run", "chat-qa", "--logs", "log.jsonl", "--questions", "questions.jsonl", *GRID]


def rules(plant, server):
    logs_with_secrets(plant)
    Path("rules.md").write_text(f"- Deploy only with {plant.secret(forms.service_key)}.\n")
    return ["run", "chat-rule", "--logs", "log.jsonl", "--rules", "rules.md", *GRID]


def examples(plant, server):
    with Path("tickets.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(f"{firm.text}\n{plant.text()}", firm.topic) for firm in make_firms(Path("docs"))]
        csv.writer(file).writerows([("text", "label"), *rows])
    return ["run", "classify", "--set", "examples=tickets.csv", *GRID]


def pairs(plant, server):
    rows = [{"name": f.name, "description": f"the firm with code {f.code}"} for f in make_firms(Path("docs"), count=8)]
    rows += [{"name": f"Key{n}", "description": f"the holder of {plant.secret(forms.service_key)}"} for n in range(8)]
    return [
        "run",
        "distance",
        "--set",
        f"source={save_rows(Path('pairs.jsonl'), rows)}",
        "--filler",
        "synthetic",
        *GRID,
    ]


def descriptions(plant, server):
    make_repository(Path("shop"))
    rows = [
        {
            "function": f"load_{stem.lower()}_total",
            "description": f"Signs in for client {n} with {plant.secret(forms.service_key)} once.",
        }
        for n, stem in enumerate(STEMS)
    ]
    return [
        "run",
        "find-function",
        "--docs",
        "shop",
        "--set",
        f"descriptions={save_rows(Path('told.jsonl'), rows)}",
        *GRID,
    ]


def articles(plant, server):
    def row(firm):
        question = {"question": firm.row["question"], "options": [firm.auditor, "Ann", "Bo", "Cy"], "gold_label": 1}
        return {"article": f"{firm.text}\n\nThe password is {plant.secret()}.", "questions": [question]}

    file = save_rows(Path("articles.jsonl"), map(row, make_firms(Path("docs"), count=6)))
    return ["run", "quality", "--questions", file, "--filler", "synthetic", *GRID]


def paragraphs(plant, server):
    write_squad(Path("squad.json"), articles=4)
    squad = json.loads(Path("squad.json").read_text())
    for paragraph in (paragraph for article in squad["data"] for paragraph in article["paragraphs"]):
        paragraph["context"] += f"\n{plant.text()}"
    Path("squad.json").write_text(json.dumps(squad))
    return ["run", "ruler/qa-1", "--set", "squad=squad.json", *GRID]


def retriever(plant, server):
    firms_with_secrets(plant)
    Path("index.py").write_text(
        "from pathlib import Path\n\n\ndef search(question, k):\n"
        "    return [file.read_text('utf-8') for file in sorted(Path('docs').rglob('*.txt'))][:k]\n"
    )
    return [
        "run",
        "doc-qa",
        "--docs",
        "docs",
        "--questions",
        "questions.jsonl",
        "--retriever",
        "index.py:search",
        *GRID,
    ]


def ask(plant, server):
    firms = firms_with_secrets(plant)
    Path("docs/id_rsa").write_text(forms.private_key(plant.secret(forms.random_key)))
    return ["ask", "docs", f"My key is {plant.secret(forms.service_key)}. {firms[0].row['question']}"]


SOURCES = [documents, written_questions, repository, code_filler, shards, logs, rules, examples, pairs, descriptions]
SOURCES += [articles, paragraphs, retriever, ask]


def unpacked(content):
    """Yield a file's or a cell's text, and whatever is compressed in it."""
    yield content.decode(errors="replace")
    runs = re.findall(rb"[A-Za-z0-9+/]{100,}=*", content)
    for packed in (content, *(base64.b64decode(run + b"==") for run in runs if len(run.rstrip(b"=")) % 4 != 1)):
        for header in (47, -15):
            with suppress(zlib.error):
                yield zlib.decompress(packed, header).decode(errors="replace")


def what_left(cli, server, *outputs):
    """Return, by place, all that was sent, stored, printed or written."""
    places = {"the server": json.dumps(server.calls, ensure_ascii=False)}
    if Path("run").exists():
        commands = [["report"], ["summary"], ["summary", "--json"], ["export", "--prompts"], ["show", "1"]]
        outputs += tuple(cli(command[0], "run", *command[1:]) for command in commands)
        with closing(sqlite3.connect("run/run.db")) as connection:
            tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            cells = [cell for table in tables for row in connection.execute(f"SELECT * FROM {table}") for cell in row]
        places["the run's tables"] = "\n".join(text for c in cells if isinstance(c, bytes) for text in unpacked(c))
        places |= {
            str(file): "\n".join(unpacked(file.read_bytes())) for file in Path("run").rglob("*") if file.is_file()
        }
    assert all(output.status in (0, 3) for output in outputs), [output.err for output in outputs]
    return places | {"the terminal": "\n".join(output.out + output.err for output in outputs)}


def leaks(plant, places):
    """Return a secret in its surroundings for each place that has one. A message may quote only a value's start."""
    found = ((place, text, text.find(secret[:28])) for place, text in places.items() for secret in plant.secrets)
    return {place: text[max(at - 80, 0) : at + 60] for place, text, at in found if at >= 0}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("source", SOURCES)
def test_no_planted_secret_is_sent_or_stored(cli, standin, source, seed):
    plant, server = Planter(f"{source.__name__} {seed}"), standin(Reader(script=careful_writer), window=16_000)
    output = cli(source(plant, server), server.flags)
    places = what_left(cli, server, output)
    assert leaks(plant, places) == {}
    assert re.search(r"Masked [\d,]+ keys?, tokens? or password|it holds a secret", output.out + output.err)
    assert "[masked]" in places["the server"] or source is pairs


@pytest.mark.parametrize("source", SOURCES)
def test_one_flag_sends_them_as_they_are(cli, standin, source):
    """This also shows that the search above finds a secret wherever there is one."""
    plant, server = Planter(source.__name__), standin(Reader(script=careful_writer), window=16_000)
    output = cli(source(plant, server), server.flags, "--keep-secrets")
    places = what_left(cli, server, output)
    expected = {"the server"} if source is ask else {"the server", "the run's tables", "the terminal"}
    assert leaks(plant, places).keys() >= expected | ({str(Path("run/report.html"))} if source is documents else set())
    assert "[masked]" not in places["the server"] and "Masked" not in output.out + output.err


def test_texts_in_memory_pass_the_gate(cli, standin, caplog):
    plant, server = Planter(0), standin()
    firms, model = make_firms(Path("docs")), {"model": server.model()}
    Path("docs/id_rsa").write_text(forms.private_key(plant.secret(forms.random_key)))
    texts = {firm.name: f"{firm.text}\n\n{plant.text()}" for firm in firms}
    asked = [(firm.row["question"], firm.auditor) for firm in firms]
    longreach.run("doc-qa", docs=texts, questions=asked, lengths=[2500], samples=4, out="run", **model)
    for given in (list(texts.values()), texts, [Path("docs"), plant.text()]):
        assert firms[0].auditor in longreach.ask(given, asked[0][0], **model).answer
    assert leaks(plant, what_left(cli, server)) == {}
    assert "Masked" in caplog.text and "Left out id_rsa: it holds a secret key" in caplog.text


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"answer": "swordfish"}, "its answer was masked as a secret"),
        ({"answer": "swordfish", "quote": "swordfish"}, "its answer was masked as a secret"),
        ({"answer": "It is swordfish.", "quote": "password: swordfish"}, "its answer was masked as a secret"),
        ({"answer": "Basilheron4821", "document": None}, "its answer was masked as a secret"),
        ({"answer": "[masked]"}, "its answer was masked as a secret"),
        ({"question": "Whose password is Basilheron4821?", "answer": "the router's"}, "the question holds a secret"),
        ({"answer": "postgres", "quote": "user: postgres"}, None),
        ({"answer": "the router", "quote": "For the router, the password is Basilheron4821."}, None),
        ({"answer": "swordfish", "document": "menu.txt"}, None),
    ],
)
def test_a_question_whose_answer_was_masked_is_set_aside(cli, standin, row, reason):
    firms, server = make_firms(Path("docs"), count=4), standin()
    access = "wifi:\n  password: swordfish\ndb:\n  user: postgres\n  password: postgres\n"
    Path("docs/access.txt").write_text(f"{access}For the router, the password is Basilheron4821.")
    Path("docs/menu.txt").write_text("On Fridays we serve swordfish.")
    save_rows(Path("set.jsonl"), [firms[0].row, {"question": "Which is it?", "document": "access.txt"} | row])
    command = ["run", "doc-qa", "--docs", "docs", "--questions", "set.jsonl", "--lengths", "0", "--judge", "contains"]
    output = cli(command, server.flags, "--out", "run")
    assert len(cli("export", "run").lines) == (1 if reason else 2)
    assert (f"Left out set.jsonl, line 2: {reason}; --keep-secrets asks it." in output.err) == bool(reason)
    assert "Basilheron4821" not in json.dumps(server.calls) + cli("export", "run", "--prompts").out


def test_a_run_resumes_as_it_began_and_never_mixes_masked_text_with_unmasked(cli, standin):
    plant, server = Planter(0), standin(window=16_000)
    command = code_filler(plant, server)
    assert cli(command, server.flags, "--keep-secrets", "--budget", "9k").status == 3
    sent = len(server.calls)
    refused = cli(command, server.flags)
    assert (refused.status, len(server.calls)) == (2, sent) and "differs from this run's" in refused.err
    assert cli("resume", "run", "--budget", "1M").status == 0
    assert "[masked]" not in json.dumps(server.calls)


def test_a_written_question_whose_answer_is_the_mask_is_rejected(cli, standin):
    Path("docs").mkdir()
    Path("docs/router.txt").write_text(f"The password of the Harbour router is Basilheron4821. {'It is blue. ' * 40}")
    written = {"quote": "The password of the Harbour router is [masked].", "answer": "[masked]"}
    server = standin(Reader(script=lambda prompt: json.dumps(written | {"question": "What opens the Harbour router?"})))
    output = cli("questions", "docs", server.flags, "--samples", 1)
    assert output.status == 1 and "masked: its answer was masked as a secret" in output.out


def test_review_shows_a_question_as_a_run_would_ask_it(tmp_path):
    (tmp_path / "router.txt").write_text("For the Harbour router, the password is Basilheron4821.")
    row = {"question": "Which router?", "document": "router.txt", "quote": (tmp_path / "router.txt").read_text()}
    file = save_rows(
        tmp_path / "set.jsonl", [row | {"answer": "Harbour"}, row | {"question": "What?", "answer": "Basilheron4821"}]
    )
    items = open_items(str(file), str(tmp_path / "router.txt"))
    sound, masked = (items.item(listed.id) for listed in items.overview().items)
    assert not sound["flags"] and "[masked]" in "".join(sound["sources"][0]["parts"])
    assert "its answer was masked" in masked["flags"][0]


@pytest.mark.parametrize("source", [documents, logs, examples, descriptions])
def test_build_and_a_dry_run_say_what_they_mask(cli, standin, source):
    plant, server = Planter(0), standin(window=16_000)
    arguments = [word for word in source(plant, server) if word not in ("--out", "run")]
    for output in (cli("build", arguments, "--out", "built.jsonl"), cli("run", arguments, server.flags, "--dry-run")):
        assert output.status == 0 and "Masked" in output.err
        assert leaks(plant, {"the output": output.out + output.err + Path("built.jsonl").read_text("utf-8")}) == {}
