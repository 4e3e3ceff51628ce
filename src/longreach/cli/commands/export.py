"""`longreach export`."""

import csv
import json
import re
import sys
from pathlib import Path
from typing import Any, Literal

from longreach.cli.terminal import safe
from longreach.sources.tables import guarded

# JSON leaves these as they are, and a terminal or a reader of lines would not.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def export(run: Path, /, *, format: Literal["jsonl", "csv"] = "jsonl", prompts: bool = False) -> None:
    """Write a run's trials to standard output, one to a line.

    Parameters
    ----------
    run
        The run's folder.
    format
        JSONL by default.
    prompts
        Add the messages of each trial's first call.
    """
    from longreach.workflows.results import load

    writer = csv.writer(sys.stdout, lineterminator="\n")
    for number, line in enumerate(load(run).trials(prompts=prompts)):
        if format == "jsonl":
            print(json_line(line))
            continue
        if number == 0:
            writer.writerow(line)
        writer.writerow(map(_cell, line.values()))


def json_line(value: Any) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json_line(value)
    if isinstance(value, str):
        return safe(guarded(value))
    return value
