"""`longreach review`."""

import os
import sys
from collections import Counter
from contextlib import suppress

from longreach.cli.terminal import quoted, tell


def review(target: str, /, *, docs: str | None = None, port: int = 0) -> None:
    """Verify questions or verdicts in the browser. Each decision is saved at once; Ctrl-C ends it.

    Parameters
    ----------
    target
        A run's folder, for its verdicts, or a question set.
    docs
        The documents of a question set that longreach did not write.
    port
        The port on 127.0.0.1 (any free one by default).
    """
    import webbrowser

    from longreach.cli.progress import Display
    from longreach.workflows.review.server import ReviewServer, open_items

    with Display() as display:
        items = open_items(target, docs, display.progress)
    with ReviewServer(items, port) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        tell("Open this address to review. Each decision is saved at once; Ctrl-C ends it.")
        # Without a display, the module would start a text browser in this terminal.
        if sys.stdout.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            webbrowser.open(server.url)
        server.serve_forever()
    overview = items.overview()
    counts = Counter(decision or "not reviewed" for decision in overview["decisions"])
    tell("\n" + ", ".join(f"{count:,} {word}" for word, count in sorted(counts.items())) + ".")
    if overview["kind"] == "verdicts":
        tell(f"For the corrected scores: longreach summary {quoted(target)}")
