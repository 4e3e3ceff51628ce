"""The task `balance`: a running total that every line of the context changes."""

from longreach.core.problem import Frame, Problem
from longreach.core.seeds import Draw, seeded
from longreach.tasks.base import WholeTask, task
from longreach.tasks.records import RecordTask, record_frame

_CHANGES = [change for change in range(-25, 26) if change]


@task("balance")
class Balance(RecordTask, WholeTask):
    """Add up every movement of a stock. No line can be left out."""

    baseline_length = 200

    def problem(self, draw: Draw) -> Problem:
        place, change = divmod(draw.distinct(4_000 * len(_CHANGES)), len(_CHANGES))
        before = 5_000 + place
        return Problem(
            question=f"The depot held {before} barrels before these movements. How many does it hold after them?",
            evidence=(),
            gold=str(before + _CHANGES[change]),
            chance=1 / len(_CHANGES),
            opening="Answer:",
            data={"change": _CHANGES[change], "seed": draw.rng("balance").getrandbits(48)},
        )

    def context(self, problem: Problem, size: int) -> str:
        """Write the stock movements.

        Extra ones come in shuffled threes that cancel, so the gold is the same at every size.
        """
        rng, change = seeded(problem.data["seed"]), problem.data["change"]
        sign, rest = (1 if change > 0 else -1), abs(change)
        movements = [sign * part for part in [9] * (rest // 9) + [rest % 9] if part]
        for _ in range(size):
            sign, whole = rng.choice((1, -1)), rng.randint(2, 9)
            part = rng.randint(1, whole - 1)
            movements += [sign * whole, -sign * part, -sign * (whole - part)]
        rng.shuffle(movements)
        return "\n".join(f"{'Received' if amount > 0 else 'Shipped'} {abs(amount)}." for amount in movements)

    def frame(self) -> Frame:
        return record_frame("Below is every movement of stock at a depot.", max_tokens=1024)
