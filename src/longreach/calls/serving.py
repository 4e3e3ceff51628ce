"""Keeps a run to the one model, snapshot and host that began to answer it."""

import re

from longreach.calls.client import ModelClient
from longreach.core.calls import Reply

_SNAPSHOT = re.compile(r"[-@:](\d{4}-\d\d-\d\d|\d{8}|\d{3,4}|latest)$|\.gguf$")


def served_by(model: str, host: str) -> str:
    """Name who answered, as the export shows it."""
    return f"{model} via {host}".strip() if host else model


def note_server(reply: Reply, client: ModelClient) -> None:
    """Count who answered an early call. The run settles on whoever answered most, as a stray first reply can occur."""
    if reply.model or reply.host:
        client.early_servers[reply.model, reply.host] += 1


def wrong_server(reply: Reply, client: ModelClient) -> str | None:
    """Say why a reply cannot be pooled with the run's others, or return None where it can."""
    observed = client.observed
    if not (observed.served_model or observed.served_host):
        note_server(reply, client)
        for (model, host), _ in client.early_servers.most_common(1):
            observed.update(served_model=model, served_host=host)
    hosts = {host.lower() for host in (reply.host, observed.served_host) if host}
    if len(hosts) < 2 and _same_model(reply.model, observed.served_model):
        # A name without its snapshot matches any, so the first snapshot that is named is kept.
        model = max(observed.served_model, reply.model, key=lambda name: len(_last_part(name)))
        observed.update(served_model=model, served_host=observed.served_host or reply.host)
        return None
    return (
        f"it was answered by {served_by(reply.model, reply.host)}, and this run's other calls by "
        f"{served_by(observed.served_model, observed.served_host)}. Turn off the service's fallback, or name one "
        "snapshot and host; if the model has changed for good, start a new run with --out."
    )


def _same_model(one: str, other: str) -> bool:
    short, long = sorted((_last_part(one), _last_part(other)), key=len)
    return not short or short in (long, _SNAPSHOT.sub("", long))


def _last_part(name: str) -> str:
    """Servers of one model may keep its file in different folders."""
    return name.lower().replace("\\", "/").rpartition("/")[2]
