"""How long `longreach ask` takes on a large folder, the first time and again, with a server that answers at once.

    python benchmarks/warm_ask.py DOCS [--strategy retrieve:8] [--times 7]

The cache starts empty. The whole command is timed, with Python's start and the imports, and then a call from Python.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import longreach
from standin import StandIn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("docs")
    parser.add_argument("--strategy", default="retrieve:8")
    parser.add_argument("--times", type=int, default=7)
    given, server = parser.parse_args(), StandIn()

    def command(question: str) -> None:
        flags = ["--model", server.model(), "--strategy", given.strategy]
        subprocess.run(
            [sys.executable, "-m", "longreach", "ask", given.docs, question, *flags], check=True, capture_output=True
        )

    def in_python(question: str) -> None:
        longreach.ask(given.docs, question, model=server.model(), strategy=given.strategy)

    print("| | seconds | calls |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["LONGREACH_CACHE"] = cache
        for name, ask, times in (
            ("first", command, 1),
            ("again", command, given.times),
            ("in Python", in_python, given.times),
        ):
            seconds, calls = [], len(server.calls)
            for number in range(times):
                started = time.perf_counter()
                ask(f"Who must give {30 + number} days' notice of an audit?")
                seconds.append(time.perf_counter() - started)
            print(f"| {name} | {statistics.median(seconds):.2f} | {(len(server.calls) - calls) / times:.3g} |")
    server.close()


if __name__ == "__main__":
    main()
