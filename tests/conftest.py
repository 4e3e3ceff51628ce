import asyncio
import gc
import json
import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from standin import StandIn

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

_SERVICE_VARIABLES = (
    *("OPENAI_", "AZURE_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "OLLAMA_", "VLLM_", "LLAMA", "OPENROUTER_"),
    *("AWS_", "CLOUD", "LONGREACH_MACHINE_IDENTITY"),
)


def pytest_collection_finish():
    """A test process holds millions of the libraries' objects, which the garbage collector need not walk each time."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


@pytest.fixture(scope="session")
def data():
    """Gives the path of a file in LONGREACH_DATA, and skips the test where it is missing."""

    def find(name):
        path = Path(os.environ.get("LONGREACH_DATA", "")) / name
        if "LONGREACH_DATA" not in os.environ or not path.exists():
            pytest.skip(f"needs {name} in the folder that LONGREACH_DATA names")
        return path

    return find


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """No test sees the user's keys, servers or cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(_SERVICE_VARIABLES):
                patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("NO_GCE_CHECK", "true")
        patch.setenv("LONGREACH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def forgotten_servers(private_environment):
    """A later test's server may get the same port, and must not be taken for this one's."""
    yield
    for name in ("servers", "evidence"):
        shutil.rmtree(Path(os.environ["LONGREACH_CACHE"]) / name, ignore_errors=True)


@pytest.fixture
def standin():
    """Starts stand-in servers, as in `standin(Reader(max_length=2000), window=8192)`."""
    servers = []

    def start(*reader, **options):
        servers.append(StandIn(*reader, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("longreach.models.retrying.backoff", lambda retry: 0)


@dataclass
class Output:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder. A list among the arguments is spliced in."""
    from longreach.cli.main import execute

    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        capsys.readouterr()
        status = execute([str(a) for item in arguments for a in (item if isinstance(item, list) else [item])])
        return Output(status, *capsys.readouterr())

    return command


@contextmanager
def running_loop(loop):
    before = asyncio._get_running_loop()
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(before)


@pytest.fixture(scope="session")
def chromium():
    """One Chromium for the session, and the event loop of Playwright's sync API. Tests use `browser`."""
    names = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("needs Chromium or Chrome on PATH")
    api = pytest.importorskip("playwright.sync_api")
    # Playwright leaves its loop marked as running in this thread, which would stop every later `asyncio.run`.
    with running_loop(None):
        playwright = api.sync_playwright().start()
        loop = asyncio.get_running_loop()
        launched = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
    yield launched, loop
    with running_loop(loop):
        launched.close()
        playwright.stop()


@pytest.fixture
def browser(chromium, monkeypatch):
    """The session's Chromium. Its pages are closed after the test, and `cli` works beside it."""
    launched, loop = chromium
    monkeypatch.setattr(asyncio, "run", running_loop(None)(asyncio.run))
    with running_loop(loop):
        yield launched
        for context in launched.contexts:
            context.close()
