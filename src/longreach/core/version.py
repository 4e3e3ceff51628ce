"""What tells one installation of the package from the next, for what is kept in the cache."""

from pathlib import Path


def code_version() -> int:
    """Return a number that changes when the package is installed anew. Reading its version would take far longer."""
    return Path(__file__).stat().st_mtime_ns
