"""For the content security policies of the pages."""

import base64
import hashlib


def allowing(text: str) -> str:
    """The source that allows this very script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
