"""Rebuilds runs from what may be shown, before anything is summarised or drawn.

Nothing is copied whole. `records` and `studies` list the fields that may be shown, and `public` the words that they may
hold. So a new field or name is private until it is added there.
"""

from longreach.report.data.redaction.records import Redactor

__all__ = ["Redactor"]
