"""How often `decide` names the right option, and how often `ask --from` then scores within the measured interval.

    python benchmarks/decisions.py [--seeds 40] [--asked-seeds 10] [--questions 600]

The models are simulated: functions with planted prices and weaknesses, run through the real engine and retrieval. For
the first `--asked-seeds` seeds, `ask` is given every question of the set, most of which `decide` has often not seen.
"""

import argparse
import json
import logging
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

import longreach

PRICES = {"cheap": 0.1, "middle": 1.0, "dear": 10.0}
STRATEGIES = ["direct", "retrieve:4", "self-route:4"]
FACTS = ("auditor", "banker", "insurer", "landlord", "lawyer", "carrier")


class World(NamedTuple):
    #: The share of the questions that each model gets right where it is shown their evidence.
    accuracy: tuple[float, float, float]
    #: The share of the questions that name their firm in other words than its document does.
    reworded: float
    absolute: float | None
    right: tuple[str, str]


WORLDS = {
    "all models are alike": World((0.85, 0.85, 0.85), 0, None, ("cheap", "retrieve:4")),
    "the cheap one is 25 points worse": World((0.65, 0.9, 0.9), 0, None, ("middle", "retrieve:4")),
    "the cheap one is 12 points worse": World((0.78, 0.9, 0.9), 0, None, ("middle", "retrieve:4")),
    "and retrieval misses 30%": World((0.65, 0.9, 0.9), 0.3, None, ("middle", "self-route:4")),
    "a bar of 75%": World((0.62, 0.85, 0.96), 0, 0.75, ("middle", "retrieve:4")),
}


def write_set(folder: Path, count: int, reworded: float, rng: random.Random) -> dict[str, tuple[str, str]]:
    """Write documents and their questions. Return each question's answer and the sentence that gives it."""
    (folder / "docs").mkdir()
    key, rows = {}, []
    for number in range(-(-count // len(FACTS))):
        firm, sentences = f"Firm{number:04}", []
        for fact in FACTS:
            answer = f"Partner{rng.randrange(10**6):06}"
            sentences.append(f"The {fact} of {firm} is {answer}.")
            question = f"Who is the {fact} of {f'No{number}' if rng.random() < reworded else firm}?"
            key[question] = answer, sentences[-1]
            rows.append({"question": question, "answer": answer, "document": f"{number}.txt"})
        (folder / "docs" / f"{number}.txt").write_text(" ".join(sentences))
    (folder / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return key


def model(name: str, accuracy: float, key: dict[str, tuple[str, str]], seed: int) -> Callable[..., Any]:
    def reply(question: str, prompt: str) -> dict[str, Any]:
        answer, evidence = key[question]
        # A question is as hard for every model, and each prompt has its own luck on top of that.
        luck = random.Random(f"{seed}{question}").gauss() + random.Random(f"{seed}{name}{prompt}").gauss()
        text = answer if NormalDist(0, 2**0.5).cdf(luck) < accuracy else "Partner0"
        tokens = len(prompt) // 4
        return {
            "text": text if evidence in prompt else "unanswerable",
            "input_tokens": tokens,
            "cost": tokens * PRICES[name] / 1e6,
        }

    reply.__name__ = reply.__qualname__ = name
    return reply


def one_run(world: World, seed: int, questions: int, *, asks: bool) -> tuple[bool, float, bool | None]:
    """Return whether the choice was right, the share of the whole grid's cost that it took, and whether it held."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        key = write_set(folder, questions, world.reworded, random.Random(seed))
        models = {name: model(name, own, key, seed) for name, own in zip(PRICES, world.accuracy, strict=True)}
        keys = {"questions": folder / "set.jsonl", "strategy": STRATEGIES, "judge": "exact", "budget": "1000M"}
        run = longreach.decide(
            folder / "docs", model=list(models.values()), absolute=world.absolute, seed=seed, out=folder / "run", **keys
        )
        decision = run.summary()["decision"]
        spent = sum(row["cost"] * row["n"] for row in decision["options"])
        share = spent / sum(row["cost"] * min(400, len(key)) for row in decision["options"])
        if not (choice := decision["choice"]):
            return False, share, None
        is_right = (chosen := choice["model"].removeprefix("py/"), choice["strategy"]) == world.right
        if not asks:
            return is_right, share, None
        score = fmean(
            longreach.ask(q, run=run, model=models[chosen]).answer == answer for q, (answer, _) in key.items()
        )
        return is_right, share, choice["low"] <= score <= choice["high"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--asked-seeds", type=int, default=10)
    parser.add_argument("--questions", type=int, default=600)
    arguments = parser.parse_args()
    logging.getLogger("longreach").setLevel(logging.ERROR)
    print("| planted | right choice | cost, against no dropping | ask within the interval |\n|---|---|---|---|")
    for name, world in WORLDS.items():
        runs = [one_run(world, n, arguments.questions, asks=n < arguments.asked_seeds) for n in range(arguments.seeds)]
        right, shares, held = zip(*runs, strict=True)
        asked = [each for each in held if each is not None]
        print(
            f"| {name} | {sum(right)} of {len(runs)} | {fmean(shares):.0%} | {sum(asked)} of {len(asked)} |", flush=True
        )


if __name__ == "__main__":
    main()
