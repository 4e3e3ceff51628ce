import os
import secrets
import signal
import subprocess
import sys

import pytest
from tiny_models import save_tiny

import longreach
from longreach.core.listener import Listener
from longreach.study.plan import resolve
from longreach.workflows.run import carry_out

CLUSTER = """
import sys
from ray.cluster_utils import Cluster
from longreach.models.ray_pool import starting_quietly

node = {"num_cpus": 1, "object_store_memory": 80 * 2**20, "node_ip_address": "127.0.0.1", "include_dashboard": False}
with starting_quietly():
    cluster = Cluster(initialize_head=True, head_node_args=node)
    cluster.add_node(**node)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@pytest.fixture
def cluster(monkeypatch):
    """Two nodes on loopback, in a process of their own."""
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray's switch for using loopback alone.
    monkeypatch.setenv("RAY_USAGE_STATS_REPORT_URL", "")  # Such a cluster would report that its statistics are off.
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    ray = pytest.importorskip("ray")
    with subprocess.Popen(
        [sys.executable, "-c", CLUSTER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield process.stdout.readline().strip()
        ray.shutdown()


class KillsAWorker(Listener):
    def __init__(self):
        self.workers = []

    def progress(self, label, done, total, share=None):
        import ray

        if done == total // 2:
            self.workers = [actor["Pid"] for actor in ray._private.state.actors().values() if actor["State"] == "ALIVE"]
            os.kill(self.workers[0], signal.SIGKILL)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_two_workers_give_the_results_of_one_process_though_one_is_killed(cluster, tmp_path):
    # In bfloat16, batches of other shapes would round a random model's many near ties otherwise.
    models = {"m": {"model": f"hf/{save_tiny(tmp_path / 'model')}", "params": {"dtype": "float32"}}}
    study = longreach.Study(
        task="needle", model="m", models=models, lengths=700, samples=12, max_tokens=6, concurrency=4
    )
    killer = KillsAWorker()
    ending = carry_out(resolve(study.with_(ray=cluster), tmp_path / "ray"), killer)
    assert (ending.remaining, len(set(killer.workers))) == (0, 2)
    longreach.run(study, out=tmp_path / "alone")
    on_ray, alone = (
        [(t["response"], t["score"], t["prompt_tokens"]) for t in longreach.load(tmp_path / name).trials()]
        for name in ("ray", "alone")
    )
    assert on_ray == alone
    assert len({response for response, *_ in alone}) > 12


def test_without_an_address_a_cluster_is_started_on_this_machine(tmp_path):
    pytest.importorskip("ray")
    flags = [
        "--model",
        f"hf/{save_tiny(tmp_path / 'model')}",
        "--lengths",
        "300",
        "--samples",
        "2",
        "--max-tokens",
        "4",
    ]
    command = [sys.executable, "-m", "longreach", "run", "needle", *flags, "--ray", "--out", tmp_path / "run"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [trial["calls"] for trial in longreach.load(tmp_path / "run").trials()] == [1] * 4
