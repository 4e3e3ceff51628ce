"""A review server on a thread."""

import threading

from longreach.workflows.review.server import open_items, open_server


class Served:
    """Serves a question set or a run within a `with` block. It can be entered again, as the command can be rerun."""

    def __init__(self, target, docs=None):
        self._target, self._docs = target, docs and str(docs)

    def __enter__(self):
        self._server = open_server(open_items(str(self._target), self._docs), self._target)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self._server

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
