"""The steps that take a run's SQLite file from each format to the next. No other package knows of old formats."""

import json
import re
import sqlite3
import zlib
from collections.abc import Callable
from typing import TypeAlias

from longreach.core.problem import Problem
from longreach.core.results import problem_digest
from longreach.models.http.endpoint import address_digest
from longreach.store.migrations.document_settings import spell_out_document_settings
from longreach.store.migrations.profile_records import list_searches_and_profiles

#: SQL statements separated by semicolons, or a function. A step neither begins nor ends a transaction.
Step: TypeAlias = str | Callable[[sqlite3.Connection], None]

_TABLES = """
    CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE sources (id INTEGER PRIMARY KEY, digest TEXT UNIQUE NOT NULL, text BLOB NOT NULL);
    CREATE TABLE requests (id INTEGER PRIMARY KEY, digest BLOB UNIQUE NOT NULL, body BLOB NOT NULL);
    CREATE TABLE setups (id INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL);
    CREATE TABLE conditions (id INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, setup INTEGER NOT NULL);
    CREATE TABLE problems (
        setup INTEGER NOT NULL, number INTEGER NOT NULL, chance REAL NOT NULL, cluster TEXT, slices TEXT,
        body BLOB NOT NULL, PRIMARY KEY (setup, number)
    ) WITHOUT ROWID;
    CREATE TABLE trials (
        id INTEGER PRIMARY KEY, condition INTEGER NOT NULL, problem INTEGER NOT NULL,
        status TEXT NOT NULL DEFAULT 'pending', reason TEXT, score REAL, metrics TEXT, failure TEXT, cluster TEXT,
        prompt_tokens INTEGER, characters INTEGER, positions TEXT,
        calls INTEGER NOT NULL DEFAULT 0, input_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0, cached_tokens INTEGER NOT NULL DEFAULT 0, cost REAL,
        seconds REAL NOT NULL DEFAULT 0,
        request INTEGER, pieces TEXT, strategy_metrics TEXT, finished INTEGER, answer TEXT, response TEXT,
        UNIQUE (condition, problem)
    );
    CREATE TABLE calls (
        id INTEGER PRIMARY KEY, scope TEXT NOT NULL, step INTEGER NOT NULL, request INTEGER NOT NULL,
        role TEXT NOT NULL, model TEXT NOT NULL, replay INTEGER NOT NULL, tokens INTEGER NOT NULL, cost REAL, reply TEXT
    );
    CREATE INDEX calls_by_scope ON calls (scope, step, request);
    CREATE TABLE verdicts (
        trial INTEGER NOT NULL, judge TEXT NOT NULL, score REAL, reason TEXT, PRIMARY KEY (trial, judge)
    ) WITHOUT ROWID;
    """

# Format 1 kept the name of a trial's shared context in `cluster`, and a rescore copied the problem's cluster there too.
_FORMAT_2_COLUMNS = """
    ALTER TABLE trials ADD COLUMN served_by TEXT;
    ALTER TABLE trials ADD COLUMN delivery_unchecked INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE trials ADD COLUMN past_trained_window INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE trials RENAME COLUMN cluster TO shared_context;
    UPDATE trials SET shared_context = NULL WHERE shared_context NOT GLOB 'context [0-9]*.[0-9]*';
    ALTER TABLE problems ADD COLUMN digest TEXT;
    ALTER TABLE setups ADD COLUMN set_size INTEGER;
    """

_FORMAT_4_TABLES = """
    CREATE TABLE materials (digest TEXT PRIMARY KEY, path TEXT UNIQUE NOT NULL);
    CREATE TABLE readings (material TEXT NOT NULL, reader TEXT NOT NULL, text BLOB NOT NULL, UNIQUE (material, reader));
    """


def _add_problem_digests(connection: sqlite3.Connection) -> None:
    digests = [
        (problem_digest(Problem(**json.loads(zlib.decompress(body)))), setup, number)
        for setup, number, body in connection.execute("SELECT setup, number, body FROM problems")
    ]
    connection.executemany("UPDATE problems SET digest = ? WHERE setup = ? AND number = ?", digests)


