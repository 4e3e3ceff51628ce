"""`longreach demo`."""

from pathlib import Path


def demo(*, out: Path = Path("runs/demo")) -> int:
    """Run a small real study on SmolLM2-135M-Instruct (a download of 270 MB). It takes a few minutes on a CPU.

    Parameters
    ----------
    out
        The run's folder (runs/demo by default).
    """
    import shutil
    import sys

    from longreach.cli.ending import finish
    from longreach.cli.progress import Display
    from longreach.cli.terminal import quoted, tell
    from longreach.study.definition import Study
    from longreach.study.plan import resolve
    from longreach.workflows.run import carry_out

    study = Study.load("demo")
    tell(study.description or "")
    with Display() as display:
        ending = carry_out(resolve(study, out, display), display)
    status = finish(ending)
    command = "longreach" if shutil.which("longreach") or not sys.argv[0].endswith("longreach") else quoted(sys.argv[0])
    tell(
        f"\nNext, read a trial:\n  {command} show {quoted(out)} 2\n"
        "or see what it would cost to measure your own model:\n"
        f"  {command} run needle-chain --model openai/gpt-6-luna --lengths 2k,16k,128k --dry-run"
    )
    return status
