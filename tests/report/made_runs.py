"""Runs written straight into a store, where a test needs exact scores or many trials."""

import random

from longreach.core.calls import Request
from longreach.core.problem import Problem
from longreach.core.results import Condition, Trial
from longreach.core.text import Source, Span
from longreach.store.packing import to_fields
from longreach.store.profiles import Experiment, Profile
from longreach.store.run import Store
from longreach.store.searches import SearchRecord
from longreach.store.trials import Record

FILLER = Source(" ".join(f"Filler sentence {n} says nothing." for n in range(3000)), (0,))


def at(length, layout="scatter", strategy="direct", *, model="m", task="needle", filler="synthetic", **settings):
    condition = Condition(model, task, tuple(sorted(settings.items())), filler, layout, length, strategy)
    return condition if length else condition.baseline


def rate(right, n=30):
    return [1.0] * right + [0.0] * (n - right)


def make_run(folder, outcomes, *, notes=None, reply=None, slices=None, first_box=0, **fields):
    """`outcomes` gives each condition's trials, as a score, a status, or a dict of the trial's fields."""
    with Store.write(folder) as store, store.database.transaction():
        store.trials.plan((condition, n) for condition, own in outcomes.items() for n in range(len(own)))
        for trial in store.trials.all():
            outcome = outcomes[trial.condition][trial.problem]
            if outcome != "pending":
                store.trials.save(_record(trial, outcome, reply, slices, first_box, fields))
        for key, value in (notes or {}).items():
            getattr(store.manifest, key).set(value)
    return folder


def make_profile(folder, rights, *, blind_at=None, search=None):
    """A profile with so many right answers of 30 at each length.

    With `blind_at`, a stage on fresh problems confirms a blind middle there, which the trials before it hid.
    """
    outcomes = {at(0): rate(30)} | {at(length): rate(right) for length, right in rights.items()}
    experiments = []
    if blind_at:
        depths = {at(blind_at, f"depth:{depth}%"): depth != 50 for depth in (0, 50, 100)}
        outcomes |= {condition: rate(0 if good else 18, 18) + rate(12 * good, 12) for condition, good in depths.items()}
        experiments.append(Experiment("confirming", list(depths), 18, 30))
    notes = {
        "job": {"kind": "profile"},
        "profiles": to_fields(list[Profile], [Profile("m", experiments=experiments)]),
        "searches": to_fields(list[SearchRecord], [search or SearchRecord(at(1).axes, "precision")]),
        "models": {"m": {"window": 128_000}},
    }
    return make_run(folder, outcomes, notes=notes)


def _record(planned, outcome, reply, slices, first_box, fields):
    number, length = planned.problem, planned.condition.length
    if not isinstance(outcome, dict):
        outcome = {"status": outcome, "reason": f"why {outcome}"} if isinstance(outcome, str) else {"score": outcome}
    usage = {"calls": 1, "input_tokens": length + 50, "output_tokens": 10, "seconds": 1.0, "positions": (20,)}
    values = {"status": "scored", "prompt_tokens": length or 50, **usage, **fields, **outcome}
    trial = Trial(planned.id, planned.condition, number, **values)
    box = first_box + number
    evidence = f"The code of box {box} is {7000 + number}."
    sliced = slices(number) if slices else {}
    problem = Problem(f"What is the code of box {box}?", (evidence,), str(7000 + number), slices=sliced)
    start, half = random.Random(planned.id).randrange(40_000), min(length * 2, 20_000)
    around = Span(FILLER, start, start + half), Span(FILLER, start + half, start + 2 * half)
    request = Request(("Read this.\n", around[0], evidence, around[1], f"\n{problem.question}"), 32)
    answer = None if trial.score is None else problem.gold if trial.score else "0"
    return Record(
        trial, problem, request, (2,), answer and (reply(trial) if reply else f"It is {answer}."), True, answer
    )
