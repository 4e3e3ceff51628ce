"""An in-process model as Ray actors: one for each GPU, or for each node that has none.

The driver keeps the store. A request travels as segments, and each block of filler is put in Ray's
object store once.
"""

import asyncio
import atexit
import logging
import os
import secrets
import shutil
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from longreach.core.calls import Reply, Request
from longreach.core.errors import InputError, require
from longreach.core.text import Source, Span
from longreach.models.base import CallError, Model, ModelInfo, providers
from longreach.models.replicas import Fleet
from longreach.models.spec import ModelSpec


class RayPool(Fleet):
    def __init__(self, spec: ModelSpec, address: str) -> None:
        super().__init__(spec, [])
        self._address = address

    async def open(self) -> ModelInfo:
        ray = _connect(self._address)
        blocks: dict[str, Any] = {}
        super().__init__(self.spec, [_ActorModel(self.spec, ray, actor, blocks) for actor in self._actors(ray)])
        return await super().open()

    def _actors(self, ray: Any) -> Iterator[Any]:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        nodes = [node for node in ray.nodes() if node["Alive"]]
        kind = "GPU" if any(node["Resources"].get("GPU") for node in nodes) else "CPU"
        if not any(node["Resources"].get(kind) for node in nodes):
            raise InputError("The Ray cluster has no CPU or GPU to give; start a worker node.")
        for node in nodes:
            amount = int(node["Resources"].get(kind, 0))
            # Nothing is reserved, so that a judge or a second model can share the device.
            for gpu in range(amount if kind == "GPU" else min(amount, 1)):
                place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
                environment = {"OMP_NUM_THREADS": str(int(node["Resources"].get("CPU", 1))), **_KEEP_DEVICES}
                options = {"scheduling_strategy": place, "runtime_env": {"env_vars": environment | _homes}}
                device = f"cuda:{gpu}" if kind == "GPU" else None
                yield ray.remote(_Actor).options(num_cpus=0, max_restarts=-1, **options).remote(self.spec, device)


_KEEP_DEVICES = {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}
_START = 120
_HOME = ("HOME", "USERPROFILE")
#: The user's own home folder, for the actors of a cluster that was started with another.
_homes: dict[str, str] = {}


@contextmanager
def starting_quietly() -> Iterator[None]:
    """Keep a Ray cluster that starts in this context from contacting anything outside the machine.

    Even with usage statistics off, Ray asks the clouds' metadata services where it is running,
    unless it finds a cluster's configuration in the home folder. So it is shown such a folder.
    """
    home = Path(tempfile.mkdtemp(prefix="longreach-ray-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
    before = dict(os.environ)
    _homes.update(dict.fromkeys(_HOME, str(Path.home())))
    os.environ.update(dict.fromkeys(_HOME, str(home)), RAY_USAGE_STATS_ENABLED="0", PYTHONUSERBASE=site.getuserbase())
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _connect(address: str) -> Any:
    """Without an address, here or in RAY_ADDRESS, a cluster is started on this machine."""
    address = address or os.environ.get("RAY_ADDRESS", "")
    if not address:
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray's switch for loopback, read on import.
        if "RAY_AUTH_TOKEN_PATH" not in os.environ:  # Ray would put its own in a home folder that actors do not have.
            os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    ray = require("ray", "ray")
    options = {"logging_level": logging.ERROR, "log_to_driver": False}
    if ray.is_initialized():
        return ray
    if not address:
        with starting_quietly():
            ray.init("local", include_dashboard=False, **options)
        return ray
    try:
        ray.init(address, **options)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {str(error)[:400]}") from None
    return ray


class _ActorModel(Model):
    """Sends calls to one Ray actor."""

    def __init__(self, spec: ModelSpec, ray: Any, actor: Any, blocks: dict[str, Any]) -> None:
        super().__init__(spec)
        self._ray, self._actor, self._blocks = ray, actor, blocks

    async def open(self) -> ModelInfo:
        # Ray starts a worker that crashes again and again, without a word.
        started, _ = await asyncio.to_thread(self._ray.wait, [self._actor.__ray_ready__.remote()], timeout=_START)
        if not started:
            raise InputError(f"A Ray worker did not start within {_START} s; see raylet.err among Ray's logs.")
        info: ModelInfo = await self._ask("open")
        return info

    async def complete(self, request: Request) -> Reply:
        reply: Reply = await self._ask("complete", request)
        return reply

    async def count(self, request: Request) -> int | None:
        tokens: int | None = await self._ask("count", request)
        return tokens

    async def close(self) -> None:
        self._ray.kill(self._actor)

    async def _ask(self, method: str, request: Request | None = None) -> Any:
        segments = [s if isinstance(s, str) else self._reference(s) for s in request.prompt] if request else []
        try:
            bare = request and replace(request, prompt=(), material=None)
            kind, *values = await self._actor.ask.remote(method, bare, segments)
        except self._ray.exceptions.RayError as error:
            raise CallError("transient", f"a Ray worker was lost ({type(error).__name__})") from None
        if kind == "result":
            return values[0]
        raise InputError(*values) if kind == "input" else CallError(*values)

    def _reference(self, span: Span) -> tuple[Any, int, int]:
        digest = span.source.digest
        if digest not in self._blocks:
            self._blocks[digest] = self._ray.put(span.source.text)
        return self._blocks[digest], span.start, span.end


class _Actor:
    """Holds the model in a worker. It opens the model at the first call, so a restarted actor needs no set-up."""

    def __init__(self, spec: ModelSpec, device: str | None) -> None:
        spec = spec.model_copy(update={"params": {**spec.params, "device": device}}) if device else spec
        self._spec = spec
        self._opened: asyncio.Task[tuple[Model, ModelInfo]] | None = None

    async def ask(self, method: str, request: Request | None, segments: list[Any]) -> tuple[Any, ...]:
        try:
            self._opened = self._opened or asyncio.create_task(self._open())
            model, info = await self._opened
            if request is None:
                return "result", info
            prompt = [s if isinstance(s, str) else Span(Source(await s[0], ()), s[1], s[2]) for s in segments]
            return "result", await getattr(model, method)(replace(request, prompt=tuple(prompt)))
        except InputError as error:
            return "input", str(error)
        except CallError as error:
            return "call", error.kind, str(error), error.retry_after

    async def _open(self) -> tuple[Model, ModelInfo]:
        model = providers.get(self._spec.provider).create(self._spec)
        return model, await model.open()
