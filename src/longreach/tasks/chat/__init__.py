"""Tasks whose prompt is a conversation."""

from longreach.tasks.chat import latest, qa, recall, rule, tool  # noqa: F401
