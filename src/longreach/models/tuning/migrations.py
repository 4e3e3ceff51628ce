"""Brings a `training.json` of an earlier release to today's form."""

from typing import Any

from longreach.models.http.endpoint import address_digest


def migrate(record: dict[str, Any]) -> None:
    """The first release recorded a service's address itself, which may hold a key. Today its digest is recorded."""
    if "url" in record["job"]:
        record["job"]["url"] = address_digest(str(record["job"]["url"]))
