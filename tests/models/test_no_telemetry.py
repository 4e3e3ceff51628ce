"""The libraries that run and fetch models report nothing to their makers."""

import os
import subprocess
import sys

import pytest
from huggingface_hub.constants import HF_HUB_CACHE
from models.loopback import EmptyHub

from longreach.models.embedders import load_embedder


@pytest.fixture
def hub():
    with EmptyHub() as server:
        yield server


@pytest.fixture
def as_a_user(tmp_path, hub):
    """Runs code in a new process with an empty home, whose hub and proxy are both on loopback.

    The process inherits no other variable, since the libraries keep quiet by themselves where they see a CI service.
    """

    def run(code, **variables):
        variables |= {
            name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "LONGREACH_CACHE") if name in os.environ
        }
        variables |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(tmp_path))
        variables |= {"HF_ENDPOINT": hub.url, "ALL_PROXY": hub.url, "NO_PROXY": "127.0.0.1"}
        done = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr

    return run


def test_the_embedder_makes_no_device_id_and_queues_no_events(as_a_user, tmp_path):
    """ONNX Runtime writes both as it starts, and uploads them some seconds later."""
    load_embedder()
    as_a_user(
        "from longreach.models.embedders import load_embedder; load_embedder().embed(['A sentence.'])",
        HF_HUB_CACHE=HF_HUB_CACHE,
    )
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_the_hub_is_asked_for_a_file_and_told_nothing_of_the_machine(as_a_user, hub):
    as_a_user("from longreach.models.hub_files import find_file; find_file('acme/encoder', 'tokenizer.json')")
    assert {seen.path for seen in hub.seen} == {"/acme/encoder/resolve/main/tokenizer.json"}
    assert not any("torch" in seen.headers["user-agent"] for seen in hub.seen)


def test_a_user_can_turn_the_hubs_telemetry_back_on(as_a_user):
    as_a_user(
        "import longreach, huggingface_hub.constants as settings; assert not settings.HF_HUB_DISABLE_TELEMETRY",
        HF_HUB_DISABLE_TELEMETRY="0",
    )
