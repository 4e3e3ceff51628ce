"""Which tasks a profile runs on a folder of source code."""

from typing import Any

from longreach.tasks.repository.base import open_repository
from longreach.tasks.repository.call_chain import CallChain
from longreach.tasks.repository.find_function import FindFunction

#: With fewer functions to ask for, a search could never show that a length holds.
_FEWEST_FUNCTIONS = 24


def repository_parts(docs: str) -> list[dict[str, Any]]:
    """Return the study's parts on a repository's own code; none if the folder is mostly prose or has little code."""
    repository = open_repository(docs)
    if not (repository.is_code and repository.files and CallChain(docs=docs).has_room()):
        return []
    chain = {"task": "call-chain", "settings": {"needles": [4, 2]}}
    return [chain, *[{"task": "find-function"}] * (len(FindFunction(docs=docs).targets) >= _FEWEST_FUNCTIONS)]
