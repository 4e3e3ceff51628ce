"""Measuring a command's CPU time and memory, and a server that answers at once."""

import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass(frozen=True)
class Measured:
    cpu: float
    wall: float
    mib: float


def longreach(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "longreach", *map(str, arguments)]


def measure(command: Sequence[str], cwd: Path | None = None) -> Measured:
    with tempfile.TemporaryFile() as log:
        began = time.monotonic()
        process = subprocess.Popen(command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{command[:4]} failed:\n{log.read().decode(errors='replace')[-3000:]}")
    mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Measured(usage.ru_utime + usage.ru_stime, time.monotonic() - began, mib)


def disk(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@contextmanager
def instant_server() -> Iterator[str]:
    """In a process of its own, so that its work is not the client's."""
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.kill()


async def _serve() -> None:
    from aiohttp import web

    from longreach.tokens.tokenizers import load_tokenizer

    counter = load_tokenizer(TOKENIZER)

    async def chat(request: web.Request) -> web.Response:
        body = await request.read()
        # Short prompts are counted, for calibration. Of a long one it claims a count that is surely high enough.
        text = "".join(m["content"] for m in json.loads(body)["messages"]) if len(body) < 4000 else None
        tokens = counter.count([text])[0] + 9 if text else len(body) // 3
        message = {"role": "assistant", "content": f"It is {random.randrange(10_000, 100_000)}."}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": "instant", "choices": [choice]}
        return web.json_response(reply | {"usage": usage})

    app = web.Application(client_max_size=2**30)
    app.add_routes([web.post("/v1/chat/completions", chat)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve())
