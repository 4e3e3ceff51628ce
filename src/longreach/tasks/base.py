"""What every task is: a record of its settings that makes problems and scores answers."""

import random
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias, TypeVar

from longreach.core.calls import Steps
from longreach.core.inputs import Inputs
from longreach.core.problem import Frame, Problem, Score
from longreach.core.registry import Registry
from longreach.core.results import Setting
from longreach.core.seeds import Draw, seeded
from longreach.core.text import Span
from longreach.core.validation import Strict, validate
from longreach.fillers.base import Filler
from longreach.fillers.loading import load_filler
from longreach.prompts.context import Context
from longreach.prompts.generated import Generated
from longreach.prompts.in_conversation import InConversation
from longreach.prompts.in_filler import InFiller
from longreach.sources.materials import Materials
from longreach.sources.paths import is_absolute
from longreach.tokens.cuts import sentence_cuts


class SettingContrast(NamedTuple):
    cause: Literal["hops", "direction"]
    #: The value with which the others are compared; None for the least that was run.
    reference: str | None = None


#: What a profile is about. Without any material of the user's, its tasks are generated.
ProfileKind: TypeAlias = Literal["logs", "code", "documents", "generated"]


class InProfile(NamedTuple):
    """A task's place in one kind of profile."""

    #: searched: its reach is sought. easier: it takes the place of those for a model that can do none of them.
    #: control: a generated task that shows how general a failure on the user's material is.
    role: Literal["searched", "easier", "control"] = "searched"
    #: Where a setting has several values, the reach is sought at the first, and the others help to find causes.
    settings: Mapping[str, Setting | list[Setting]] = {}
    #: Tasks are asked in this order, so controls have the easiest first.
    order: int = 100


class DocumentPlace(NamedTuple):
    """Where a piece of evidence stands in a document of `size` characters."""

    source: str
    start: float
    end: float
    size: float


class SharedForm(NamedTuple):
    """How several of a task's problems stand in one context."""

    #: The task with settings under which each problem keeps its one answer there.
    task: "Task"
    #: What a problem's evidence speaks of. Problems that have any of it in common get different contexts.
    subjects: Callable[[Problem], Set[str]] = lambda problem: frozenset()
    #: Whether what the second problem brings into a context would be kept out of the first one's filler.
    repeats: Callable[[Problem, Problem], bool] = lambda problem, other: False
    #: For evidence that stays in its documents, its places there. A search then shares whole documents.
    places: Callable[[Problem], Sequence[DocumentPlace]] = lambda problem: ()
    #: Whether a real model was measured to score alike in shared contexts and in separate ones. Only then does a search
    #: share them unasked, at random depths in the task's own filler.
    scores_alike: bool = False

    def stand_apart(self, one: Problem, other: Problem) -> bool:
        """Tell whether two problems' pieces of evidence have nothing to do with each other."""
        return (
            (one.cluster is None or one.cluster != other.cluster)
            and not any(x in y or y in x for x in one.evidence for y in other.evidence)
            and self.subjects(one).isdisjoint(self.subjects(other))
            and not (self.repeats(one, other) or self.repeats(other, one))
        )


#: Gives the filler for a problem, from a start between 0 and 1.
OwnFiller: TypeAlias = Callable[[Problem, float], Iterator[Span]]


