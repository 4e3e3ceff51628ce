"""OpenAI's Graphwalks: operations on a directed graph that is given as a list of edges."""

from longreach.tasks.graphwalks.task import Graphwalks

__all__ = ["Graphwalks"]
