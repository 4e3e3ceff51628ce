"""Which number and order of retrieved chunks is best, and whether misses come from retrieval or from reading."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from longreach.analysis.cells import Cell, grouped, make_cells
from longreach.analysis.effects import Effect, mark_clear, paired_effect
from longreach.core.results import Condition, Trial
from longreach.strategies.naming import make_strategy
from longreach.strategies.retrieve import Retrieve


@dataclass(frozen=True)
class Variant:
    """One way of retrieving, under one condition. The counts are of scored trials."""

    condition: Condition
    k: int
    order: str
    n: int
    score: float
    #: Trials in which the chunks held all of the evidence.
    found: int
    #: Trials short of a full score: those without the evidence, and those with it.
    retrieval_misses: int
    reading_misses: int

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"condition": self.condition.as_json()}


@dataclass(frozen=True)
class Sweep:
    """The variants that were tried on the same problems at one length."""

    variants: Sequence[Variant]
    #: The highest score; among equal ones, the fewest chunks.
    best: Variant
    #: The best variant against each of the others, allowing for all the pairs from which it was picked.
    gains: Sequence[tuple[Variant, Effect]]

    @property
    def beaten(self) -> list[tuple[Variant, Effect]]:
        return [(other, gain) for other, gain in self.gains if gain.is_gain]

    @property
    def close(self) -> list[Variant]:
        """The other variants that the trials cannot tell from the best."""
        beaten = [other for other, _ in self.beaten]
        return [variant for variant in self.variants if variant != self.best and variant not in beaten]

    def as_json(self) -> dict[str, Any]:
        return {
            "best": self.best.condition.strategy,
            "clearly_worse": [other.condition.strategy for other, _ in self.beaten],
            "variants": [variant.as_json() for variant in self.variants],
        }


def sweeps(trials: Iterable[Trial]) -> Iterator[Sweep]:
    cells = make_cells(trial for trial in trials if trial.condition.strategy.partition(":")[0] == Retrieve.name)
    variants = filter(None, map(_variant, cells.values()))
    for members in grouped(variants, lambda variant: replace(variant.condition, strategy="")).values():
        ranked = sorted(members, key=lambda variant: (-round(variant.score, 9), variant.k))
        pairs = [
            paired_effect("strategy", cells[a.condition], [cells[b.condition]]) for a, b in combinations(ranked, 2)
        ]
        others = {other.condition: other for other in ranked}
        effects = mark_clear([effect for effect in pairs if effect])
        gains = [
            (others[effect.references[0]], effect) for effect in effects if effect.condition == ranked[0].condition
        ]
        yield Sweep(sorted(members, key=lambda variant: variant.k), ranked[0], gains)


def _variant(cell: Cell) -> Variant | None:
    scored = [
        (t.score, t.metrics["retrieved"]) for t in cell.trials if t.score is not None and "retrieved" in t.metrics
    ]
    if not scored:
        return None
    strategy = make_strategy(cell.condition.strategy)
    assert isinstance(strategy, Retrieve)
    misses = [found for score, found in scored if score < 1]
    return Variant(
        cell.condition,
        strategy.top,
        strategy.order,
        n=len(scored),
        score=sum(score for score, _ in scored) / len(scored),
        found=sum(found == 1 for _, found in scored),
        retrieval_misses=misses.count(0),
        reading_misses=misses.count(1),
    )
