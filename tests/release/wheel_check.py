"""Installs the built wheel as a user would, with the newest dependencies, and runs a study with the core alone.

make wheel [PYTHON=python3.13]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from standin import Reader, StandIn

MOST_MB = 650


def run(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def check(python, work):
    binaries = work / "environment" / ("Scripts" if os.name == "nt" else "bin")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", work, Path(__file__).parents[2])
    run(python, "-m", "venv", binaries.parent)
    run(binaries / "python", "-m", "pip", "install", *work.glob("*.whl"))
    megabytes = sum(f.stat().st_size for f in binaries.parent.rglob("*") if f.is_file() and not f.is_symlink()) / 1e6
    assert megabytes < MOST_MB, f"the core takes {megabytes:.0f} MB"
    assert "torch" not in run(binaries / "python", "-m", "pip", "list")

    longreach = binaries / "longreach"
    assert all(run(longreach, "list", what, cwd=work) for what in ("tasks", "fillers", "strategies", "studies"))
    server = StandIn(Reader(max_length=1500))
    try:
        flags = ["--lengths", "1k,2k", "--strategy", "retrieve", "--filler", "synthetic", "--out", "первый run"]
        run(longreach, "run", "distance", *server.flags, *flags, cwd=work)
    finally:
        server.close()
    rows = json.loads(run(longreach, "summary", "первый run", "--json", cwd=work))["conditions"]
    assert {row["length"]: row["score"] for row in rows if row["strategy"] == "direct"} == {0: 1, 1000: 1, 2000: 0}, (
        rows
    )
    assert "<svg" in (work / "первый run" / "report.html").read_text("utf-8")
    local = subprocess.run([longreach, "demo"], cwd=work, capture_output=True, encoding="utf-8")
    assert (local.returncode, '".[local]"' in local.stderr) == (2, True), local.stderr
    print(f"The wheel works on {run(python, '--version').strip()}; the core takes {megabytes:.0f} MB.")  # noqa: T201


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="long reach 試験 ") as folder:
        check(sys.argv[1], Path(folder))
