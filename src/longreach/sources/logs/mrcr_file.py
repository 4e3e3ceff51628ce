"""OpenAI's published MRCR rows: `prompt` (messages as JSON text), `answer` and `random_string_to_prepend`."""

import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError, require
from longreach.core.inputs import Inputs, LeftOut
from longreach.core.turns import Message, decode, encode
from longreach.sources import limits
from longreach.sources.logs import files
from longreach.sources.logs.conversation import record, records
from longreach.sources.logs.mending import mended
from longreach.sources.logs.messages import parsed, read_entry
from longreach.sources.paths import existing_path

_COLUMNS = ["prompt", "answer", "random_string_to_prepend"]
# Characters of distinct exchanges that are kept as filler: enough for several million tokens.
_MOST_FILLER = 32_000_000


@dataclass(frozen=True)
class MrcrRow:
    #: The request that is made several times, and the replies to it in their order.
    request: str
    replies: list[str]
    question: str
    answer: str
    prefix: str
    packed: bytes

    def messages(self) -> list[Message]:
        """Return the conversation before the question."""
        return decode(zlib.decompress(self.packed).decode())


@dataclass(frozen=True)
class MrcrFile:
    rows: list[MrcrRow]
    #: The distinct exchanges of all rows.
    exchanges: list[tuple[Message, Message]]
    inputs: Inputs
    digest: str


@lru_cache(maxsize=3)
def read_mrcr(spec: str, needles: int) -> MrcrFile:
    """Read the rows that have this many needles."""
    path, digest, size = existing_path(spec), hashlib.sha256(), 0
    rows, left_out, counts = [], [], Counter[int]()
    exchanges: dict[tuple[Message, Message], None] = {}
    for number, value in enumerate(map(record, _records(path)), 1):
        prompt, answer, prefix = (value.get(column) for column in _COLUMNS)
        messages = [m for entry in records(parsed(prompt)) for m in read_entry(entry, Counter())]
        if not (messages and isinstance(answer, str) and isinstance(prefix, str)):
            raise InputError(f"Row {number} of {spec} is not MRCR's; a row has {', '.join(_COLUMNS)}.")
        pairs = [pair for pair in pairwise(messages) if (pair[0].role, pair[1].role) == ("user", "assistant")]
        request = next((asked.text for asked, reply in pairs if prefix + reply.text == answer), None)
        if request is None:
            left_out.append(LeftOut(f"row {number}", "its answer is none of the conversation's replies"))
            continue
        replies = [reply.text for asked, reply in pairs if asked.text == request]
        counts[len(replies)] += 1
        if len(replies) == needles:
            packed = zlib.compress(encode(mended(messages[:-1], Counter())).encode(), 1)
            rows.append(MrcrRow(request, replies, messages[-1].text, answer, prefix, packed))
            digest.update(json.dumps([prompt, answer]).encode())
            for pair in pairs:
                if size < _MOST_FILLER and pair not in exchanges:
                    exchanges[pair], size = None, size + len(pair[1].text)
    if not rows:
        way = f"give --set needles={counts.most_common(1)[0][0]}." if counts else "is it the right file?"
        raise InputError(f"{spec} has no row with {needles} needles; {way}")
    inputs = Inputs((f"Read {len(rows):,} of MRCR's rows, those with {needles} needles.",), tuple(left_out))
    return MrcrFile(rows, list(exchanges), inputs, digest.hexdigest()[:32])


def _records(path: Path) -> Iterator[Any]:
    """A published file unpacks to gigabytes, so it is read a few rows at a time."""
    with limits.open_file(path) as stream, limits.parsing(path, "Parquet or JSON"):
        parquet = stream.read(4) == b"PAR1"
        stream.seek(0)
        if parquet:
            for batch in require("pyarrow.parquet", "parquet").ParquetFile(stream).iter_batches(batch_size=4):
                yield from batch.to_pylist()
        else:
            yield from files.values(stream, str(path), Counter())  # type: ignore[arg-type]
