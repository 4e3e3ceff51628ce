import re

import pytest

from standin.firms import make_firms, save_rows


@pytest.fixture
def firms(tmp_path, monkeypatch):
    """Forty documents of about 700 characters in `docs`, and a question about each in `questions.jsonl`."""
    monkeypatch.chdir(tmp_path)
    made = make_firms(tmp_path / "docs", 40, sentences=11)
    save_rows(tmp_path / "questions.jsonl", [firm.row for firm in made])
    return made


@pytest.fixture
def own(firms):
    """The study keys for those documents."""
    return {"docs": "docs", "questions": "questions.jsonl"}


@pytest.fixture(scope="session")
def look_up():
    """Answers a question about a firm's auditor from a text."""

    def answer(question, text):
        found = re.search(rf"The auditor of {re.search(r'auditor of (.+?) Ltd', question)[1]} Ltd is ([\w ]+)\.", text)
        return found[1] if found else "I don't know."

    return answer
