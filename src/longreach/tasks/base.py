"""What every task is: a record of its settings that makes problems and scores answers."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

from pydantic import Field

from longreach.core.inputs import Inputs
from longreach.core.problem import Frame, Problem, Score
from longreach.core.registry import Registry
from longreach.core.seeds import Draw
from longreach.core.surroundings import Surroundings
from longreach.core.validation import Strict, validate
from longreach.sources.secrets.gate import Gate
from longreach.tokens.cuts import sentence_cuts


class SettingContrast(NamedTuple):
    cause: Literal["hops", "direction"]
    #: The value with which the others are compared; None for the least that was run.
    reference: str | None = None


class Task(Strict):
    """A subclass's fields are its settings, for `--set`. Making one reads no file."""

    name: ClassVar[str]
    #: Raised when the same seed would give another problem or another prompt.
    version: ClassVar[int] = 1
    #: Raised when the same reply would get another score.
    scorer_version: ClassVar[int] = 1
    #: Settings that hold free text, and so are never split at commas.
    free_text: ClassVar[tuple[str, ...]] = ()
    #: Settings that may name a file or folder. They are not split either, and are stored as absolute paths.
    paths: ClassVar[tuple[str, ...]] = ()
    #: Settings that only say how those files are read. Runs that differ in them alone can be compared.
    file_options: ClassVar[tuple[str, ...]] = ()
    #: Whether the answer depends on the order of the text, so that reordering it is refused.
    ordered: ClassVar[bool] = False
    #: Whether `--judge` applies.
    judged: ClassVar[bool] = False
    #: The names of the fillers that the task brings itself, each with its description.
    own_fillers: ClassVar[Mapping[str, str]] = {}
    #: What the model does, in a verdict's words that can follow "on". Empty for "the NAME task".
    activity: ClassVar[str] = ""
    #: Whether a few passages give the answer. A reach on such a task says little of work that needs the whole text.
    lookup: ClassVar[bool] = True
    #: The settings whose values are set against each other, each with the cause that a loss then points to.
    contrasts: ClassVar[Mapping[str, SettingContrast]] = {
        "needles": SettingContrast("hops"),
        "hops": SettingContrast("hops"),
        "direction": SettingContrast("direction", reference="forward"),
    }
    #: For evidence in several pieces, the layouts by which a profile tells depth from distance. It tries the task's
    #: other settings in the last one.
    probe_layouts: ClassVar[tuple[str, ...]] = ()
    #: By slice and value, kinds of problem that may fail before the others, in a verdict's words.
    problem_kinds: ClassVar[Mapping[tuple[str, str], str]] = {}
    #: For each slice, the values that are the task's own words. A redacted report keeps these and replaces all others.
    own_slices: ClassVar[Mapping[str, Collection[str]]] = {}

    #: From the study. It is no part of a condition: where it changes the text, the problems or the fingerprint differ.
    keep_secrets: bool = Field(default=False, exclude=True)

    @abstractmethod
    def problem(self, draw: Draw) -> Problem:
        """The problem that `draw` picks. All randomness comes from it."""

    @abstractmethod
    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        """Score what `read` found in the reply; `answer` is None where it found nothing."""

    def read(self, reply: str, finished: bool) -> str | None:
        """The answer that a reply gives, if any. It never sees the gold.

        Where the output limit ended the reply (`finished` is false), only an answer that was
        already complete counts. None then makes the trial `cut_off`, not wrong.
        """
        return (reply.strip() or None) if finished else None

    @cached_property
    def secrets_gate(self) -> Gate:
        """Masks the secrets of a file that the task reads itself."""
        return Gate(self.keep_secrets)

    def inputs(self) -> Inputs:
        """What the task was given, and what of that it masks or leaves out."""
        return Inputs(self.secrets_gate.sentences(f"the file of {self.name}"))

    def frame(self) -> Frame:
        return Frame()

    def size(self) -> int | None:
        """How many problems there are, where a file limits them."""
        return None

    def fingerprint(self) -> str | None:
        """Changes when the files behind the task's own filler do, so that a run refuses to mix them."""
        return None

    def default_fillers(self) -> tuple[str, ...]:
        """Fillers to use when the study names none: the first that is long enough is taken."""
        return ("python-manual", "synthetic")

    def default_layout(self) -> str:
        return "scatter"

    def worked_answer(self, problem: Problem) -> str | None:
        """A right reply that shows its steps, to train on."""
        return None


class WholeTask(Task):
    """A task that builds its whole context, so that fillers and layouts do not apply."""

    lookup = False
    #: The tokens that the baseline has, since there is no evidence to stand alone.
    baseline_length: ClassVar[int]

    @abstractmethod
    def context(self, problem: Problem, size: int) -> str:
        """The context with `size` units of text, each under 32 tokens. The gold holds at every size from 0."""


class DocumentTask(Task):
    """A task whose evidence has a place in one of the user's documents."""

    @abstractmethod
    def surroundings(self, problem: Problem, filler: str | None, start: float) -> Surroundings | None:
        """The documents that grow around the evidence. None where the evidence is to be set into the filler instead."""

    @abstractmethod
    def headed_evidence(self, problem: Problem) -> tuple[str, ...]:
        """The pieces of evidence as they stand away from their documents: each under its own heading."""


def evidence_shown(problem: Problem, shown: Sequence[str]) -> bool:
    """Whether texts that a strategy chose hold every piece of evidence that is needed.

    Of a passage, that is its quotation. Of a long quotation, or a passage without one, any long sentence is enough.
    """
    joined = " ".join(" ".join(shown).split())
    quotes = problem.data.get("quotes", ())
    needed = quotes if len(quotes) >= len(problem.evidence) else problem.data.get("needed") or problem.evidence

    def holds(piece: str) -> bool:
        sentences = [piece[a:b] for a, b in pairwise(sentence_cuts(piece)) if b - a > 60] if len(piece) > 500 else []
        return any(" ".join(text.split()) in joined for text in (piece, *sentences))

    return all(map(holds, needed))


def pieces_to_place(task: Task, problem: Problem) -> tuple[str, ...]:
    """The texts that a layout sets into a filler."""
    return task.headed_evidence(problem) if isinstance(task, DocumentTask) else problem.evidence


tasks: Registry[type[Task]] = Registry("task", "longreach.tasks")

T = TypeVar("T", bound=type[Task])


def task(name: str) -> Callable[[T], T]:
    """Name a task for `longreach run`. The first line of its docstring describes it."""
    return tasks.naming(name)


def fillers_of_tasks() -> dict[str, list[type[Task]]]:
    """Return, for each filler that tasks bring, the tasks that bring it."""
    found: dict[str, list[type[Task]]] = {}
    for kind in tasks.all().values():
        for name in kind.own_fillers:
            found.setdefault(name, []).append(kind)
    return found


def task_class(name: str) -> type[Task]:
    """The class of a stored condition's task, for what it declares. A missing plug-in has the defaults."""
    return tasks.get(name) if name in tasks else Task


def make_task(name: str, settings: Mapping[str, Any]) -> Task:
    return validate(tasks.get(name), settings, f"{name} setting")
