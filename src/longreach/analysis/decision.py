"""Which model and strategy to ship: the cheapest that is not shown to be worse, or that meets a bar."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from longreach.analysis.cells import grouped
from longreach.analysis.conditions import TrialTotals
from longreach.analysis.intervals import MeanEstimate, Sample
from longreach.core.results import AS_ASKED, Condition, Trial

#: A dearer option gets no more questions once it is better by less than this, at this one-sided level. The dearest
#: options take most of the money, and a stricter level would keep an equal one in to the end.
MARGIN, _FUTILE = 0.05, 0.1
#: The chance that an option as good as any is called worse, shared among its rivals. It is half of the usual 5%, since
#: `decide` looks after each round.
_ALPHA = 0.025
#: With these statuses a user gets no answer, so the question counts as missed. Any other unscored trial says nothing.
_UNANSWERED = ("overflow", "truncated", "cut_off", "blocked", "skipped")
#: An option is not chosen where more than this share of its trials say nothing.
_MOST_UNKNOWN = 0.2
#: Two median times are alike within this factor and so many seconds.
_AS_QUICK, _NOISE_SECONDS = 1.2, 0.1

#: What options are ordered by: money where every price is known, or else a model's tokens, or else time.
Measure: TypeAlias = Literal["cost", "tokens", "seconds"]
#: sure: the bar, or the margin, is shown to be met. likely: the scores favour it. guessing: no option is shown to beat
#: chance. unmet: none reaches the bar. unscored: too few trials have a score.
Standing: TypeAlias = Literal["sure", "likely", "guessing", "unmet", "unscored"]


class Alternative(NamedTuple):
    model: str
    strategy: str
    #: The most tokens of a prompt, where the documents were sent as `ask` sends them and had to keep to that.
    limit: int | None = None


@dataclass(frozen=True, eq=False)
class Candidate:
    option: Alternative
    conditions: Sequence[Condition]
    score: MeanEstimate
    chance: float
    #: Trials that gave the user no answer, and those of which it is unknown whether the answer was right.
    unanswered: int
    unknown: int
    #: For one question. The cost is in US dollars, and None where a price is unknown.
    cost: float | None
    tokens: float
    seconds: float
    slow_seconds: float
    #: The option that it is most plainly shown to be worse than, if any.
    beaten_by: Alternative | None = None
    #: Against a bar: whether it is shown to meet it, or to miss it. None where neither is shown.
    meets: bool | None = None

    def price(self, measure: Measure) -> float:
        return {"cost": self.cost or 0.0, "tokens": self.tokens, "seconds": self.seconds}[measure]

    @property
    def is_known(self) -> bool:
        return self.unknown <= _MOST_UNKNOWN * (self.unknown + self.score.n)


@dataclass(frozen=True)
class Decision:
    #: The cheapest first.
    candidates: Sequence[Candidate]
    measure: Measure
    absolute: float | None
    pick: Candidate | None
    standing: Standing
    #: For each other option that is not shown to be worse, the pick's score less its score, on the questions of both.
    against: Mapping[Alternative, MeanEstimate]
    #: The options on which more questions could still change the choice.
    open: Sequence[Alternative]
    #: The lengths of a grid, which count alike. Empty where the documents were sent as `ask` sends them.
    lengths: Sequence[int]
    #: How many questions the user's set holds.
    set_size: int

    @property
    def is_premature(self) -> bool:
        """Whether the pick stands only for want of questions: another has scored much higher, and is still open."""
        return any(gap.value < -MARGIN and option in self.open for option, gap in self.against.items())

    @property
    def best(self) -> Candidate:
        """The option with the highest score among those that were asked the most."""
        most = max(candidate.score.n for candidate in self.candidates)
        return max((c for c in self.candidates if 2 * c.score.n > most), key=lambda c: c.score.value)


def option_of(condition: Condition) -> Alternative:
    return Alternative(condition.model, condition.strategy, condition.limit)


def decide_among(trials: Sequence[Trial], absolute: float | None = None) -> Decision | None:
    """Set the options in these trials against each other, on the user's questions. None where there is no choice."""
    asked = [trial for trial in trials if trial.set_size and trial.status != "pending"]
    as_asked = [trial for trial in asked if trial.condition.is_as_asked]
    by_option = grouped(as_asked, lambda trial: option_of(trial.condition)) or _of_a_grid(asked)
    marks = {option: own for option, members in by_option.items() if (own := _marks(members))}
    if not marks or not (as_asked or len(marks) > 1):
        return None
    level = _ALPHA / max(len(marks) - 1, 1)
    pairs = {(a, b): _paired(marks[a], marks[b]) for a in marks for b in marks if a != b}
    candidates = [_candidate(option, by_option[option], marks[option]) for option in marks]
    known = {candidate.option for candidate in candidates if candidate.is_known}
    for place, candidate in enumerate(candidates):
        option, sample = candidate.option, _sample(marks[candidate.option])
        losses = {b: pair.p_below() for b in known if (pair := pairs.get((option, b)))}
        beaten_by = min((b for b in marks if losses.get(b, 1) <= level), key=losses.__getitem__, default=None)
        meets = None
        if absolute is not None and min(sample.p_above(absolute), 2 * sample.p_below(absolute)) <= _ALPHA:
            meets = sample.mean > absolute
        candidates[place] = replace(candidate, beaten_by=beaten_by, meets=meets)
    measure = _measure(candidates)
    if measure == "seconds":
        candidates = _quickest_first(candidates, _paired_seconds({option: by_option[option] for option in marks}))
    else:
        candidates = _cheapest_first(candidates, {c.option: c.price(measure) for c in candidates})
    eligible = [candidate for candidate in candidates if candidate.is_known]
    pick, against, still_open = _meeting(eligible, absolute) if absolute else _cheapest(eligible, pairs)
    is_sure = (
        pick and pick.meets if absolute else not still_open and all(gap.low >= -MARGIN for gap in against.values())
    )
    standing: Standing = "sure" if is_sure else "likely"
    if all(candidate.unanswered == candidate.score.n for candidate in eligible):
        pick, against, still_open, standing = None, {}, [], "unscored"
    elif not any(_sample(marks[c.option]).p_above(c.chance) <= _ALPHA for c in eligible):
        pick, against, standing = None, {}, "guessing"
        still_open = [c.option for c in eligible if c.score.high > c.chance + MARGIN]
    elif not pick:
        standing = "unmet"
    lengths = [] if as_asked else sorted({c.length for candidate in candidates for c in candidate.conditions})
    size = max(trial.set_size or 0 for trial in asked)
    return Decision(candidates, measure, absolute, pick, standing, against, still_open, lengths, size)


