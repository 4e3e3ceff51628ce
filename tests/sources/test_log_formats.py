"""A new format of log is one new file, which also names the setting of its agent."""

import re
import sys
from pathlib import Path

import pytest

from longreach.core.errors import InputError
from longreach.sources.logs import formats
from longreach.sources.logs.formats.base import log_formats
from longreach.sources.logs.loading import load_logs
from standin import Reader
from standin.logs import write_lines

ACME = '''"""The logs of Acme's agent: one message a line, with the name of its session."""

from itertools import groupby

from longreach.core.turns import Message
from longreach.sources.logs.conversation import LoggedContext, record
from longreach.sources.logs.formats.base import LogFormat, log_format


@log_format("Acme")
class AcmeLog(LogFormat):
    def recognises(self, value):
        return "acme_session" in record(value)

    def read(self, values, omitted):
        for _, lines in groupby(values, lambda line: line["acme_session"]):
            conversation = LoggedContext(self.name)
            conversation.add(*(Message(line["role"], line["said"]) for line in lines))
            yield conversation

    def setting(self, tokens, window):
        return f"In Acme, set squeeze_at to {tokens}."
'''


@pytest.fixture
def acme_file(tmp_path, monkeypatch):
    """The format's one file. Whatever it registers is forgotten after the test."""
    monkeypatch.setattr(log_formats, "_entries", log_formats.all())
    (tmp_path / "formats").mkdir()
    (path := tmp_path / "formats" / "acme.py").write_text(ACME)
    yield path
    sys.modules.pop(f"{formats.__name__}.acme", None)


@pytest.fixture
def in_the_package(acme_file, monkeypatch):
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(acme_file.parent)])


@pytest.fixture
def logs(tmp_path):
    """Each line has a `role`, so the reader of plain messages recognises it too."""
    turns = {"user": "Please tidy shelf {} in room {}.", "assistant": "Shelf {} in room {} is tidy, and nothing broke."}
    lines = [
        {"acme_session": room, "role": role, "said": words.format(shelf, room)}
        for room in range(30)
        for shelf in range(20)
        for role, words in turns.items()
    ]
    return write_lines(tmp_path / "acme.jsonl", lines)


def profile(cli, standin, logs, *flags):
    """Return what a profile says in the terminal, and its redacted report."""
    flags += (standin(Reader(max_length=1_700)).flags, "--strategy", "tail", "--max-length", "3k", "--budget", "300k")
    done = cli("profile", "--logs", logs, *flags, "--out", "run")
    assert done.status == 0, done.err
    assert cli("report", "run", "--redact").status == 0
    return " ".join(done.out.split()), Path("run/report-redacted.html").read_text()


def test_a_profile_and_its_redacted_report_name_the_setting_of_a_new_format(in_the_package, cli, standin, logs):
    said, redacted = profile(cli, standin, logs)
    assert "Read 30 conversations (30 Acme)" in said
    setting = re.search(r"In Acme, set squeeze_at to (\d+)\.", said)
    assert setting and 1_200 < int(setting[1]) < 2_400, said
    assert setting[0] in redacted


def test_a_redacted_report_hides_a_format_that_is_not_longreachs_own(acme_file, cli, standin, logs):
    said, redacted = profile(cli, standin, logs, "--plugin", acme_file)
    assert "In Acme, set squeeze_at" in said
    assert "Acme" not in redacted and "squeeze_at" not in redacted and "The logs of agent 1" in redacted


def test_the_refusal_of_other_files_lists_a_new_format(in_the_package, tmp_path):
    with pytest.raises(InputError, match=r"--logs reads Acme, Claude Code, .* or ShareGPT\.$"):
        load_logs(str(write_lines(tmp_path / "other.jsonl", [{"text": "A document."}])))
