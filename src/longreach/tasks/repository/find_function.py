"""Find a function by its description, after "RepoQA: Evaluating Long Context Code Understanding" (Liu and others)."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from pydantic import Field

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, seeded
from longreach.sources.code.outline import Definition
from longreach.sources.code.repository import Repository, SourceFile
from longreach.sources.materials import FileRows
from longreach.sources.tables import read_table
from longreach.tasks.base import InProfile, drawn_row, task
from longreach.tasks.repository.base import RepositoryTask
from longreach.tasks.repository.descriptions import description_of, without_docs, without_name
from longreach.tasks.repository.function_names import named_function
from longreach.tasks.repository.rivals import RivalFinder, Rivals
from longreach.tasks.self_scoring import SelfScoringTask, all_or_nothing

_TEMPLATE = """\
Below is source code from one repository. Each file is headed by its path, and parts of files may be left out.

{context}

The documentation of one of these functions says: {question}

Which function is it? End your reply with "Answer:" and the name of that one function."""

_FEWEST_WORDS, _LONGEST_FUNCTION = 6, 2_000
# Ranking takes time in proportion to the repository, so it is done for no more functions than this.
_MOST_RANKED = 2_000
# With fewer functions to ask for, a search could never show that a length holds.
_FEWEST_TO_SEARCH = 24


class _Function(NamedTuple):
    file: SourceFile
    definition: Definition
    description: str

    @property
    def name(self) -> str:
        return self.definition.function

    @property
    def code(self) -> str:
        return self.file.text[self.definition.code_start : self.definition.end]


@task("find-function")
class FindFunction(RepositoryTask, SelfScoringTask):
    """Name the function in your repository that a description fits, where matching its words is not enough."""

    activity = "finding a function in your repository"
    profiles = {"code": InProfile(order=2)}
    paths = ("docs", "descriptions")

    #: A table with the columns function and description, in place of the functions' own documentation.
    descriptions: str | None = None
    #: Other functions that are in every prompt, so that the baseline has to choose too.
    decoys: int = Field(default=3, ge=1, le=50)

    def shown_files(self) -> Sequence[SourceFile]:
        return _undocumented(self.repository)[0]

    def size(self) -> int:
        if not self.targets:
            raise InputError(
                f"{self.docs} has no function that find-function can ask for. It needs one with a name of its own and "
                f"a description of {_FEWEST_WORDS} words or more, which does not give it away by its words; give "
                "--set descriptions=FILE, or run call-chain."
            )
        return len(self.targets)

    def suits_profile(self) -> bool:
        return len(self.targets) >= _FEWEST_TO_SEARCH

    def inputs(self) -> Inputs:
        asked = f"find-function asks for {len(self.targets):,} functions that matching words does not find."
        return Inputs.joined([super().inputs(), self._descriptions.inputs, Inputs((asked,))])

    def problem(self, draw: Draw) -> Problem:
        (number, rivals), rng = self.targets[drawn_row(draw, "functions", self.size())], draw.rng("decoys")
        chosen = [self._pool.functions[at] for at in (number, *rivals.decoys(rng, self.decoys))]
        target = chosen[0]
        files = list(dict.fromkeys(function.file for function in rng.sample(chosen, len(chosen))))
        chosen.sort(key=lambda function: (files.index(function.file), function.definition.start))
        return Problem(
            question=f'"{target.description}"',
            evidence=tuple(function.code for function in chosen),
            gold=target.name,
            chance=1 / len(chosen),
            opening="Answer:",
            data={
                "places": [(f.file.path, f.definition.code_start, f.definition.end) for f in chosen],
                "needed": [target.code],
                "others": [function.name for function in chosen if function is not target],
            },
        )

    def frame(self) -> Frame:
        return Frame(_TEMPLATE, max_tokens=768, joint="\n\n")

    def read(self, reply: str, finished: bool) -> str | None:
        return named_function(self.without_echo(reply), finished)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        right = answer and _key(answer) == _key(problem.golds[0])
        decoy = answer and _key(answer) in map(_key, problem.data["others"])
        return all_or_nothing(bool(right), reply, "wrong_pair" if decoy else "other")

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        words = set(map(_key, re.findall(r"[\w$]+", self.without_echo(reply))))
        return (
            answer is None and _key(problem.golds[0]) in words and words.isdisjoint(map(_key, problem.data["others"]))
        )

    @cached_property
    def targets(self) -> list[tuple[int, Rivals]]:
        """The functions to ask for, by their numbers in the pool, each with its rivals."""
        return _targets(self._pool, self.decoys)

    @cached_property
    def _pool(self) -> "_Pool":
        return _pool_of(self.repository, self._descriptions.items if self.descriptions else None)

    @cached_property
    def _descriptions(self) -> FileRows[tuple[str, str]]:
        if not self.descriptions:
            return FileRows((), Inputs())
        return self.study_materials.read(
            self.descriptions, "descriptions", FileRows[tuple[str, str]], self._read_descriptions
        )

    def _read_descriptions(self) -> FileRows[tuple[str, str]]:
        given, names, gate = {}, _name_counts(self.repository), self.study_materials.gate()
        for row in read_table(self.descriptions or "", {"function": ("name",), "description": ("docstring",)}):
            if names[_key(row["function"])] != 1:
                count = names[_key(row["function"])] or "no"
                raise row.error(f"{count} functions are named {row['function']!r}; mend or remove the row")
            given[_key(row["function"])] = gate.masked(row["description"])
        return FileRows(tuple(given.items()), Inputs(gate.sentences(f"the file of {self.name}")))


@dataclass(frozen=True, eq=False)
class _Pool:
    """The functions that may be evidence, and how many functions of the whole repository have each name."""

    functions: list[_Function]
    name_counts: Counter[str]


@lru_cache(maxsize=4)
def _pool_of(repository: Repository, descriptions: tuple[tuple[str, str], ...] | None) -> _Pool:
    pool = [f for f in _undocumented(repository)[1] if f.file.is_product and len(f.code) <= _LONGEST_FUNCTION]
    pool = [function for function in pool if "#[test]" not in function.code]
    if descriptions is not None:
        given = dict(descriptions)
        pool = [f._replace(description=without_name(given.get(_key(f.name), ""), f.name)) for f in pool]
    return _Pool(pool, _name_counts(repository))


@lru_cache(maxsize=8)
def _targets(pool: _Pool, decoys: int) -> list[tuple[int, Rivals]]:
    functions = pool.functions
    told = Counter(function.description for function in functions)
    usable = [
        number
        for number, function in enumerate(functions)
        if pool.name_counts[_key(function.name)] == told[function.description] == 1
        and not function.definition.aliases
        and len(function.description.split()) >= _FEWEST_WORDS
        and function.code.count("\n") >= 2
    ]
    finder, found = RivalFinder([f.name for f in functions], [f.code for f in functions]), []
    for number in seeded("ranked").sample(usable, min(len(usable), _MOST_RANKED)):
        if rivals := finder.rivals(number, functions[number].description, decoys):
            found.append((number, rivals))
    return found


def _name_counts(repository: Repository) -> Counter[str]:
    return Counter(_key(name) for f in _undocumented(repository)[1] for name in (f.name, *f.definition.aliases))


def _key(name: str) -> str:
    return name.strip("#?!").casefold()


@lru_cache(maxsize=4)
def _undocumented(repository: Repository) -> tuple[list[SourceFile], list[_Function]]:
    """Return the files without their functions' documentation, and each function with the description that it had."""
    files, functions = list(map(without_docs, repository.files)), []
    for original, file in zip(repository.files, files, strict=True):
        told = {f.function: without_name(description_of(original, f), f.function) for f in original.functions}
        functions += [_Function(file, function, told.get(function.function, "")) for function in file.functions]
    return files, functions
