"""What a verdict covers, and what it does not."""

from collections.abc import Iterator

from longreach.analysis.advice import Advice
from longreach.analysis.cells import grouped
from longreach.analysis.conditions import ConditionSummary
from longreach.analysis.reach import Reach
from longreach.analysis.task_declarations import declared
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition
from longreach.report.data.results import Results
from longreach.report.prose.figures import counted, percent, tokens_range
from longreach.report.prose.phrases import listing, sentence
from longreach.report.prose.reaches import FOR_OTHERS, shown


def subject(results: Results, condition: Condition) -> str:
    """Name a condition's task in words that can follow "on"."""
    if activity := declared(condition.task).activity:
        return activity
    if results.records.is_own(condition):
        return f"your questions{_which_task(results, condition)}"
    return f"the {condition.task} task"


def _which_task(results: Results, condition: Condition) -> str:
    tasks = {baseline.task for baseline in results.records.own_material}
    return f" ({condition.task})" if len(tasks) > 1 else ""


def lowest_score(results: Results, model: str) -> ConditionSummary:
    return min(_rows(results, model), key=lambda row: (row.score is None, row.score or 0))


def _rows(results: Results, model: str) -> list[ConditionSummary]:
    rows = [row for row in results.summary.conditions if row.condition.model == model]
    return [row for row in rows if results.records.is_own(row.condition)] or rows


def tested_on(results: Results, advice: Advice) -> str:
    """Say what was tested, in words that can follow "Tested on"."""
    if not (reach := advice.reach):
        count = len(_rows(results, advice.model))
        tested = subject(results, lowest_score(results, advice.model).condition)
        return f"{tested}, the lowest of {count} scores" if count > 1 else tested
    measured = advice.measured
    if advice.conversations:
        material = "your logs" if advice.conversations.agent else "generated conversations"
        tasks = listing(subject(results, other.condition) for other in measured or advice.reaches)
        return f"{material}, for {tasks} only" if 0 < len(measured) < len(advice.reaches) else material
    tested = subject(results, reach.condition)
    if advice.questions and reach.grounds.series.baseline and reach.grounds.series.baseline.set_size:
        asked, size = advice.questions
        whole = f"your {counted(size, 'question')}{_which_task(results, reach.condition)}"
        tested = whole if asked == size else f"{asked:,} of {whole}"
    if len(measured) > 1:
        return f"{tested}, {'the weakest' if advice.answer.kind == 'limit' else 'one'} of {len(measured)} tests"
    return tested


def scores_phrase(results: Results, reach: Reach, length: int) -> str:
    """Set the score from a length on, or at the longest if that is shorter, against the baseline's."""
    lengths = reach.grounds.series.lengths.tolist()
    first = next((n for n in lengths if n >= length), lengths[-1])
    score, tries = reach.score_from(first)
    where = f"at {format_tokens(first)} tokens{'' if first == lengths[-1] else ' or more'}"
    short = (
        "" if reach.baseline is None else f", against {percent(reach.baseline)} {at_baseline(results, reach.condition)}"
    )
    return f"{where} it scored {percent(score)} in {counted(tries, 'try', 'tries')}{short}"


def other_tasks(results: Results, advice: Advice) -> Iterator[str]:
    """Give the other tasks' scores. Their own limits are left to the findings, so that the verdict has one."""
    for reach, *_ in list(grouped(advice.reaches, lambda reach: reach.condition.task).values())[1:]:
        on = f"On {subject(results, reach.condition)}"
        if reach.state != "withheld":
            yield f"{on}, {scores_phrase(results, reach, advice.sent_tokens or 0)}."
        elif (base := reach.grounds.baseline) and reach.grounds.withheld in ("near_chance", "high_bar"):
            yield f"{on}, no length was judged: it scored {percent(base.value)} in {base.n:,} tries of a short prompt."
        else:
            yield f"{on}, no length was judged: too few of its trials have a score."


def caveats(results: Results, advice: Advice) -> Iterator[str]:
    rows = [row for row in results.summary.conditions if row.condition.model == advice.model]
    if pending := sum(row.statuses.get("pending", 0) for row in rows):
        yield f"The run is unfinished, with {counted(pending, 'trial')} to go, so these figures may change."
    if judge := results.local_judges.get(advice.model):
        yield (
            f"Replies that the rules could not decide were graded by a small local judge, {judge}, which fails "
            "some right replies, above all long ones. `longreach review` checks its verdicts; --judge names another."
        )
    if not (reach := advice.reach) or not advice.bounds:
        return
    if reach.doubtful and not pending:
        yield "Some trials have no sure score. They are not held against the model, and make the bounds wider."
    if reach.recovers:
        yield "Scores rise again at some greater lengths; the number is for the first fall."
    if reach.questions and reach.unfit:
        room = format_tokens(reach.high or reach.longest or 0)
        yield f"At {room} tokens it leaves out {counted(reach.unfit, 'question')} whose evidence alone is longer."
    if (general := reach.general) and general.state != "withheld" and shown(general.bounds) != shown(reach.bounds):
        bounds = f"it is {shown(general.bounds)}" if shown(general.bounds) else "the set is too small to show a bound"
        yield sentence(f"{FOR_OTHERS}, {bounds}")
    sizes, all_whole = results.whole_documents(reach.condition)
    if sizes:
        whose = "The bar is" if all_whole else "For the questions that have no passage, the bar is"
        yield (
            f"{whose} the score with the whole document alone, of {tokens_range(sizes)} tokens. So the number says "
            "what further documents cost. What a long one costs by itself shows in the scores by their own lengths."
        )
    if not all_whole and all(declared(other.condition.task).lookup for other in advice.reaches):
        each = "Each of the other questions" if sizes else "Each question here"
        yield (
            f"{each} is answered by a passage or a few. That says little about work that needs the whole text, such as "
            "summarising, counting or ranking, which often fails far sooner."
        )
    if advice.model in results.estimated or results.counts.get(reach.condition.baseline, "prompt") != "prompt":
        yield f"Lengths are {results.unit(reach.condition, filler='added text')}."


def at_baseline(results: Results, condition: Condition) -> str:
    """Say where a condition's baseline was scored, in words that can follow a score."""
    sizes, all_whole = results.whole_documents(condition)
    return "with each document alone" if all_whole else "with no further text" if sizes else "in a short prompt"
