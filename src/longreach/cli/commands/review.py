"""`longreach review`."""

import os
import sys
from collections import Counter
from contextlib import suppress
from itertools import dropwhile

from longreach.cli.terminal import quoted, tell


def review(target: str, /, *, docs: str | None = None, columns: str | None = None, port: int = 0) -> None:
    """Verify questions or verdicts in the browser. Each decision is saved at once; Ctrl-C ends it.

    Parameters
    ----------
    target
        A run's folder, for its verdicts, or a question set.
    docs
        The documents of a question set that longreach did not write.
    columns
        The set's own names for its fields, as in document=doc_name,review=status.
    port
        The port on 127.0.0.1 (by default the last one for this target, or any free one).
    """
    import webbrowser

    from longreach.cli.progress import Display
    from longreach.sources.paths import existing_path
    from longreach.workflows.review.server import open_items, open_server

    with Display() as display:
        items = open_items(target, docs, columns, display.progress)
    with open_server(items, existing_path(target), port) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        tell("Open this address to review. Each decision is saved at once; Ctrl-C ends it.")
        # Without a display, the module would start a text browser in this terminal.
        if sys.stdout.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            webbrowser.open(server.url)
        server.serve_forever()
    with server.turn:  # A save that is under way is finished first.
        overview = items.overview()
    counts = Counter(item.decision or "not reviewed" for item in overview.items)
    tell("\n" + ", ".join(f"{count:,} {word}" for word, count in sorted(counts.items())) + ".")
    if overview.notice:
        tell(overview.notice)
    if overview.kind == "verdicts":
        from_gap = dropwhile(lambda item: item.decision, overview.items)
        if beyond := sum(bool(item.decision) for item in from_gap):
            tell(f"A verdict that is not reviewed keeps {beyond:,} later ones out of the corrected scores; review on.")
        tell(f"For the corrected scores: longreach summary {quoted(target)}")
