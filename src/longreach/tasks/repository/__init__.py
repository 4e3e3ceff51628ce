"""Tasks that are made from the source code of a repository, with golds from its parser."""

from longreach.tasks.repository import call_chain, find_function

__all__ = ["call_chain", "find_function"]
