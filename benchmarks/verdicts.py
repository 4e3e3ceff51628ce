"""How often the verdict is true, on simulated models with uneven question sets, through the product's own workflows.

python benchmarks/verdicts.py [PART...] [--runs 200] [--curves CURVES.jsonl] [--server own]

The parts are false-limits, accuracy, causes, promises and curves; all by default. A line of the file of curves has
`lengths` and `scores`, and its shortest length is the baseline. With a --server, searches on a question set share their
contexts. Prints Markdown tables.
"""

import argparse
import json
import math
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from simulation import PROFILE_BUDGET, REACH_BUDGET, SERVERS, Model, SimulatedRunner, grid, profile, search, true_reach

from longreach.analysis.betting import Bar
from longreach.analysis.sample_sizes import GOOD_BASELINE, USUAL_BASELINE, usual_results
from longreach.analysis.summary import THRESHOLD

BASELINES, SIZES = (0.6, 0.75, 0.9, 0.97), (15, 30, 60)
COMMANDS = {
    "reach": (search, REACH_BUDGET),
    "reach --precision 2": (partial(search, precision=2), REACH_BUDGET),
    "run": (grid, math.inf),
    "profile": (profile, PROFILE_BUDGET),
    "profile --logs": (partial(profile, on_logs=True), PROFILE_BUDGET),
}
ON_LOGS = Model(questions=None, baseline_tokens=700)
#: The estimate is tuned for tasks that a model can do, and on half of the curves that have such a baseline.
LEAST_BASELINE = 0.7


@dataclass(frozen=True)
class Outcome:
    kind: str
    tokens: float
    truth: float
    #: Of the likely range, or without a limit, of the length that probably holds; and of the guaranteed bounds.
    covers: bool
    bounds_cover: bool
    causes: tuple[str, ...]
    first: tuple[str, ...]
    remedy: str | None
    gain: float
    #: Whether the run was settled, after it had been given the further budget that its verdict asked for.
    settled_later: bool | None
    spent: float

    @property
    def error(self):
        return max(self.tokens / self.truth, self.truth / self.tokens) if self.kind == "limit" else math.inf


def run_once(command, model, budget, resume, seed):
    workflow, default = COMMANDS[command]
    runner = SimulatedRunner(model, budget or default, seed)
    [advice], truth, settled = workflow(runner).advice, true_reach(runner), None
    likely, bounds, spent = advice.answer.estimate, advice.bounds, runner.budget.spent
    if resume and advice.answer.kind == "unsettled" and advice.settling:
        settled = workflow(runner, spent + advice.settling.cost.tokens).advice[0].answer.kind != "unsettled"
    runner.store.database.close()
    return Outcome(
        advice.answer.kind,
        advice.tokens or 0,
        truth,
        likely.low <= truth <= (likely.high or math.inf) if likely else (advice.answer.holds or 0) <= truth,
        not bounds or (bounds.low if bounds.low_shown else 0) <= truth <= (bounds.high or math.inf),
        tuple(cause.kind for cause in advice.causes if advice.confirmed),
        tuple(failure.kind for failure in advice.conversations.first_failures) if advice.conversations else (),
        advice.remedy and advice.remedy.effect.condition.strategy,
        advice.remedy.gain if advice.remedy else math.nan,
        settled,
        spent,
    )


class Bench:
    def __init__(self, pool, runs, first_seed=0, cache=None):
        self._pool, self._runs, self._next_seed, self.cache = pool, runs, first_seed, cache

    def __call__(self, command, model, budget=None, *, resume=False, runs=None):
        """Run one case, on seeds that no other case has."""
        seeds = range(self._next_seed, self._next_seed + (runs or self._runs))
        self._next_seed = seeds.stop
        model = replace(model, cache=self.cache) if model.questions and command != "run" else model
        return list(self._pool.map(partial(run_once, command, model, budget, resume), seeds, chunksize=5))


