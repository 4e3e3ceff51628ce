"""What compaction loses: of the facts that a model gives from the whole history, those that it still gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import comb
from statistics import fmean

import numpy as np

from longreach.analysis.cells import Cell, grouped
from longreach.analysis.effects import ALPHA
from longreach.analysis.intervals import MeanEstimate, Sample, beta_cdf
from longreach.core.results import DIRECT, Condition, Trial

#: With fewer facts than this, a share says too little to be given.
FEWEST_FACTS = 6
# Kinds of fact that are told together.
_NUMBERS = {"changed values": "exact values", "tool arguments": "exact values"}

_Key = tuple[Condition, int]


@dataclass(frozen=True)
class Retention:
    """One strategy's results."""

    strategy: str
    #: By condition and problem: whether the fact was still given. Only facts given from the whole history are here.
    outcomes: Mapping[_Key, bool]
    #: For each kind of fact, and for facts in tool results: how many were kept, and of how many.
    kinds: Mapping[str, tuple[int, int]]
    #: Trials that got no score, and so are in no count.
    unscored: int
    #: The share of the history's tokens that was left.
    size: float
    #: What a trial took with its compaction: prompt tokens for each of the whole history's, and dollars.
    tokens: float
    dollars: float | None

    @property
    def kept(self) -> MeanEstimate:
        return Sample(np.array(list(self.outcomes.values()), dtype=float)).estimate()

    def mostly_lost(self) -> str | None:
        """Name the kind of fact that is lost more often than the others, beyond luck."""
        facts, kept = len(self.outcomes), sum(self.outcomes.values())
        chances = {kind: _at_most(own, count, kept, facts) for kind, (own, count) in self.kinds.items()}
        kind = min(chances, key=chances.__getitem__, default=None)
        return kind if kind and chances[kind] * len(chances) < ALPHA else None


def latest_contest(cells: Mapping[Condition, Cell]) -> tuple[int | None, list[Retention]]:
    """Compare one model's compactions at the length at which they were last tried, and return that length too."""
    length = next((c.length for c in reversed(list(cells)) if not c.is_direct), None)
    return length, retentions(t for cell in cells.values() if cell.condition.length == length for t in cell.trials)


def retentions(trials: Iterable[Trial]) -> list[Retention]:
    """Compare each strategy with `direct` on the same problems of one model and length. The best comes first."""
    by_strategy = grouped(trials, lambda trial: trial.condition.strategy)
    whole = {_key(t): t for t in by_strategy.pop(DIRECT, []) if t.status == "scored" and t.score == 1}
    found = []
    for strategy, own in by_strategy.items():
        paired = [trial for trial in own if _key(trial) in whole]
        scored = [trial for trial in paired if trial.status == "scored"]
        kinds: dict[str, list[bool]] = {}
        for trial in scored:
            for kind in _kinds(trial):
                kinds.setdefault(kind, []).append(trial.score == 1)
        costs = [trial.cost for trial in scored if trial.cost is not None]
        retention = Retention(
            strategy,
            {_key(trial): trial.score == 1 for trial in scored},
            {kind: (sum(kept), len(kept)) for kind, kept in kinds.items()},
            len(paired) - len(scored),
            size=fmean([trial.metrics.get("kept", 1.0) for trial in scored] or [1.0]),
            tokens=sum(t.input_tokens for t in scored) / max(sum(whole[_key(t)].input_tokens for t in scored), 1),
            dollars=fmean(costs) if costs and len(costs) == len(scored) else None,
        )
        found.append(retention)
    return sorted(found, key=lambda r: (-fmean([*r.outcomes.values()] or [0]), r.tokens))


def beaten_by(best: Retention, others: Sequence[Retention]) -> list[Retention]:
    """Return the strategies that keep fewer facts than `best` on the same problems, allowing for every pair."""
    level = ALPHA / max(comb(len(others) + 1, 2), 1) / 2
    beaten = []
    for other in others:
        differences = [kept - other.outcomes[key] for key, kept in best.outcomes.items() if key in other.outcomes]
        # A trial without a score counts against the claim.
        losses = differences.count(-1) + best.unscored
        if (wins := differences.count(1)) and beta_cdf(0.5, wins, losses + 1) < level:  # The exact sign test.
            beaten.append(other)
    return beaten


def _key(trial: Trial) -> _Key:
    return trial.condition.directly, trial.problem


def _kinds(trial: Trial) -> list[str]:
    kinds = [_NUMBERS.get(kind, kind) for kind in trial.slices.get("fact", ())]
    return [*kinds, "facts in tool results"] if "tool result" in trial.slices.get("source", ()) else kinds


def _at_most(kept: int, count: int, all_kept: int, facts: int) -> float:
    """Fisher's exact test: the chance that so few of `count` facts are kept, were all kinds alike."""
    return sum(comb(all_kept, n) * comb(facts - all_kept, count - n) for n in range(kept + 1)) / comb(facts, count)
