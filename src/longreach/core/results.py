"""Conditions and the results of trials: what the store keeps and analysis reads."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from longreach.core.lengths import MAX_LENGTH
from longreach.core.problem import Problem

Setting: TypeAlias = str | int | float | bool | None

#: The strategy that sends the whole prompt once, with which every other is compared.
DIRECT = "direct"
#: The filler with which a prompt is what `ask` sends: the user's documents as they are, cut only to keep to a limit.
AS_ASKED = "as-asked"
#: Before a filler's name, this asks for its words in a random order.
SHUFFLED = "shuffled:"
#: The value of the slice `evidence` for a problem whose baseline is its whole document.
WHOLE_DOCUMENT = "whole document"
#: The statuses that a trial can have. Code that reads a run must accept unknown ones too.
STATUSES = ("scored", "overflow", "truncated", "cut_off", "blocked", "unjudged", "error", "skipped", "pending")
#: The statuses of trials that are run again when the command is repeated.
UNFINISHED = ("pending", "error", "unjudged")
#: The reason of a `skipped` trial whose evidence cannot stand where its layout asks. The length is not to blame.
MISPLACED = "The filler's documents or functions are too long for the evidence to stand at this depth."


@dataclass(frozen=True)
class Condition:
    """One combination of model, task, filler, layout, length and strategy.

    The baseline has length 0, the strategy `direct`, and no filler or layout.
    """

    model: str
    task: str
    #: All the task's settings, sorted by name.
    settings: tuple[tuple[str, Setting], ...] = ()
    filler: str | None = None
    layout: str | None = None
    length: int = 0
    strategy: str = DIRECT
    #: Whether one context carried the evidence of many problems.
    share_context: bool = False

    @property
    def baseline(self) -> "Condition":
        return Condition(self.model, self.task, self.settings)

    @property
    def axes(self) -> "Condition":
        """The condition without its length: what the conditions of one reach have in common."""
        return replace(self, length=0)

    @property
    def is_as_asked(self) -> bool:
        """Whether prompts are what `ask` sends, so that the length is only a limit on them."""
        return self.filler == AS_ASKED and self.length > 0

    @property
    def limit(self) -> int | None:
        """The most tokens of a prompt that is sent as `ask` sends it. None without a limit, or with another filler."""
        return self.length if self.is_as_asked and self.length < MAX_LENGTH else None

    @property
    def is_direct(self) -> bool:
        return self.strategy == DIRECT

    @property
    def directly(self) -> "Condition":
        return replace(self, strategy=DIRECT)

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "settings": dict(self.settings)}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Condition":
        return cls(**{**values, "settings": tuple(sorted(values["settings"].items()))})


@dataclass(slots=True)
class Trial:
    """One problem under one condition, without its texts. Only a `scored` trial has a score."""

    id: int
    condition: Condition
    #: The problem's number. Trials of one task with the same number are paired.
    problem: int
    status: str = "pending"
    reason: str | None = None
    score: float | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    failure: str | None = None
    chance: float = 0.0
    #: The problem's cluster, such as its document; None where the problem is its own cluster.
    cluster: str | None = None
    slices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: The size of the `direct` prompt, and the token offset of each piece of evidence in it.
    prompt_tokens: int | None = None
    characters: int | None = None
    positions: tuple[int, ...] = ()
    #: Totals over the strategy's calls, without the judge's. `cost` is None where a price is unknown.
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None
    seconds: float = 0.0
    #: The model, snapshot and host that answered, as the service named them; None where the service did not say.
    served_by: str | None = None
    #: True where no check could show that the whole prompt reached the model. A wrong answer then sets no upper bound
    #: on the reach.
    delivery_unchecked: bool = False
    #: Whether the prompt was longer than the window that the model was trained for.
    past_trained_window: bool = False
    #: The name of the context that the trial shares with other problems' trials; None where it has its own.
    shared_context: str | None = None
    #: Identifies the problem by content, in any run. A question that is drawn again has the digest of its first draw.
    #: Empty until the trial has been run.
    problem_digest: str = ""
    #: How many questions the user's question set holds, where the task asks one. Problem n asks question n % set_size.
    set_size: int | None = None
    #: Whether a person who reviewed the reply found it right; None where nobody has.
    review: bool | None = None

    @property
    def is_on_whole_document(self) -> bool:
        return WHOLE_DOCUMENT in self.slices.get("evidence", ())

    @property
    def question(self) -> int:
        """The number of the first problem that asked this trial's question."""
        return self.problem % self.set_size if self.set_size else self.problem


def problem_digest(problem: Problem) -> str:
    """Hash a problem's question, evidence and gold. Its number, cluster and slices, and file paths, play no part."""
    # A task with no evidence builds its context from `data`. Other tasks keep their documents' paths there.
    content = [problem.question, sorted(problem.evidence) or problem.data, sorted(problem.golds)]
    content += sorted(problem.data.get("whole", ()))  # The digests of documents of which it holds only the openings.
    return hashlib.blake2b(json.dumps(content, sort_keys=True).encode(), digest_size=8).hexdigest()