def _hide_addresses(connection: sqlite3.Connection) -> None:
    """Replace each address that came from a variable with its digest, since such an address may hold a key."""
    for (value,) in connection.execute("SELECT value FROM notes WHERE key = 'identity'").fetchall():
        identity = json.loads(value)
        for facts in (facts for facts in identity.values() if "address" in facts):
            facts["address"] = address_digest(facts["address"])
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("UPDATE notes SET value = ? WHERE key = 'identity'", (json.dumps(identity),))


def _keep_english(connection: sqlite3.Connection) -> None:
    """Format 1 asked in English whatever the documents' language, so its runs go on in English."""
    for key, text in connection.execute("SELECT key, value FROM notes WHERE key IN ('studies', 'writing')").fetchall():
        value = json.loads(text)
        for study in value if key == "studies" else filter(None, [value]):
            study["language"] = ["en"]
        connection.execute("UPDATE notes SET value = ? WHERE key = ?", (json.dumps(value), key))


def _name_files_by_content(connection: sqlite3.Connection) -> None:
    from longreach.store.migrations.file_digests import name_files_by_content

    name_files_by_content(connection)


def _note_served_models(connection: sqlite3.Connection) -> None:
    """Format 1 did not note which model a service answered with, which its first reply shows."""
    firsts = "SELECT model, reply, min(id) FROM calls WHERE replay AND scope != ? GROUP BY model"
    for model, reply, _ in connection.execute(firsts, ("calibration",)).fetchall():
        observed = {"served_model": json.loads(reply).get("model", "")}
        connection.execute("INSERT OR IGNORE INTO notes VALUES (?, ?)", (f"observed:{model}", json.dumps(observed)))


def _note_warning_causes(connection: sqlite3.Connection) -> None:
    """Before format 4, a warning whose cause was mended was found by its words."""
    words = {" drops part of long prompts": "truncation", ": the judging model failed its exam": "exam"}
    for (value,) in connection.execute("SELECT value FROM notes WHERE key = 'warnings'").fetchall():
        causes = {
            message: [cause, message.partition(phrase)[0]]
            for message in json.loads(value)
            for phrase, cause in words.items()
            if phrase in message
        }
        connection.execute("INSERT INTO notes VALUES ('warning causes', ?)", (json.dumps(causes),))


def _keep_retrieval_scope(connection: sqlite3.Connection) -> None:
    """Before format 4, `retrieve` searched a trial's own text, so a run that has it goes on so."""
    strategies = (json.loads(key)["strategy"] for (key,) in connection.execute("SELECT key FROM conditions"))
    if any(strategy.startswith("retrieve") and "scope=" not in strategy for strategy in strategies):
        connection.execute("INSERT INTO notes VALUES ('retrieval scope', ?)", (json.dumps("context"),))


def _note_rows_set_aside(connection: sqlite3.Connection) -> None:
    """Before format 4, the questions that were set aside stood only in the list of all that a run left out."""
    kept = ("it was rejected in review", "a later row asks the same")
    for (value,) in connection.execute("SELECT value FROM notes WHERE key = 'inputs'").fetchall():
        inputs = json.loads(value)
        if any("questions can be asked" in sentence for sentence in inputs.get("sentences", ())):
            rows = (row for row in inputs.get("left_out", ()) if re.search(r", (?:line|row|record) \d+\Z", row["name"]))
            names = [
                row["name"] for row in rows if not row["reason"].startswith(kept) and "asks it" not in row["reason"]
            ]
            connection.execute("INSERT INTO notes VALUES ('set aside', ?)", (json.dumps(names),))


#: Entry n takes a run from format n to format n + 1. A released entry is never edited.
MIGRATIONS: list[tuple[Step, ...]] = [
    (_TABLES,),
    (_FORMAT_2_COLUMNS, _add_problem_digests, _hide_addresses, spell_out_document_settings, _keep_english),
    (list_searches_and_profiles,),
    (
        _FORMAT_4_TABLES,
        _name_files_by_content,
        _note_served_models,
        _note_warning_causes,
        _keep_retrieval_scope,
        _note_rows_set_aside,
    ),
]
FORMAT = len(MIGRATIONS)


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Take a run from format `version` to the next, within the caller's transaction."""
    for step in MIGRATIONS[version]:
        if isinstance(step, str):
            # `executescript` would commit the caller's transaction.
            for statement in step.split(";"):
                connection.execute(statement)
        else:
            step(connection)
    connection.execute(f"PRAGMA user_version = {version + 1}")
