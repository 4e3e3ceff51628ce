"""Tasks on a user's own documents."""

from longreach.tasks.documents import abstain, cite, multi, qa

__all__ = ["abstain", "cite", "multi", "qa"]
