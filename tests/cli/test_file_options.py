"""A file that is not there is refused by a dry run as by a real one."""

import pytest


@pytest.mark.parametrize(
    "command",
    [
        "profile --logs generated --rules nosuch.txt",
        "profile --logs nosuch.txt",
        "profile --filler nosuch.txt",
        "profile --filler shuffled:nosuch.txt",
        "profile nosuch.txt",
        "reach chat-rule --rules nosuch.txt",
        "reach chat-rule --set rules=nosuch.txt",
        "reach needle --filler nosuch.txt",
        "reach needle --system nosuch.txt",
        "reach classify --set examples=nosuch.txt",
        "run chat-rule --rules nosuch.txt",
        "run needle --filler nosuch.txt",
        "run needle --strategy retrieve:4 --embedder ./nosuch.txt",
    ],
)
def test_a_dry_run_refuses_a_missing_file(cli, standin, command):
    done = cli(command.split(), standin().flags, "--dry-run")
    assert done.status == 2 and "nosuch.txt" in done.err.splitlines()[-1]


def test_a_dry_run_refuses_a_file_that_is_of_no_use(cli, standin, tmp_path):
    (tmp_path / "rules.md").write_text("# Rules\n")
    done = cli("profile", "--logs", "generated", "--rules", "rules.md", standin().flags, "--dry-run")
    assert done.status == 2 and "holds no rule" in done.err