def share(outcomes, test):
    return f"{np.mean([bool(test(outcome)) for outcome in outcomes]):.1%}".replace(".0%", "%")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def false_limits(bench, options):
    heading("limits advised", "model", "questions", "judge", *(f"at {baseline:.0%}" for baseline in BASELINES))
    for command, shape in product(options.commands, ("flat", "a twentieth")):
        usual = ON_LOGS if command == "profile --logs" else Model()
        every = []
        # The tasks on logs are generated and score themselves.
        for size, errs in product(SIZES, (False, True)) if usual.questions else [(None, False)]:
            models = [
                replace(usual, shape=shape, turn=2_000, baseline=b, questions=size, judge_errs=errs) for b in BASELINES
            ]
            found = [bench(command, model) for model in models]
            every += [outcome for own in found for outcome in own]
            rates = [share(own, lambda outcome: outcome.kind == "limit") for own in found]
            row(command, shape, size or "generated", "errs" if errs else "right", *rates)
        row(command, shape, "all cases", share(every, lambda outcome: outcome.kind == "limit"), *[""] * len(BASELINES))


def accuracy(bench, options):
    columns = ("limit", "not settled", "within 2×", "median limit", "range covers", "bounds cover")
    heading("command", "fall", "true reach", "case", *columns)
    cases = [
        *(("reach", Model(shape), None, "") for shape in ("steep", "gentle")),
        *(("reach", Model(shape), 4 * REACH_BUDGET, "4 times the budget") for shape in ("steep", "gentle")),
        *(("reach", Model(shape, judge_errs=True), None, "a judge that errs") for shape in ("steep", "gentle")),
        *(("reach", Model(shape, 100_000), None, "") for shape in ("steep", "gentle")),
        ("reach", Model("plateau 82%", 10_000), None, ""),
        ("reach", Model("plateau 87%", 10_000), None, ""),
        *(("profile", Model(shape), None, "") for shape in ("steep", "gentle")),
        *(("profile --logs", replace(ON_LOGS, shape=shape), None, "") for shape in ("steep", "gentle")),
        ("profile --logs", replace(ON_LOGS, shape="steep", turn=100_000), None, ""),
        ("profile --logs", replace(ON_LOGS, shape="steep", falling=("chat-rule",)), None, "one task falls"),
    ]
    for command, model, budget, case in (case for case in cases if case[0] in options.commands):
        found = bench(command, model, budget)
        limits = [outcome.tokens for outcome in found if outcome.kind == "limit"]
        row(
            command,
            model.shape,
            f"{model.reach:,.0f}",
            case,
            *(share(found, lambda outcome, kind=kind: outcome.kind == kind) for kind in ("limit", "unsettled")),
            share(found, lambda outcome: outcome.error <= 2),
            f"{np.median(limits):,.0f}" if limits else "–",
            share(found, lambda outcome: outcome.covers),
            share(found, lambda outcome: outcome.bounds_cover),
        )


def causes(bench, options):
    heading("model", "depth named", "length named", "its remedy named", "median gain", "another remedy named")
    cases = [
        ("flat", Model()),
        ("a middle that costs 25 points from 4k", Model(middle=0.25)),
        ("the same from 16k", Model(middle=0.25, blind_from=16_000)),
        ("the same from 4k, with a judge that errs", Model(middle=0.25, judge_errs=True)),
        ("a steep fall at 30k", Model("steep")),
        ("the same; `retrieve` gains 20 points", Model("steep", remedy=("retrieve", 0.2))),
        ("the same; `edges` gains 20 points", Model("steep", remedy=("edges", 0.2))),
        ("the same, on twice the budget", Model("steep", remedy=("edges", 0.2)), 2 * PROFILE_BUDGET),
        ("a steep fall at 10k", Model("steep", 10_000)),
        ("the same; `edges` gains 20 points", Model("steep", 10_000, remedy=("edges", 0.2))),
        ("a gentle fall at 10k; `edges` gains 20 points", Model("gentle", 10_000, remedy=("edges", 0.2))),
    ]
    for name, model, *budget in cases:
        found, true = bench("profile", model, *budget), model.remedy[0]
        gains = [outcome.gain for outcome in found if outcome.remedy == true]
        row(
            name,
            *(share(found, lambda outcome, kind=kind: kind in outcome.causes) for kind in ("depth", "length")),
            share(found, lambda outcome, true=true: outcome.remedy == true) if true else "–",
            f"{100 * np.median(gains):.0f}" if gains else "–",
            share(found, lambda outcome, true=true: outcome.remedy not in (None, true)),
        )
    heading("on logs, a steep fall at 10k", "rules named first", "another named first")
    for name, falling in {"on all tasks": None, "on rules alone": ("chat-rule",)}.items():
        found = bench("profile --logs", replace(ON_LOGS, shape="steep", turn=10_000, falling=falling))
        others = share(found, lambda outcome: set(outcome.first) - {"early rules"})
        row(name, share(found, lambda outcome: "early rules" in outcome.first), others)


