"""Time and memory to load one long Claude Code session, at 50 and at 500 MB.

python benchmarks/logs.py [MEGABYTES...]
"""

import json
import random
import sys
import tempfile
from itertools import count
from pathlib import Path

from measuring import measure

LOAD = "import sys; from longreach.sources.logs.loading import load_logs; assert load_logs(sys.argv[1]).conversations"


def records():
    rng, words = random.Random(0), [f"word{n}" for n in range(5_000)]
    for n in count(0, 4):
        call = {"type": "tool_use", "id": f"t{n}", "name": "Read", "input": {"file_path": f"src/file{n}.py"}}
        result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": " ".join(rng.choices(words, k=500))}
        contents = f"Read file {n}.", [call], [result], [{"type": "text", "text": f"File {n} is fine."}]
        for number, content in enumerate(contents, n):
            role = ("user", "assistant")[number % 2]
            place = {"sessionId": "s", "uuid": f"u{number}", "parentUuid": f"u{number - 1}" if number else None}
            yield {"type": role, **place, "message": {"id": f"m{number}", "role": role, "content": content}}


def main(sizes):
    for megabytes in sizes:
        with tempfile.TemporaryDirectory() as folder, (path := Path(folder, "session.jsonl")).open("w") as file:
            size, lines = 0, records()
            while size < megabytes * 1e6:
                size += file.write(json.dumps(next(lines)) + "\n")
            file.flush()
            taken = measure([sys.executable, "-c", LOAD, str(path)])
        print(f"{megabytes} MB: {taken.cpu:.1f} CPU s, {taken.mib:.0f} MiB at the peak", flush=True)


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [50, 500])
