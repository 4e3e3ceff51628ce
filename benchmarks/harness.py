"""What the harness itself costs: 1,000 prompts of 32k tokens to an instant server, 32 at a time, start-up included.

    python benchmarks/harness.py [--peers FOLDER]

FOLDER holds a virtual environment for each peer that is to run beside it, named `needlehaystack`, `lm-eval` and
`inspect-ai`. CPU time and peak memory are the client's alone. It needs a POSIX system. Without a
connection, needlehaystack needs the encoding cl100k_base in TIKTOKEN_CACHE_DIR.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

import peers
from measuring import TOKENIZER, disk, instant_server, longreach, measure

LENGTH, CONCURRENCY = 32_000, 32


def ours(url: str, folder: Path, prompts: int) -> list[str]:
    # The baseline's short calls come on top.
    flags = ["--lengths", LENGTH, "--samples", prompts, "--concurrency", CONCURRENCY, "--out", folder]
    return longreach("run", "needle", "--model", f"openai/instant@{url}", "--tokenizer", TOKENIZER, *flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--prompts", type=int, default=1000, help="needlehaystack always sends 1,000")
    options = parser.parse_args()
    # The first run then leaves bytecode, as installing does for the peers.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch, instant_server() as url:
        work = Path(scratch)
        measure(ours(url, work / "first", options.prompts))
        prompts = work / "prompts.jsonl"
        peers.write_prompts(work / "first", prompts)
        clients = {
            "bare aiohttp client": lambda out: [sys.executable, peers.__file__, "aiohttp", url, str(prompts)],
            "bare openai SDK": lambda out: [sys.executable, peers.__file__, "openai", url, str(prompts)],
            "longreach": lambda out: ours(url, out, options.prompts),
            **peers.commands(options.peers, url, prompts),
        }
        runs = {name: [] for name in clients}
        for turn in range(options.repeats):  # In turns, so that a machine's slow spell falls on all alike.
            for name, command in clients.items():
                runs[name].append(measure(command(work / f"{name}-{turn}"), cwd=work))
        medians = {name: statistics.median(run.cpu for run in own) for name, own in runs.items()}
        print(f"{'':24}{'median CPU s':>14}{'range':>12}{'÷ floor':>9}{'peak MiB':>10}{'disk MB':>9}")
        for name, own in runs.items():
            spread = f"{min(run.cpu for run in own):.1f}–{max(run.cpu for run in own):.1f}"
            times, megabytes = medians[name] / medians["bare aiohttp client"], disk(work / f"{name}-0") / 1e6
            mib = max(run.mib for run in own)
            print(f"{name:24}{medians[name]:14.1f}{spread:>12}{times:9.1f}{mib:10.0f}{megabytes:9.2f}")
        helps = [measure(longreach("--help")).wall for _ in range(9)]
        print(json.dumps({"--help seconds": round(statistics.median(helps), 2)}))


if __name__ == "__main__":
    main()
