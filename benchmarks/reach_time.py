"""How long a search takes beside a grid, against the tests' stand-in server at 2 s a call and 64 calls at once.

python benchmarks/reach_time.py [--seconds 2] [--seeds 3] [--reach 3000] [--samples 100]

Lengths are short, so that the time is the server's and not that of counting tokens.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from pathlib import Path

from simulation import SHAPES

import longreach

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from standin import Reader, StandIn

LENGTHS = "250,500,1k,2k,4k,8k,16k"


def timed(command, shape, options, **keys):
    reader = Reader(accuracy=lambda tokens: float(SHAPES[shape](tokens / options.reach)))
    server = StandIn(reader, window=17_000, intercept=lambda call: asyncio.sleep(options.seconds))
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        run = command(longreach.Study(task="needle", concurrency=64, **server.keys, **keys), out=folder)
        seconds, (reach,) = time.monotonic() - began, run.summary()["reach"]
    server.close()
    return f"{seconds:.0f} s, {len(server.calls)} calls, estimate {reach['tokens']}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="that each call takes")
    parser.add_argument("--seeds", type=int, default=3, help="searches on each shape")
    parser.add_argument("--reach", type=int, default=3_000)
    parser.add_argument("--samples", type=int, default=100, help="of the grid")
    options = parser.parse_args()
    for shape in ("cliff", "steep", "gentle"):
        searches = [
            timed(longreach.reach, shape, options, budget=150 * options.reach, seed=seed)
            for seed in range(options.seeds)
        ]
        print(f"searches, {shape}:", "; ".join(searches), flush=True)
    print("the grid:", timed(longreach.run, "gentle", options, lengths=LENGTHS, samples=options.samples))


if __name__ == "__main__":
    main()
