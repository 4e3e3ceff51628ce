from contextlib import ExitStack

import pytest


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Starts a kind of service, with the variables that hold its key or its cloud's credentials."""
    with ExitStack() as stack:

        def start(kind):
            service = stack.enter_context(kind())
            service.configure(monkeypatch, stack, tmp_path)
            return service

        yield start