class Task(Strict):
    """A subclass's fields are its settings, for `--set`. Making one reads no file."""

    name: ClassVar[str]
    #: Raised when the same seed would give another problem or another prompt.
    version: ClassVar[int] = 1
    #: Raised when the same reply would get another score.
    scorer_version: ClassVar[int] = 1
    #: Settings that hold free text, and so are never split at commas.
    free_text: ClassVar[tuple[str, ...]] = ()
    #: Settings that may name a file or folder. They are not split either, and a run knows them by their content.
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
    #: The profiles that the task is part of. A subclass does not inherit them.
    profiles: ClassVar[Mapping[ProfileKind, InProfile]] = {}
    #: For evidence in several pieces, the layouts by which a profile tells depth from distance. It tries the task's
    #: other settings in the last one.
    probe_layouts: ClassVar[tuple[str, ...]] = ()
    #: By slice and value, kinds of problem that may fail before the others, in a verdict's words.
    problem_kinds: ClassVar[Mapping[tuple[str, str], str]] = {}
    #: For each slice, the values that are the task's own words. A redacted report keeps these and replaces all others.
    own_slices: ClassVar[Mapping[str, Collection[str]]] = {}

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
    def study_materials(self) -> Materials:
        """Reads the task's files and its fillers. A study's tasks all get the study's."""
        return Materials()

    @cached_property
    def _takes_turns(self) -> bool:
        return self.frame().turns

    def inputs(self) -> Inputs:
        """What the task was given, and what of that it masks or leaves out."""
        return Inputs()

    def named_files(self) -> dict[str, str]:
        """Return the settings that name a file or a folder, and not a corpus or a generator."""
        return {key: value for key in self.paths if is_absolute(value := getattr(self, key))}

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

    def possible_answers(self, problem: Problem) -> Sequence[str]:
        """List the words that a one-word answer could be. Their first letters differ, so one token tells them apart.

        The server is then asked for probabilities, which become the trial's metrics.
        """
        return ()

    def worked_answer(self, problem: Problem) -> str | None:
        """A right reply that shows its steps, to train on."""
        return None

    def context_for(
        self, problems: Sequence[Problem], filler: str | None, start: float, *, shared: bool = False
    ) -> Context:
        """Return the context of these problems in a filler, from the place in it that `start` (0 up to 1) picks.

        A baseline has no filler. A context that is `shared` takes its pieces of evidence in any order.
        """
        kind = InConversation if self._takes_turns else InFiller
        pieces = [piece for problem in problems for piece in problem.evidence]
        return kind(pieces, lambda: self.filler_spans(filler or "", problems[0], start))

    def filler_spans(self, filler: str, problem: Problem, start: float) -> Iterator[Span]:
        if own := self.own_filler(filler):
            return own(problem, start)
        return self.adapt(load_filler(filler, self.study_materials)).spans(start)

    def own_filler(self, name: str) -> OwnFiller | None:
        """Return the task's filler of this name. Raise `InputError` where the task works in no other filler."""
        return None

    def adapt(self, filler: Filler) -> Filler:
        """Return another filler in the form that the task's evidence needs."""
        return filler

    def suited_to(self, fillers: Sequence[str]) -> Self:
        """Return the task with the settings that follow from the fillers, such as the language of their code."""
        return self

    def suits_profile(self) -> bool:
        """Tell whether the material that the task was given is enough for its part in a profile."""
        return True

    def shared_form(self) -> SharedForm | None:
        """Return how the task's problems share a context; None if they cannot."""
        return None

    def prepare(self) -> Steps[None]:
        """Do slow work, such as embedding, before any prompt is built."""
        yield from ()

    def assess(self, problem: Problem, answer: str | None, reply: str, judge: str | None) -> Steps[Score | str]:
        """Score a reply, with a judge's calls if need be. A string is the reason why the trial is `unjudged`."""
        yield from ()
        return self.score(problem, answer, reply)

    def needs_whole_reply(self, problem: Problem) -> bool:
        """Tell whether a reply that the output limit ended is `cut_off` whatever it holds, as half a list is."""
        return False

    def most_verdicts(self, problem: Problem) -> int:
        """How many verdicts of a judge one reply may take."""
        return 1

    def trace(self, problem: Problem, answer: str | None, score: Score, filler: Callable[[], str]) -> Score:
        """Score again a failure of the kind "other", in the knowledge of the prompt's filler."""
        return score


class WholeTask(Task):
    """A task that builds its whole context, so that fillers and layouts do not apply."""

    lookup = False
    #: The tokens that the baseline has, since there is no evidence to stand alone.
    baseline_length: ClassVar[int]

    @abstractmethod
    def context(self, problem: Problem, size: int) -> str:
        """The context with `size` units of text, each under 32 tokens. The gold holds at every size from 0."""

    def context_for(
        self, problems: Sequence[Problem], filler: str | None, start: float, *, shared: bool = False
    ) -> Context:
        return Generated((), partial(self.context, problems[0]), self.baseline_length)


class OwnFillerTask(Task):
    """A task whose default filler is the one that it names in `own_fillers`."""

    @abstractmethod
    def own_spans(self, problem: Problem, start: float) -> Iterator[Span]:
        """Yield the task's own filler for a problem, from the place that `start` (0 up to 1) picks."""

    def default_fillers(self) -> tuple[str, ...]:
        return tuple(self.own_fillers)

    def own_filler(self, name: str) -> OwnFiller | None:
        return self.own_spans if name in self.own_fillers else None


def own_rng(draw: Draw, label: str) -> random.Random:
    """Return a random generator whose seed no other problem has, in training or in a test."""
    return seeded(label, draw.distinct(2**128))


def drawn_row(draw: Draw, label: str, rows: int) -> int:
    """Return the number of a problem's row. The rows are shuffled, so that a small sample covers the whole file."""
    return _row_order(draw.seed, label, rows)[draw.index % rows]


@lru_cache(maxsize=16)
def _row_order(seed: int, label: str, rows: int) -> list[int]:
    return seeded(seed, label).sample(range(rows), rows)


def evidence_shown(problem: Problem, shown: Sequence[str]) -> bool | None:
    """Whether texts that a strategy chose hold every piece of evidence that is needed; None where that is unknown.

    Of a passage, that is its quotation. Of a long quotation, or a passage without one, any long sentence is enough.
    """
    joined = " ".join(" ".join(shown).split())
    quotes = problem.data.get("quotes", ())
    if not problem.evidence or ("whole" in problem.data and len(quotes) < len(problem.evidence)):
        return None
    needed = quotes if len(quotes) >= len(problem.evidence) else problem.data.get("needed") or problem.evidence

    def holds(piece: str) -> bool:
        sentences = [piece[a:b] for a, b in pairwise(sentence_cuts(piece)) if b - a > 60] if len(piece) > 500 else []
        return any(" ".join(text.split()) in joined for text in (piece, *sentences))

    return all(map(holds, needed))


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


def make_task(name: str, settings: Mapping[str, Any], materials: Materials | None = None) -> Task:
    made = validate(tasks.get(name), settings, f"{name} setting")
    if materials:
        vars(made)["study_materials"] = materials
    return made
