"""The digests by which a run knows the user's files. They are part of the run format."""

from collections.abc import Container, Mapping

from longreach.core.results import SHUFFLED
from longreach.core.seeds import stable_hash

#: The name of the question set that a run writes into its own folder.
OWN_QUESTIONS = "questions.jsonl"
#: Stands beside it, as a name only, for the questions that a plan asks until its own are made.
PLACEHOLDERS = "made-up-questions.jsonl"


def task_digests(files: Mapping[str, str], fingerprint: str | None, first_problem: str) -> dict[str, str]:
    """By path, the digest of each file that a task's settings name.

    A task's fingerprint covers its text. What is asked about that text shows in the digest of its first problem.
    """
    digests = {}
    for key, path in files.items():
        is_text = fingerprint and (len(files) == 1 or key in ("docs", "logs"))
        digests[path] = _digest(key, fingerprint) if is_text else _digest(key, fingerprint, first_problem)
    return digests


def filler_digest(fingerprint: str) -> str:
    return _digest("filler", fingerprint.removeprefix(SHUFFLED))


def unused(digest: str, taken: Container[str]) -> str:
    """Tell apart two copies of one content that a run uses side by side."""
    return unused(_digest(digest), taken) if digest in taken else digest


def _digest(*content: str | None) -> str:
    return f"content:{stable_hash(*content):016x}"
