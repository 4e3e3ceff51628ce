"""Which of several models is the better, as far as the trials show."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from longreach.analysis.reach import Reach
from longreach.report.data.results import Results
from longreach.report.prose.figures import percent
from longreach.report.prose.phrases import listing, points
from longreach.report.prose.verdicts.coverage import subject

#: Scores in a short prompt that differ by this much are named beside a ranking, since each model has its own bar.
_UNLIKE_START = 0.1


class _Win(NamedTuple):
    reach: Reach
    other: Reach
    #: Whether the guaranteed bounds show it. Otherwise only the likely ranges do.
    sure: bool


def ranking(results: Results) -> list[str]:
    """Return a headline and the sentences that qualify it. With one model there are none."""
    models = list(dict.fromkeys(row.condition.model for row in results.summary.conditions))
    if len(models) < 2:
        return []
    reaches = {each.model: {r.condition.task: r for r in reversed(each.reaches)} for each in results.summary.advice}
    pairs = {(a, b): list(_comparable(results, reaches[a], reaches[b])) for a, b in permutations(models, 2)}
    wins = {pair: list(filter(None, (_win(*both) for both in own))) for pair, own in pairs.items()}
    leads = [(a, b) for a, b in wins if wins[a, b] and not wins[b, a]]
    scores = list(_score_sentences(results))
    if best := next((a for a in models if all((a, b) in leads for b in models if b != a)), None):
        own = [win for other in models if other != best for win in wins[best, other]]
        sure = all(any(win.sure for win in wins[best, other]) for other in models if other != best)
        others = listing(m for m in models if m != best) if len(models) == 2 else f"the other {len(models) - 1} models"
        headline = f"{best} {_handles(sure=sure)} than {others}."
        several = any(len(each.reaches) > len(reaches[each.model]) for each in results.summary.advice)
        weakest = ["Each is judged by its weakest test."] if several else []
        return [headline, *weakest, *_lower_starts(own), *scores]
    sentences = [_win_sentence(results, own) for own in wins.values() if own]
    if sentences:
        return ["Which model can take more depends on the task.", *sentences, *scores]
    if not any(pairs.values()) and not results.differences:
        return ["These models cannot be ranked.", "They have no result on the same task and text."]
    if len(results.differences) == 1 and results.differences[0].verdict in ("first", "second"):
        return [*scores, "Neither is shown to keep its own score over longer prompts than the other."]
    return [f"{'Neither' if len(models) == 2 else 'No'} model is shown to handle longer prompts.", *scores]


def _comparable(
    results: Results, ours: Mapping[str, Reach], theirs: Mapping[str, Reach]
) -> Iterator[tuple[Reach, Reach]]:
    """Pair the reaches that were measured on the same task, text, judge and questions."""
    for one, other in ((ours[task], theirs[task]) for task in ours if task in theirs):
        first, second = (results.contents.get(reach.condition.baseline) for reach in (one, other))
        fillers = {getattr(results.contents.get(reach.condition), "filler", None) for reach in (one, other)}
        if first != second or len(fillers) > 1 or "withheld" in (one.state, other.state):
            continue
        asked = [{t.problem_digest for t in results.trials_of.get(r.condition.baseline, ())} for r in (one, other)]
        if not (first and first.from_file) or asked[0] <= asked[1] or asked[1] <= asked[0]:
            yield one, other


def _win(reach: Reach, other: Reach) -> _Win | None:
    if (reach.shown_low or 0) >= (other.high or math.inf):
        return _Win(reach, other, sure=True)
    likely = reach.estimate.low if reach.estimate else reach.answer.holds or 0
    return _Win(reach, other, sure=False) if other.estimate and likely >= (other.estimate.high or math.inf) else None


def _handles(*, sure: bool) -> str:
    return "handles longer prompts" if sure else "probably handles longer prompts"


def _win_sentence(results: Results, wins: Sequence[_Win]) -> str:
    one, other = wins[0].reach.condition.model, wins[0].other.condition.model
    tasks = listing(subject(results, win.reach.condition) for win in wins)
    return f"{one} {_handles(sure=all(win.sure for win in wins))} than {other} on {tasks}."


def _lower_starts(wins: Sequence[_Win]) -> Iterator[str]:
    for reach, other, _ in wins:
        if reach.absolute is None and (other.baseline or 0) - (reach.baseline or 0) >= _UNLIKE_START:
            yield (
                f"But it starts lower: in a short prompt it scored {percent(reach.baseline)}, and "
                f"{other.condition.model} {percent(other.baseline)}."
            )
            return


def _score_sentences(results: Results) -> Iterator[str]:
    """Name the clear differences of score on the same problems, which only grids have."""
    for difference in (d for d in results.differences if d.verdict in ("first", "second")):
        effect = difference.effect
        names = [effect.references[0].model, effect.condition.model]
        better, worse = names if difference.verdict == "first" else reversed(names)
        size = f"about {points(abs(effect.difference))} points of 100"
        remedies = any(not condition.is_direct for condition in results.numbers)
        asked = ", asked directly" if remedies and effect.condition.is_direct else ""
        yield f"{better} scores {size} above {worse} on {subject(results, effect.condition)}{asked}."
