"""How long a search takes beside a grid, against the tests' stand-in server at 2 s a call and 64 calls at once.

python benchmarks/reach_time.py

Lengths are short, so that the time is the server's and not that of counting tokens.
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from simulation import SHAPES

import longreach

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from standin import Reader, StandIn

REACH, SECONDS_PER_CALL, SEEDS = 3_000, 2, 3
GRID = {"lengths": "250,500,1k,2k,4k,8k,16k", "samples": 100}


def timed(command, shape, **keys):
    reader = Reader(accuracy=lambda tokens: float(SHAPES[shape](tokens / REACH)))
    server = StandIn(reader, window=17_000, intercept=lambda call: asyncio.sleep(SECONDS_PER_CALL))
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        run = command(longreach.Study(task="needle", concurrency=64, **server.keys, **keys), out=folder)
        seconds, (reach,) = time.monotonic() - began, run.summary()["reach"]
    server.close()
    return f"{seconds:.0f} s, {len(server.calls)} calls, estimate {reach['tokens']}"


def main():
    for shape in ("cliff", "steep", "gentle"):
        searches = [timed(longreach.reach, shape, budget=150 * REACH, seed=seed) for seed in range(SEEDS)]
        print(f"searches, {shape}:", "; ".join(searches), flush=True)
    print("the grid:", timed(longreach.run, "gentle", **GRID))


if __name__ == "__main__":
    main()
