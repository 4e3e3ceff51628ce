"""What readers that do no real work score on a public question set, beside chance, and the verdict on a perfect reader.

    python benchmarks/whole_documents.py QUESTIONS [--docs DOCS] [--samples 400] [--budget 20M]

No model is asked. Each reader is a function, and those that need the answer look it up by the question.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import longreach
from longreach.core.problem import Problem
from longreach.core.seeds import Draw
from longreach.study.plan import resolve
from longreach.workflows.api.arguments import study_of


def perfect(problem: Problem) -> str:
    return "\n".join(problem.golds) if problem.data.get("scoring") in ("all", "summary") else problem.golds[0]


def first_item(problem: Problem) -> str:
    return problem.golds[0] if problem.data.get("scoring") == "all" and problem.golds[1:] else "The first one."


READERS: dict[str, Callable[[Problem], str]] = {
    "perfect": perfect,
    "always Yes": lambda problem: "Yes",
    "always No": lambda problem: "No",
    "always not found": lambda problem: "Not found.",
    "the first item of a list": first_item,
    "the file's name": lambda problem: " ".join(problem.data.get("about", ["None is named."])),
    "an empty object": lambda problem: json.dumps({}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions")
    parser.add_argument("--docs")
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--budget", default="20M")
    parser.add_argument("--judge")
    arguments = parser.parse_args()
    keys = {key: value for key in ("docs", "questions", "judge") if (value := getattr(arguments, key))}
    task = resolve(study_of(None, keys), purpose="prompts").grids[0].setup.task
    problems = {p.question: p for p in (task.problem(Draw(0, number)) for number in range(task.size() or 0))}
    print(task.inputs().sentences[1])

    def as_model(reader: Callable[[Problem], str]) -> Callable[[str, list[str]], str]:
        def answer(question: str, documents: list[str]) -> str:
            return reader(problems[question])

        return answer

    print("| reader | score | 95% interval | chance | n |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, reader) in enumerate(READERS.items()):
            out = Path(folder) / str(number)
            run = longreach.run(model=as_model(reader), lengths="0", samples=arguments.samples, out=out, **keys)
            [row] = run.summary()["conditions"]
            print("| {name} | {score:.0%} | {low:.0%} to {high:.0%} | {chance:.0%} | {n} |".format(name=name, **row))
        search = longreach.reach(model=as_model(perfect), budget=arguments.budget, out=Path(folder) / "reach", **keys)
        print(f"The perfect reader's verdict is {search.summary()['advice'][0]['kind']}:\n{search.verdict}")


if __name__ == "__main__":
    main()
