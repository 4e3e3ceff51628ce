"""A profile's recommendation, in plain words that claim only what the intervals support."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from longreach.analysis.cells import grouped
from longreach.analysis.contrasts import places
from longreach.analysis.effects import Effect
from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition
from longreach.report.prose.findings import effect_sentence
from longreach.report.prose.phrases import at_length, interval, listing, points, reach_phrase
from longreach.workflows.profile.controls import Control
from longreach.workflows.profile.stages import Remedy
from longreach.workflows.reach.search import Reason

_ENDINGS = {
    "budget": ("The budget", "a larger --budget"),
    "problems": ("A lack of fresh problems", "more questions or documents"),
    "unscored": ("Trials without a score", "mending their cause"),
}


@dataclass(frozen=True)
class TaskProfile:
    """What was found of one model on one task."""

    reach: Reach
    #: The length at which causes were looked for, if they were.
    probed: int | None = None
    #: Confirmed on fresh problems.
    causes: tuple[Effect, ...] = ()
    #: Whether the first look suggested any cause.
    suspected: bool = False
    #: Where remedies are to be tried.
    failing: Condition | None = None
    remedy: Remedy | None = None
    #: Generated tasks, asked at the failing length.
    controls: tuple[Control, ...] = ()
    #: Why its search ended.
    ending: Reason | None = None

    @property
    def task(self) -> str:
        """The task as the advice names it."""
        return _subject(self.reach)


def _subject(reach: Reach) -> str:
    return f"your {reach.questions:,} questions" if reach.questions else reach.condition.task


def advice(profiles: Sequence[TaskProfile]) -> list[str]:
    sentences = []
    for model, own in grouped(profiles, lambda profile: profile.reach.condition.model).items():
        sentences += [*_trust(model, own), *_causes(model, own)]
        sentences += [control.sentence() for profile in own for control in profile.controls]
        sentences += [_remedy(model, profile.task, profile.remedy) for profile in own if profile.remedy]
    return [*sentences, *_ranking(profiles)]


def _trust(model: str, profiles: Sequence[TaskProfile]) -> Iterator[str]:
    measured = [p for p in profiles if p.reach.state != "withheld"]
    shown = [p for p in measured if p.reach.low_shown]
    if shown:
        tokens = min(p.reach.low or 0 for p in shown)
        # A weakness that was confirmed at a length overrides a reach that was measured in a kinder layout.
        weak = any(cause.condition.length <= tokens for p in shown for cause in p.causes)
        but = ", apart from the weaknesses below" if weak else ""
        yield f"Trust {model} with up to {format_tokens(tokens)} tokens on {listing(p.task for p in shown)}{but}."
    if unproven := [p.task for p in measured if not p.reach.low_shown]:
        yield f"No length is shown to be safe for {model} on {listing(unproven)}."
    if measured:
        yield f"Its reach is {'; '.join(f'{reach_phrase(p.reach)} on {p.task}' for p in measured)}."
    for profile in profiles:
        if profile.reach.state == "withheld" and profile.ending != "budget":
            yield f"The reach of {model} on {profile.task} is withheld. {profile.reach.reason}"
    for ending, (cause, way) in _ENDINGS.items():
        if tasks := [profile.task for profile in profiles if profile.ending == ending]:
            yield f"{cause} ended the search of {model} on {listing(tasks)}; {way} would tell more."


def _causes(model: str, profiles: Sequence[TaskProfile]) -> Iterator[str]:
    by_kind = grouped((cause for profile in profiles for cause in profile.causes), lambda cause: cause.kind)
    for kind, found in by_kind.items():
        cause = min(found, key=lambda effect: effect.high)
        tasks = listing(profile.task for profile in profiles if any(effect in found for effect in profile.causes))
        evidence = effect_sentence(cause, "the score" if cause.questions else f"the {cause.condition.task} task")
        yield f"Cause for {model}: {kind}, confirmed on fresh trials of {tasks}. {evidence} {_way_out(cause)}"
    for profile in profiles:
        if profile.causes or not profile.reach.high:
            continue
        if profile.probed is None or profile.probed < profile.reach.high:
            yield f"The budget did not allow a look for the cause on {profile.task} at a length where {model} fails."
        else:
            why = "a suspect did not hold up on fresh problems" if profile.suspected else "nothing stood out"
            yield f"No cause is confirmed for {model} on {profile.task}: {why}."
    probed = [f"{p.task} at {format_tokens(p.probed)} tokens" for p in profiles if p.probed]
    if not by_kind and not any(profile.reach.high for profile in profiles):
        yield (
            f"No weakness of {model} was confirmed on {listing(probed)}."
            if probed
            else f"No weakness of {model} was looked for: that takes a usable baseline and a larger --budget."
        )


def _way_out(cause: Effect) -> str:
    match cause.kind:
        case "depth":
            better = listing(f"{places(reference.layout)[0]:.0%}" for reference in cause.references)
            return f"Put what matters elsewhere: it did better at {better}."
        case "distance":
            return "Keep facts that belong together close together."
        case "direction":
            return "Ask in the order in which the text gives the facts."
        case "hops":
            return "Split a question into shorter chains."
    return "Moving the evidence will not mend that: send less text."


def _remedy(model: str, task: str, remedy: Remedy) -> str:
    where = f"{model} on {task} {at_length(remedy.condition)}"
    effect = remedy.effect
    if not remedy.tried:
        return f"The budget did not allow a trial of remedies for {where}."
    if not remedy.promising:
        return f"No remedy looked promising for {where}; tried: {', '.join(remedy.tried)}."
    if effect is None:
        return f"A remedy looked promising for {where}, but the budget did not allow confirming it."
    name, size = effect.condition.strategy, f"{points(effect.difference)} points ({interval(effect)})"
    if not effect.is_gain:
        return f"No remedy is confirmed for {where}: on fresh problems the best, {name}, changed the score by {size}."
    price = f", for {remedy.tokens:.2g} times the prompt tokens" if remedy.tokens else ""
    return f"Remedy for {where}: use {name}. On fresh problems it gained {size}{price}."


def _ranking(profiles: Sequence[TaskProfile]) -> Iterator[str]:
    """One model reaches further than another only where their intervals do not overlap."""
    models = grouped((profile.reach for profile in profiles), lambda reach: reach.condition.model)
    said = False
    for one, other in permutations(models, 2):
        theirs = {reach.condition.task: reach.high for reach in models[other]}
        tasks = [
            _subject(reach)
            for reach in models[one]
            if reach.low_shown and reach.low and reach.low >= (theirs.get(reach.condition.task) or float("inf"))
        ]
        if tasks:
            said = True
            yield f"{one} reaches further than {other} on {listing(tasks)}."
    if len(models) > 1 and not said:
        yield "No model is shown to reach further than another."
