"""Pairs from a user's table, or from e-CARE (Du et al. 2022)."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs, LeftOut
from longreach.core.seeds import Draw, Split, stable_hash
from longreach.scoring.words import canonical
from longreach.sources.corpora import corpus_path
from longreach.sources.secrets.gate import Gate
from longreach.sources.tables import read_table
from longreach.tasks.distance.relations import Pair


@dataclass(frozen=True, eq=False)
class PairTable:
    """A fixed list of related pairs from which problems are drawn."""

    name: str
    pairs: tuple[Pair, ...]
    inputs: Inputs

    def size(self, wanted: int) -> int:
        return len(self._pool(wanted, 0, "test"))

    def draw(self, wanted: int, draw: Draw) -> list[Pair]:
        """Draw `wanted` pairs. The first is the one asked about, and differs from problem to problem."""
        pool = self._pool(wanted, draw.seed, draw.split)
        steps = [0, *draw.rng("others").sample(range(1, len(pool)), wanted - 1)]
        return [self.pairs[pool[(draw.index + step) % len(pool)]] for step in steps]

    def fingerprint(self) -> str:
        return f"{stable_hash(*self.pairs):016x}"

    def _pool(self, wanted: int, seed: int, split: Split) -> list[int]:
        pool = _shuffled_split(len(self.pairs), seed, split)
        if len(pool) < wanted:
            rows = "1 row" if len(pool) == 1 else f"{len(pool)} rows"
            way_out = "add rows, or lower pairs" if len(pool) > 1 else "add rows"
            raise InputError(f"{self.name} has only {rows}, and each problem takes {wanted}; {way_out}.")
        return pool


@lru_cache(maxsize=16)
def _shuffled_split(size: int, seed: int, split: Split) -> list[int]:
    """Return the shuffled row numbers of one split, so that no training pair appears in a test prompt."""
    rows: dict[int, None] = {}
    while (row := Draw(seed, len(rows), split).distinct(size)) not in rows:
        rows[row] = None
    return list(rows)


def read_pairs(path: Path, sides: tuple[str, str], gate: Gate) -> PairTable:
    pairs, left_out = [], []
    seen: dict[tuple[str, str], int] = {}
    for row in read_table(path, {sides[0]: ("a", f"{sides[0]}s"), sides[1]: ("b", f"{sides[1]}s")}):
        pair = Pair(*(_phrase(row[side]) for side in sides))
        if any(map(gate.secrets_in, pair)):  # Either half may be the answer.
            left_out.append(LeftOut(f"{path.name}, {row.unit} {row.line}", "it holds a secret"))
            continue
        for side, half in zip(sides, pair, strict=True):
            if not (key := canonical(half)):
                raise row.error(f"the {side} {row[side][:60]!r} has no words in it")
            if (side, key) in seen:
                earlier = f"{row.unit} {seen[side, key]}"
                raise row.error(f"the {side} {half[:60]!r} is in {earlier} too, so it has two answers; remove one")
            seen[side, key] = row.line
        if canonical(pair.a) == canonical(pair.b):
            raise row.error(f"the {sides[0]} and the {sides[1]} are the same, which gives the answer away; change one")
        pairs.append(pair)
    return PairTable(str(path), tuple(pairs), Inputs((), tuple(left_out)))


@cache
def e_care() -> PairTable:
    """Load the pairs of e-CARE's development set, without rows that repeat an earlier cause or effect."""
    columns = dict.fromkeys(("premise", "ask-for", "hypothesis1", "hypothesis2", "label"), ())
    pairs = []
    seen: set[str] = set()
    for row in read_table(corpus_path("e-care-dev.jsonl"), columns):
        halves = [_phrase(row["premise"]), _phrase(row[f"hypothesis{int(row['label']) + 1}"])]
        keys = set(map(canonical, halves))
        if len(keys) == 2 and not keys & seen:
            seen |= keys
            pairs.append(Pair(*halves if row["ask-for"] == "effect" else reversed(halves)))
    return PairTable("e-CARE", tuple(pairs), Inputs())


def _phrase(cell: str) -> str:
    """Put a cell's text on one line and drop its full stop, which the sentence template adds."""
    return " ".join(cell.split()).rstrip(".。")