_Choice: TypeAlias = tuple[Candidate | None, dict[Alternative, MeanEstimate], list[Alternative]]


def _cheapest(
    candidates: Sequence[Candidate], pairs: Mapping[tuple[Alternative, Alternative], Sample | None]
) -> _Choice:
    """Choose the cheapest that is not beaten. It is open, with its rivals, while one of them may be much better."""
    if not (unbeaten := [candidate for candidate in candidates if not candidate.beaten_by] or list(candidates)):
        return None, {}, []
    pick, *others = unbeaten
    against = {c.option: pair.estimate() for c in others if (pair := pairs[pick.option, c.option])}
    rivals = [c.option for c in others if not (pair := pairs[pick.option, c.option]) or pair.p_above(-MARGIN) > _FUTILE]
    return pick, against, [pick.option, *rivals] if rivals else []


def _meeting(candidates: Sequence[Candidate], bar: float) -> _Choice:
    """Choose the cheapest that is shown to meet the bar, or else that seems to. Any cheaper one in doubt is open."""
    shown = next((candidate for candidate in candidates if candidate.meets), None)
    cheaper = candidates[: candidates.index(shown)] if shown else candidates
    likely = next((candidate for candidate in candidates if candidate.score.value >= bar), None)
    return shown or likely, {}, [candidate.option for candidate in cheaper if candidate.meets is None]


def _of_a_grid(trials: Sequence[Trial]) -> dict[Alternative, list[Trial]]:
    """Keep the conditions that every option has: those beyond the baseline, or else the documents as they are."""
    longer = [trial for trial in trials if trial.condition.length]
    # A question whose own text is longer than a length is not asked there, whatever the option.
    kept = [t for t in longer or trials if t.status != "skipped" and (longer or t.is_on_whole_document)]
    by_option = grouped(kept, lambda trial: option_of(trial.condition))
    places = [{_place(trial.condition) for trial in own} for own in by_option.values()]
    shared = set.intersection(*places) if places else set()
    return {option: [t for t in own if _place(t.condition) in shared] for option, own in by_option.items()}


