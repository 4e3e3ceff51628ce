import pytest


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("longreach.calls.retrying.backoff", lambda retry: 0)