def promises(bench, options):
    """How often a run delivers what `--dry-run` says that it usually does, and what an unsettled verdict says."""
    heading("budget", "window", "baseline", "no fall up to", "kept", "steep fall at", "kept", "gentle fall at", "kept")
    for (budget, window), baseline in product(
        ((REACH_BUDGET, 200_000), (10_000_000, 1_000_000), (500_000, 8_000)), (GOOD_BASELINE, USUAL_BASELINE)
    ):
        usual, model = (
            usual_results(budget, window, Bar.of(THRESHOLD, None, 0), baseline),
            Model(baseline=baseline, window=window),
        )
        found = bench("reach", model, budget)
        cells = [
            f"{usual.no_fall:,.0f}",
            share(found, lambda o, n=usual.no_fall: o.kind == "no_fall" and o.tokens >= n),
        ]
        for shape, turn in {"steep": usual.steep, "gentle": usual.gentle}.items():
            found = bench("reach", replace(model, shape=shape, turn=turn), budget)
            cells += [f"{turn:,.0f}", share(found, lambda outcome: outcome.error <= 2)]
        row(f"{budget:,}", f"{window:,}", f"{baseline:.0%}", *cells)
    heading("model", "not settled", "of those, settled by the budget that the verdict asks for")
    for name, model in {
        "flat at 60%": Model(baseline=0.6),
        "gentle at 30k": Model("gentle"),
        "steep at 100k": Model("steep", 100_000),
    }.items():
        found = bench("reach", model, resume=True)
        asked = [outcome for outcome in found if outcome.settled_later is not None]
        row(name, len(asked), share(asked, lambda outcome: outcome.settled_later) if asked else "–")


@dataclass(frozen=True)
class Recorded(Model):
    """A measured curve, joined by straight lines in log length. `turn` is where it first falls under the bar."""

    points: tuple = ()

    @property
    def reach(self):
        return self.turn

    def kept(self, length):
        return float(np.interp(np.log(length), *self.points)) / self.baseline


def recorded_curves(path):
    """The curves that cross the bar between two measured lengths, so that their reach is known."""
    for line in map(json.loads, path.read_text("utf-8").splitlines()):
        logs, scores = np.log(np.maximum(line["lengths"], 100)), np.array(line["scores"])
        under = int(np.argmax(scores < THRESHOLD * scores[0]))
        if under and line["lengths"][under - 1] and scores[0] >= LEAST_BASELINE:
            reach = np.exp(np.interp(THRESHOLD * scores[0], scores[[under, under - 1]], logs[[under, under - 1]]))
            window, points = math.ceil(line["lengths"][-1] / 0.96), (tuple(logs), tuple(scores))
            yield Recorded(line["model"], reach, scores[0], None, window=window, baseline_tokens=100, points=points)


def curves(bench, options):
    if not options.curves:
        return
    found = list(recorded_curves(options.curves))
    heading("real curves", "budget, in reaches", "median error", "within 2×", "range covers", "bounds cover")
    for (name, models), times in product({"tuning half": found[::2], "held-out half": found[1::2]}.items(), (150, 50)):
        runs = max(options.runs // 4, 1)
        every = [outcome for model in models for outcome in bench("reach", model, times * model.turn, runs=runs)]
        error = np.quantile([outcome.error for outcome in every], 0.5, method="higher")
        tests = (lambda o: o.error <= 2, lambda o: o.covers, lambda o: o.bounds_cover)
        row(f"{name} ({len(models)})", times, f"{error:.2f}", *(share(every, test) for test in tests))


PARTS = {"false-limits": false_limits, "accuracy": accuracy, "causes": causes, "promises": promises, "curves": curves}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--curves", type=Path)
    parser.add_argument("--server", choices=SERVERS)
    parser.add_argument("--commands", nargs="+", default=["reach", "run", "profile", "profile --logs"])
    parser.add_argument("--processes", type=int)
    parser.add_argument("--seed", type=int, default=1_000_000, help="the first run's; the search was tuned on others")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.processes) as pool:
        for part in options.parts or PARTS:
            PARTS[part](Bench(pool, options.runs, options.seed, SERVERS.get(options.server)), options)


if __name__ == "__main__":
    main()
