"""A value that is reached by following calls, or constants, from one file of a repository to the next."""

import random
from functools import cached_property
from itertools import chain, zip_longest
from typing import Literal

from pydantic import Field

from longreach.core.errors import InputError
from longreach.core.problem import Frame, Problem
from longreach.core.seeds import Draw
from longreach.tasks.base import InProfile, SharedForm, own_rng, task
from longreach.tasks.records import CLOSING, RecordTask
from longreach.tasks.repository.base import RepositoryTask
from longreach.tasks.repository.planting import FunctionNamer, Place, places_in

_TEMPLATE = f"""\
Below is source code from one repository. Each file is headed by its path, and parts of files may be left out.

{{context}}

Question: {{question}}
Follow the definitions step by step. {CLOSING}"""


@task("call-chain")
class CallChain(RepositoryTask, RecordTask):
    """Follow calls or constants that are planted across the files of your repository, in its language and style."""

    activity = "following calls in your repository"
    profiles = {"code": InProfile(settings={"needles": [4, 2]}, order=1)}
    probe_layouts = ("ABN", "NABN", "ANB", "NAB")

    link: Literal["calls", "constants"] = "calls"
    #: The definitions that the answer needs.
    needles: int = Field(default=4, ge=1, le=50)
    #: Further chains of the same length, which end in other values.
    decoys: int = Field(default=2, ge=0, le=10)

    def problem(self, draw: Draw) -> Problem:
        rng, constant = own_rng(draw, "call chain"), self.link == "constants"
        places = self._pick_places(rng)
        names = self._namer.names(rng, len(places), syntax=places[0].file.language.syntax, constant=constant)
        pieces: list[str] = []
        values: list[int] = []
        while len(pieces) < len(places):
            terms = [rng.choice((-1, 1)) * rng.randint(2, 20) for _ in range(self.needles - 1)]
            terms.append(rng.randint(100, 999))
            if sum(terms) in values or (terms[:-1] and not sum(terms[:-1])):
                continue
            values.append(sum(terms))
            for at, term in enumerate(terms[:-1], len(pieces)):
                called = places[at + 1].reference(names[at + 1], places[at]) + ("" if constant else "()")
                pieces.append(places[at].write(names[at], f"{called} {'-' if term < 0 else '+'} {abs(term)}", constant))
            pieces.append(places[len(pieces)].write(names[len(pieces)], str(terms[-1]), constant))
        files = list(dict.fromkeys(place.file for place in rng.sample(places, len(places))))
        order = sorted(range(len(places)), key=lambda at: (files.index(places[at].file), places[at].offsets))
        return Problem(
            question=f"What is the value of {names[0]}?" if constant else f"What value does {names[0]}() return?",
            evidence=tuple(pieces[at] for at in order),
            gold=str(values[0]),
            opening="Answer:",
            data={
                "places": [(places[at].file.path, *places[at].offsets) for at in order],
                "needed": pieces[: self.needles],
                "others": list(map(str, values[1:])),
            },
        )

    def frame(self) -> Frame:
        return Frame(_TEMPLATE, max_tokens=384 + 96 * self.needles, joint="\n\n")

    def shared_form(self) -> SharedForm:
        return SharedForm(self, lambda problem: self._namer.new_names("\n".join(problem.evidence)))

    def worked_answer(self, problem: Problem) -> str:
        return "\n\n".join(["The definitions, in order:", *problem.data["needed"], f"Answer: {problem.gold}"])

    def suits_profile(self) -> bool:
        """Tell whether the repository has a place for each definition."""
        return sum(map(len, self._places)) >= self.needles * (1 + self.decoys)

    def _pick_places(self, rng: random.Random) -> list[Place]:
        """Take one place from each file before a second from any."""
        count = self.needles * (1 + self.decoys)
        if not self.suits_profile():
            raise InputError(
                f"{self.docs} has {sum(map(len, self._places))} places for a new definition, and call-chain needs "
                f"{count}; give a larger repository, or lower needles or decoys with --set."
            )
        files = rng.sample(self._places, min(count, len(self._places)))
        rounds = zip_longest(*(rng.sample(places, min(count, len(places))) for places in files))
        return [place for place in chain.from_iterable(rounds) if place][:count]

    @cached_property
    def _places(self) -> list[list[Place]]:
        """The places of each file that has any. Tests and examples serve only where the other files have too few."""
        main = [file for file in self.repository.files if file.language is self.repository.language]
        found = [places for places in map(places_in, main) if places]
        own = [places for places in found if places[0].file.is_product]
        return own if sum(map(len, own)) >= self.needles * (1 + self.decoys) else found

    @cached_property
    def _namer(self) -> FunctionNamer:
        return FunctionNamer(self.repository.files)
