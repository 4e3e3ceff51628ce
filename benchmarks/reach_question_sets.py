"""How often the two intervals of a reach on a user's question set hold the truth.

python benchmarks/reach_question_sets.py [--runs 200]

Each run draws its own documents and questions, searches on them with the product's planner and order of questions,
and summarises the trials. Prints a Markdown table, and exits with status 1 if any coverage is under 92%.
"""

import argparse
import math
import sys
from dataclasses import dataclass, replace
from itertools import product
from statistics import NormalDist

import numpy as np
from reach_simulation import LONGEST, SHAPES, THRESHOLD

from longreach.analysis.betting import FAILS, HOLDS, STAKES, Bar, evidence, pools
from longreach.analysis.cells import make_cells
from longreach.analysis.draws import baseline_wanted, next_problems
from longreach.analysis.reach import reaches
from longreach.analysis.search import BASELINE_ROUND, Planner, Standing, ladder
from longreach.core.results import Condition, Trial

BASELINE = Condition("m", "t")
BASELINE_TOKENS, SHORTEST, TURN, BUDGET = 2_000, 4_000, 20_000, 6e6
LEAST_COVERAGE = 0.92
#: Questions and documents.
SETS = ((3, 1), (10, 10), (41, 10), (150, 30))
#: The shares of a trial's difficulty that come from its document and from its question. The rest is placement.
DIFFICULTIES = {"placement": (0.0, 0.0), "mixed": (0.3, 0.3), "question": (0.0, 1.0), "document": (1.0, 0.0)}
_NORMAL = NormalDist()
_cdf = np.vectorize(_NORMAL.cdf)
_quantile = np.vectorize(lambda p: _NORMAL.inv_cdf(min(max(p, 1e-12), 1 - 1e-12)))


@dataclass(frozen=True)
class Scenario:
    shape: str
    questions: int
    documents: int
    difficulty: str
    #: The chance of a right answer with no filler. Under 1, the same prompt is sometimes right and sometimes wrong.
    baseline: float = 1.0

    def thresholds(self, lengths):
        return _quantile(SHAPES[self.shape](np.asarray(lengths) / TURN))


class QuestionSet:
    """One user's questions, in a random order, and the trials run on them."""

    def __init__(self, scenario, lengths, rng):
        self.scenario, self.rng, self.trials, self.baselines = scenario, rng, [], []
        self.documents = rng.permutation(scenario.questions) % scenario.documents
        by_document, by_question = DIFFICULTIES[scenario.difficulty]
        self._hardness = math.sqrt(by_document) * rng.normal(size=scenario.documents)[self.documents]
        self._hardness += math.sqrt(by_question) * rng.normal(size=scenario.questions)
        self._spread = math.sqrt(max(1 - by_document - by_question, 1e-18))
        kept = _cdf((scenario.thresholds(lengths)[:, None] - self._hardness) / self._spread)
        self._chances = dict(zip(lengths.tolist(), scenario.baseline * kept, strict=True))
        #: For each length, whether it holds for these questions.
        self.holds = dict(zip(lengths.tolist(), kept.mean(axis=1) >= THRESHOLD, strict=True))

    def ask(self, length, problem):
        question = problem % self.scenario.questions
        score = float(self.rng.random() < (self._chances[length][question] if length else self.scenario.baseline))
        fields = {"cluster": f"document {self.documents[question]}", "set_size": self.scenario.questions}
        trial = Trial(0, replace(BASELINE, length=length), problem, "scored", score=score, **fields)
        (self.trials if length else self.baselines).append(trial)
        return score

    def run_round(self, length, size):
        """Returns the scores of the round's trials, and of their baselines."""
        asked = [trial.problem for trial in self.trials if trial.condition.length == length]
        first = self.trials[-1].problem + 1 if self.trials else BASELINE_ROUND
        cell = make_cells(self.baselines)[BASELINE]
        wanted, known = baseline_wanted(cell), dict(zip(cell.questions.tolist(), cell.scores, strict=True))
        numbers = next_problems(asked, first, size, self.scenario.questions)
        baselines = [self.ask(0, n) if wanted(n) else known[n % self.scenario.questions] for n in numbers]
        return np.array([self.ask(length, number) for number in numbers]), np.array(baselines)


