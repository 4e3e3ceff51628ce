"""How often shortcuts that only match words answer find-function, on repositories of your choice.

    python benchmarks/code_shortcuts.py REPOSITORY...

Each shortcut picks one function: among the four of the baseline, and among those and 60 more, as in a longer prompt.
None of them shares code with the ranking by which the task chooses its problems.
"""

import random
import re
import sys
from collections.abc import Callable
from statistics import fmean

from longreach.core.seeds import Draw
from longreach.tasks.repository.find_function import FindFunction


def words(text: str) -> set[str]:
    return {word.lower()[:5] for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{2,}(?![a-z])", text)}


#: Each rates a function, given the words of the description, of the function's name and of its code.
SHORTCUTS: dict[str, Callable[[set[str], set[str], set[str]], float]] = {
    "words in the code": lambda told, name, code: len(told & code),
    "share of words": lambda told, name, code: len(told & code) / len(told | code),
    "words in the name": lambda told, name, code: len(told & name) + len(told & name) / (len(name) + 1),
    "the shortest": lambda told, name, code: -len(code),
}


def measure(folder: str) -> None:
    task, rng = FindFunction(docs=folder), random.Random(0)
    names = {file.text[f.code_start : f.end]: f.function for file in task.shown_files() for f in file.functions}
    problems = [task.problem(Draw(seed, number)) for seed in range(3) for number in range(task.size())]
    print(f"{folder}: {task.size()} problems")
    for title, rate in SHORTCUTS.items():
        shares = []
        for more in (0, 60):
            right = []
            for problem in problems:
                told, shown = (
                    words(problem.question),
                    [*problem.evidence, *rng.sample(list(names), min(more, len(names)))],
                )
                best = max(shown, key=lambda code: (rate(told, words(names[code]), words(code)), rng.random()))
                right.append(names[best] == problem.gold)
            shares.append(f"{fmean(right):.0%}")
        print(f"  {title}: {' and '.join(shares)}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(argument)