def _place(condition: Condition) -> Hashable:
    """What a trial must have in common with that of another option, beside its question, for the two to be paired."""
    if condition.filler == AS_ASKED or not condition.length:
        return condition.task, condition.settings
    return replace(condition.directly, model="")


class _Mark(NamedTuple):
    score: float
    trial: Trial


def _marks(trials: Sequence[Trial]) -> dict[Hashable, _Mark]:
    counted = (trial for trial in trials if trial.status == "scored" or trial.status in _UNANSWERED)
    return {(_place(t.condition), t.problem_digest or t.problem, t.problem): _Mark(t.score or 0.0, t) for t in counted}


def _sample(marks: Mapping[Hashable, _Mark], least: float = 0.0) -> Sample:
    """The trials of one question count as one, and so do those that share a context."""
    trials = [mark.trial for mark in marks.values()]
    questions, contexts = (
        np.unique(list(map(str, keys)), return_inverse=True)[1]
        for keys in ([(t.condition.task, t.question) for t in trials], [t.shared_context or t.problem for t in trials])
    )
    shared = contexts if any(trial.shared_context for trial in trials) else None
    return Sample(np.array([mark.score for mark in marks.values()]), questions, shared, least=least)


def _paired(ours: Mapping[Hashable, _Mark], theirs: Mapping[Hashable, _Mark]) -> Sample | None:
    both = {key: _Mark(mark.score - theirs[key].score, mark.trial) for key, mark in ours.items() if key in theirs}
    return _sample(both, least=-1) if both else None


def _answered(trials: Sequence[Trial]) -> Sequence[Trial]:
    """Leave out refused calls, unless all were. They are quick and free, and would flatter their option."""
    return [trial for trial in trials if trial.status in ("scored", "unjudged", "cut_off")] or trials


def _candidate(option: Alternative, trials: Sequence[Trial], marks: Mapping[Hashable, _Mark]) -> Candidate:
    answered = _answered(trials)
    spent, count = TrialTotals.of(answered), len(answered)
    seconds, slow_seconds = np.percentile([trial.seconds for trial in answered], [50, 95]).tolist()
    return Candidate(
        option,
        list(dict.fromkeys(trial.condition for trial in trials)),
        _sample(marks).estimate(),
        fmean(mark.trial.chance for mark in marks.values()),
        sum(trial.status in _UNANSWERED for trial in trials),
        len(trials) - len(marks),
        None if spent.cost is None else spent.cost / count,
        spent.tokens / count,
        seconds,
        slow_seconds,
    )


def _measure(candidates: Sequence[Candidate]) -> Measure:
    costs = [candidate.cost for candidate in candidates if candidate.tokens]
    if None not in costs and any(costs):
        return "cost"
    return "tokens" if len({candidate.option.model for candidate in candidates}) == 1 else "seconds"


def _paired_seconds(by_option: Mapping[Alternative, Sequence[Trial]]) -> dict[Alternative, float]:
    """Return each option's median seconds on the questions that all were asked.

    A machine has less to do once options are dropped, so times from later rounds would favour those that stay.
    """
    shared = set.intersection(*({trial.problem for trial in trials} for trials in by_option.values()))
    seconds = {}
    for option, trials in by_option.items():
        answered = _answered(trials)
        seconds[option] = median(trial.seconds for trial in [t for t in answered if t.problem in shared] or answered)
    return seconds


def _cheapest_first(candidates: Sequence[Candidate], prices: Mapping[Alternative, float]) -> list[Candidate]:
    """Order options by their prices, and then by their scores. Those that got no call through come last."""
    return sorted(candidates, key=lambda c: (prices[c.option] if c.tokens else math.inf, -c.score.value))


def _quickest_first(candidates: Sequence[Candidate], seconds: Mapping[Alternative, float]) -> list[Candidate]:
    """Order options by their times. Those are noisy, so options that are about as quick go by their tokens."""
    left = _cheapest_first(candidates, seconds)
    ordered: list[Candidate] = []
    while answering := [candidate for candidate in left if candidate.tokens]:
        slowest = _AS_QUICK * seconds[answering[0].option] + _NOISE_SECONDS
        ordered.append(min((c for c in answering if seconds[c.option] <= slowest), key=lambda c: c.tokens))
        left.remove(ordered[-1])
    return ordered + left