def run_searches(scenario, runs, rng):
    """Returns the question sets, each with the trials of one search."""
    lengths, bar = ladder(SHORTEST, LONGEST, 2), Bar.of(THRESHOLD, None, 0)
    planner, members = Planner(lengths, bar, 0, 2, BASELINE_TOKENS), pools(lengths).astype(float)
    sets = [QuestionSet(scenario, lengths, rng) for _ in range(runs)]
    counts, sums = np.zeros((2, runs, len(lengths) + 1))
    counts[:, 0], sums[:, 0] = BASELINE_ROUND, [sum(own.ask(0, n) for n in range(BASELINE_ROUND)) for own in sets]
    left = np.full(runs, BUDGET - BASELINE_ROUND * BASELINE_TOKENS)
    wealth = np.zeros((runs, 2, len(lengths), len(STAKES)))

    def standing(rows):
        found = evidence(np.einsum("slpm,rsmk->rslpk", members, wealth[rows]))
        return Standing(counts[rows], sums[rows], found, np.zeros((len(rows), len(lengths)), bool), left[rows])

    live = np.arange(runs)
    while len(live):
        index, sizes = planner.choose(standing(live))
        live, index, sizes = live[sizes > 0], index[sizes > 0], sizes[sizes > 0]
        for run, rung, size in zip(live, index, sizes, strict=True):
            scores, baselines = sets[run].run_round(int(lengths[rung]), size)
            counts[run, [0, rung + 1]] += size
            sums[run, [0, rung + 1]] += baselines.sum(), scores.sum()
            for side in (HOLDS, FAILS):
                wealth[run, side, rung] += bar.gains(bar.margins(scores, baselines), side).sum(axis=0)
        left[live] -= sizes * planner.prices[index]
        live = live[~planner.settled(standing(live))]
    return sets


def covers(reach, holds):
    """Whether neither bound is wrong, where `holds(length)` is the truth."""
    return (not reach.low_shown or holds(reach.low)) and not (reach.high and holds(reach.high))


def measure(scenario, runs, rng):
    """The coverage for these questions and in general, and how often each has a lower bound."""

    def holds_in_general(length):
        return SHAPES[scenario.shape](np.array(length / TURN)) >= THRESHOLD

    rows = []
    for own in run_searches(scenario, runs, rng):
        (reach,) = reaches(make_cells(own.baselines + own.trials), THRESHOLD, None)
        general = reach.general
        rows.append(
            (covers(reach, own.holds.get), covers(general, holds_in_general), reach.low_shown, general.low_shown)
        )
    return np.mean(rows, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200)
    runs, rng, worst = parser.parse_args().runs, np.random.default_rng(0), 1.0
    kinds = [*((name, 1.0) for name in DIFFICULTIES), ("mixed", 0.8)]
    print("| questions | documents | coverage, these questions | in general | lower bound, these | in general |")
    print("|---|---|---|---|---|---|")
    for questions, documents in SETS:
        scenarios = [
            Scenario(shape, questions, documents, *kind) for shape, kind in product(("steep", "plateau 82%"), kinds)
        ]
        found = np.array([measure(scenario, runs, rng) for scenario in scenarios])
        least, mean = found.min(axis=0), found.mean(axis=0)
        worst = min(worst, *least[:2])
        cells = [f"{mean[n]:.1%} (least {least[n]:.1%})" for n in (0, 1)] + [f"{share:.0%}" for share in mean[2:]]
        print(f"| {questions} | {documents} | {' | '.join(cells)} |", flush=True)
        for scenario, row in zip(scenarios, found, strict=True):
            print(scenario, row.round(3), file=sys.stderr)
    return int(worst < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
