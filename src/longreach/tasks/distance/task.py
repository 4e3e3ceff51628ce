"""The task `distance`: blocks A and B each number their halves of the pairs, and only the ordinals link them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw
from longreach.languages.language import ENGLISH
from longreach.scoring.plain_text import plain
from longreach.scoring.refusal import is_refusal
from longreach.scoring.short_answer import read_short_answer
from longreach.scoring.unreadable_answers import score_phrase
from longreach.scoring.words import contains, exact_match, overlap
from longreach.sources.paths import existing_path
from longreach.tasks.base import InProfile, OwnFiller, SharedForm, task
from longreach.tasks.distance import marking
from longreach.tasks.distance.characters import draw_scene, spans_from
from longreach.tasks.distance.generated import phrases
from longreach.tasks.distance.pair_files import PairTable, e_care, read_pairs
from longreach.tasks.distance.relations import BECOMING, ORDINALS, RELATIONS, Pair
from longreach.tasks.self_scoring import SelfScoringTask
from longreach.tasks.tagging import TaggedTask

RELATED = "related"

_SOURCES = {"generated": None, "e-care": "cause-effect", "characters": "name-description"}


@task("distance")
class Distance(SelfScoringTask, TaggedTask):
    """Join the two halves of a relation that stand far apart (Lost in the Distance)."""

    activity = "joining two planted facts"
    profiles = {"generated": InProfile(settings={"direction": ["forward", "backward"]}, order=2)}
    probe_layouts = ("ABN", "NABN", "NAB", "ANB")
    paths = ("source",)
    own_fillers = {**TaggedTask.own_fillers, RELATED: "A novel in which the names occur."}

    relation: Literal["name-description", "parent-child", "cause-effect"] = "name-description"
    #: Forward gives a half from block A and asks for its half in block B.
    direction: Literal["forward", "backward"] = "forward"
    pairs: int = Field(2, ge=2, le=len(ORDINALS))
    #: "generated", "e-care", "characters" (of the novels), or a table with a column for each half.
    source: str = "generated"

    @model_validator(mode="after")
    def _source_has_the_relation(self) -> Self:
        if (needed := _SOURCES.get(self.source)) and needed != self.relation:
            raise ValueError(f"source={self.source} has no {self.relation} pairs; set relation={needed}")
        if needed and self.language != ENGLISH:
            raise ValueError(f"source={self.source} is in English; give --language en, or another source")
        return self

    def problem(self, draw: Draw) -> Problem:
        relation, wording = RELATIONS[self.relation], self.phrasebook.distance
        sentences = [wording[key] for key in relation.sentences]
        if self.source == "characters":
            sentences[1] = BECOMING
        pairs, data = self._pairs(draw)
        rng = draw.rng("order")
        ordinals = rng.sample(self.phrasebook.words["ordinal"][: self.pairs], self.pairs)
        blocks = [
            [sentence.format(ordinal=ordinal, half=pair[side]) for ordinal, pair in zip(ordinals, pairs, strict=True)]
            for side, sentence in enumerate(sentences)
        ]
        blocks = [[self.tag_fact(draw, sentence) for sentence in block] for block in blocks]
        given, wanted = (0, 1) if self.direction == "forward" else (1, 0)
        asking = getattr(relation, self.direction)
        question, opening = (wording[key].format(given=pairs[0][given]) for key in (asking, f"{asking}_opening"))
        return Problem(
            question=self.tag_question(draw, question),
            evidence=tuple(" ".join(rng.sample(block, len(block))) for block in blocks),
            gold=pairs[0][wanted],
            chance=1 / self.pairs,
            opening=opening,
            data={
                **data,
                "given": pairs[0][given],
                "others": [pair[wanted] for pair in pairs[1:]],
                "steps": [blocks[given][0], blocks[wanted][0]],
            },
        )

    def frame(self) -> Frame:
        # The system prompt rules out "the first person", a true answer to most questions that takes no joining.
        return Frame(
            self.phrasebook.distance["template"],
            self.phrasebook.distance["system"],
            max_tokens=100 if self.language == ENGLISH else 200,
        )

    def shared_form(self) -> SharedForm | None:
        return None if self.source == "characters" else super().shared_form()  # Each has a filler of its own.

    def size(self) -> int | None:
        return self._table.size(self.pairs) if self._table else None

    def inputs(self) -> Inputs:
        return self._table.inputs if self._table else Inputs()

    def fingerprint(self) -> str | None:
        return self._table.fingerprint() if self._table else None

    def default_fillers(self) -> tuple[str, ...]:
        return (RELATED,) if self.source == "characters" else super().default_fillers()

    def default_layout(self) -> str:
        return "ANB"

    def own_filler(self, name: str) -> OwnFiller | None:
        if name != RELATED:
            return super().own_filler(name)
        if self.source != "characters":
            raise InputError("The filler `related` is the novel that the names come from; add --set source=characters.")
        return lambda problem, start: spans_from(*problem.data["scene"])

    def read(self, reply: str, finished: bool) -> str | None:
        return read_short_answer(reply, finished)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        gold, given, said = problem.golds[0], problem.data["given"], answer or ""
        candidates = [gold, *problem.data["others"]]
        if self.language == ENGLISH:
            said = said if exact_match(said, gold) else marking.bare(said, given)
            chosen = marking.chosen(said, candidates, given)
        else:
            chosen = marking.named_whole(said, candidates)
            said = gold if chosen == [0] and marking.asserts(said, [gold, given]) else said
        exact = exact_match(said, gold)
        right, wrong = chosen == [0], len(chosen) == 1 and chosen != [0]
        refused = not (exact or right or wrong) and is_refusal(reply)
        metrics = {
            # A refusal earns nothing for sharing "the" with the gold.
            **dict(zip(("precision", "recall", "f1"), overlap("" if refused else said, gold), strict=True)),
            "exact_match": exact,
            "right_pair": right,
            "wrong_pair": wrong,
            "from_filler": False,
            "refusal": refused,
        }
        failure = "refusal" if refused else "wrong_pair" if wrong else "near_miss" if right else "other"
        # The paper's exact match stays a metric. The score also accepts the gold within a sentence that asserts it.
        stated = exact or (
            right and self.language == ENGLISH and score_phrase(problem.question, [gold], answer or "") == 1
        )
        return Score(
            float(stated), {name: float(value) for name, value in metrics.items()}, None if stated else failure
        )

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        if any(contains(reply, other) for other in problem.data["others"]):
            return False
        if self.language != ENGLISH:
            named = marking.named_whole(plain(reply), [problem.golds[0], *problem.data["others"]])
            return named == [0] and not is_refusal(reply)
        return score_phrase(problem.question, problem.golds, reply) != 0

    def trace(self, problem: Problem, answer: str | None, score: Score, filler: Callable[[], str]) -> Score:
        said = marking.bare(answer or "", problem.data["given"])
        if score.failure != "other" or not marking.comes_from(said, filler(), " ".join(problem.evidence)):
            return score
        return replace(score, metrics={**score.metrics, "from_filler": 1.0}, failure="filler")

    def worked_answer(self, problem: Problem) -> str:
        if self.language != ENGLISH:
            return "{}\n{}\n\n{}: {}".format(*problem.data["steps"], self.phrasebook.documents["answer"], problem.gold)
        return "The text says: {}\nIt also says: {}\n\nAnswer: {}".format(*problem.data["steps"], problem.gold)

    @cached_property
    def _table(self) -> PairTable | None:
        if self.source == "e-care":
            return e_care()
        if self.source in _SOURCES:
            return None
        sides = RELATIONS[self.relation].sides

        def read() -> PairTable:
            return read_pairs(existing_path(self.source, _SOURCES), sides, self.study_materials.gate())

        return self.study_materials.read(self.source, f"{self.relation} pairs", PairTable, read)

    def _pairs(self, draw: Draw) -> tuple[list[Pair], dict[str, Any]]:
        """Return the pairs, with the one asked about first, and the data that the filler `related` needs."""
        if self._table:
            return self._table.draw(self.pairs, draw), {}
        if self.source == "characters":
            scene = draw_scene(self.pairs, draw)
            descriptions = phrases(["description"] * self.pairs, draw, self.phrasebook)
            return list(map(Pair, scene.names, descriptions)), {"scene": list(scene[:3])}
        halves = list(phrases(RELATIONS[self.relation].sides * self.pairs, draw, self.phrasebook))
        return list(map(Pair, halves[::2], halves[1::2])), {}
