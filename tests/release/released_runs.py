"""Runs that a released longreach made, stored so that later versions are tested on them.

To store the runs of a release, put that release's `src` and `tests` on PYTHONPATH, and run this file with the
folder to write: `python tests/release/released_runs.py tests/release/format-N`. Paths and addresses are stored as
placeholders, which `restore` fills in.
"""

import gzip
import hashlib
import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from models.batch_services import OpenAIBatching

from standin import Reader, tokenizer_file
from standin.firms import fair_judge, make_firms, save_rows

COMMANDS = {
    "grid": "run needle --lengths 500,900 --layouts depth:0%,depth:100% --samples 6 --share-context",
    "search": "reach needle --max-length 1400",
    "profile": "profile --max-length 1400 --budget 120k",
    "documents": "profile docs --questions questions.jsonl --judge contains --max-length 1400 --budget 250k",
    "logs": "profile --logs generated --strategy tail --max-length 1400 --budget 250k",
    "reviewed": "run doc-qa --docs docs --questions questions.jsonl --judge openai/judge@{url} "
    "--lengths 500,900 --samples 8",
    "batch": "run needle --lengths 500,900 --samples 4 --batch",
}
#: A setting that format 2 exported, always empty in its own runs, and that only told it of format 1.
DROPPED = {"format_1_text": None}
REVIEWS = (True, False, True, True)
_COLUMNS_WITH_PLACES = [("setups", "key"), ("conditions", "key"), ("notes", "key"), ("notes", "value")]


def service():
    return OpenAIBatching(Reader(max_length=700, script=fair_judge))


def write_inputs(folder):
    save_rows(folder / "questions.jsonl", [firm.row for firm in make_firms(folder / "docs")[:8]])


def comparable(line):
    """An exported trial, with its prompt as a digest."""
    return line | {"messages": hashlib.sha256(json.dumps(line["messages"]).encode()).hexdigest()[:16]}


def restore(stored, name, folder, server):
    """Put the run in `folder`/run, with its inputs beside it, and return what was recorded of it."""
    write_inputs(folder)
    (folder / "run").mkdir()
    (folder / "run" / "run.db").write_bytes(gzip.decompress((stored / f"{name}.db.gz").read_bytes()))
    places = _places(folder, server)
    _replace_in_run(folder / "run" / "run.db", places)
    return json.loads(_replace(gzip.decompress((stored / f"{name}.json.gz").read_bytes()).decode(), places))


def _places(folder, server):
    tokenizer = str(Path(tokenizer_file()).resolve())
    return {"@FOLDER@": str(folder.resolve()), "@URL@": server.url, "@TOKENIZER@": tokenizer}


def _replace(text, changes):
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


def _replace_in_run(path, changes):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.create_function("changed", 1, lambda text: _replace(text, changes))
        for table, column in _COLUMNS_WITH_PLACES:
            connection.execute(f"UPDATE {table} SET {column} = changed({column})")
        connection.execute("VACUUM")


def _store(name, stored, folder, server):
    def longreach(*arguments):
        command = [sys.executable, "-m", "longreach", *arguments]
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=False).stdout

    write_inputs(folder)
    if name == "batch":  # The command stops when it cannot ask after its batch, which stays open.
        server.special[f"{server.submissions}/batch_0"] = [server.error(401, "Bad key.")]
    longreach(*COMMANDS[name].format(url=server.url).split(), *server.flags, "--out", "run")
    if name == "reviewed":
        from longreach.analysis.corrected_scores import review_order
        from longreach.store.reviews import judged_trials, save_review
        from longreach.store.run import Store

        with Store.write(folder / "run") as store:
            for trial, right in zip(review_order(judged_trials(store)), REVIEWS, strict=False):
                save_review(store, trial.id, right)
    recorded = {
        "export": [comparable(json.loads(line)) for line in longreach("export", "run", "--prompts").splitlines()],
        "summary": json.loads(longreach("summary", "run", "--json")),
        "batches": [[batch.requests, batch.size, batch.metadata] for batch in server.batches.values()],
    }
    places = {value: placeholder for placeholder, value in _places(folder, server).items()}
    _replace_in_run(folder / "run" / "run.db", places)
    (stored / f"{name}.db.gz").write_bytes(gzip.compress((folder / "run" / "run.db").read_bytes(), mtime=0))
    (stored / f"{name}.json.gz").write_bytes(gzip.compress(_replace(json.dumps(recorded), places).encode(), mtime=0))


if __name__ == "__main__":
    for kind in COMMANDS:
        with tempfile.TemporaryDirectory() as scratch, service() as batching:
            _store(kind, Path(sys.argv[1]), Path(scratch), batching)
