"""What went into a default folder's name in format 2, so that the same command finds a run of that release."""

from collections.abc import Mapping
from typing import Any


def released_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The tasks on documents had one more setting."""
    on_documents = {"arrangement", "part_size"} <= settings.keys()
    return dict(sorted({**settings, "format_1_text": None}.items())) if on_documents else dict(settings)


#: Paths went in whole.
AS_RELEASED = (released_settings, str)
