"""The verdict on how long a model's prompts may be."""

from collections.abc import Iterator, Sequence

from longreach.analysis.contrasts import places
from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.report.data.results import Results
from longreach.report.data.verdict import Verdict
from longreach.report.prose.figures import counted, percent, span
from longreach.report.prose.phrases import general_reach_sentence, sentence
from longreach.report.prose.reaches import certainty, limit_clause
from longreach.report.prose.verdicts.causes import Explanation, control_sentences, explanations, place_words
from longreach.report.prose.verdicts.remedies import remedy_sentence
from longreach.report.prose.verdicts.subjects import curves, is_own, subject, task_reaches

_UNSCORED = "Mend what the section on trials without a score names, then run `longreach resume`."


def length_verdict(results: Results, model: str) -> Verdict:
    if not (reaches := task_reaches(results, model)):
        return _without_lengths(results, model)
    reach, *others = reaches
    tested = subject(results, reach.condition)
    found = explanations(results, reach)
    details = [f"Also: {other.why} {other.action}" for other in found[1:]]
    details += [f"On {subject(results, other.condition)}: {_lower(in_short(results, other))}" for other in others]
    details += [*control_sentences(results, reach), *caveats(results, reach)]
    if reach.state == "withheld":
        why, action = why_withheld(results, reach)
        return Verdict(model, tested, _answer(reach), "", why, action, reach, details)
    why, action = _why_and_action(results, reach, found)
    if reach.questions and reach.unfit:
        room = format_tokens(reach.high or reach.longest or 0)
        tested = f"the {reach.questions - reach.unfit:,} of {tested} whose evidence fits in {room} tokens"
    if (tried := len(others) + len(curves(results, reach))) > 1:
        tested += f", {'the weakest' if reach.estimate or reach.dip else 'one'} of {tried} tests"
    answer = _answer(reach)
    limit = reach.estimate.tokens if reach.estimate else reach.high or reach.longest or 0
    # A weakness within that length was measured with the evidence elsewhere, or on a harder setting.
    if weak := [other.length for other in found if other.kind != "length" and other.length <= limit]:
        answer = f"{answer[:-1]}, but one weakness shows at {format_tokens(min(weak))} tokens already."
        if not (reach.estimate or reach.high):
            answer = f"Length alone set no limit, but one weakness shows at {format_tokens(min(weak))} tokens."
    sure = sentence("the limit is " * bool(reach.estimate) + certainty(reach))
    return Verdict(model, tested, answer, sure, why, action, reach, details)


def _answer(reach: Reach) -> str:
    longest = format_tokens(reach.longest or 0)
    if reach.state == "withheld":
        return "No length can be advised yet."
    if advice := limit_clause(reach):
        return sentence(advice)
    if reach.dip:
        return f"Answers may get worse from {format_tokens(reach.dip)} tokens on."
    return f"No {'clear ' * reach.doubtful}drop in quality was seen up to {longest} tokens, the longest tested."


def in_short(results: Results, reach: Reach) -> str:
    if reach.state == "withheld":
        return f"{_answer(reach)} {why_withheld(results, reach)[0]}"
    return f"{_answer(reach)[:-1]} ({certainty(reach)})."


def _why_and_action(results: Results, reach: Reach, found: Sequence[Explanation]) -> tuple[str, str]:
    remedy, falls = remedy_sentence(results, reach), bool(reach.estimate or reach.high)
    if found:
        return found[0].why, " ".join(filter(None, [found[0].action, remedy]))
    if falls:
        look = "A larger --budget" if results.is_profiled(reach.condition.model) else "`longreach profile`"
        why = f"{scores_sentence(results, reach, reach.high or reach.dip)} No cause is confirmed."
        return why, f"Send less text. {remedy or f'{look} can test causes and remedies.'}"
    unchecked = any(row.delivery_unchecked for row in results.lengths_of(reach.condition))
    if reach.dip and unchecked:
        why = scores_sentence(results, reach, reach.dip)
        why += " The server may be cutting the prompts, so the model is not blamed."
        return why, "Check the server's context size, or use a server that reports its token counts."
    if reach.dip:
        why = f"{scores_sentence(results, reach, reach.dip)} That is too few tries to tell a fall from luck."
        return why, go_on(results, reach)
    return f"{scores_sentence(results, reach, reach.longest)} No limit was found.", go_on(results, reach)


def scores_sentence(results: Results, reach: Reach, length: int | None) -> str:
    """Set the score at one length, or from a length on where few trials have that one, against the baseline's."""
    rows = [row for row in results.lengths_of(reach.condition) if row.condition.length >= (length or 0)]
    rows = rows[:1] if rows and rows[0].n >= 10 else rows
    if not (tries := sum(row.n for row in rows)):
        return ""
    score = sum((row.score or 0) * row.n for row in rows) / tries
    where = f"{format_tokens(rows[0].condition.length)} tokens{' or more' * bool(rows[1:])}"
    spots = places(reach.condition.layout)
    if spots:
        where += (
            f", with the answer {place_words(reach.condition.layout)}," if not spots[1:] else ", with the facts apart,"
        )
    short = f", against {percent(reach.baseline)} in a short prompt" if reach.baseline is not None else ""
    return f"At {where} it scored {percent(score)} in {tries:,} {'try' if tries == 1 else 'tries'}{short}."


def go_on(results: Results, reach: Reach) -> str:
    """Say what kept the test from showing more. That is never the model."""
    model, search = reach.condition.model, results.search_of(reach.condition)
    window, longest = results.windows.get(model), reach.longest or 0
    more = "a larger --budget" if search is not None else "more --samples"
    if search and search.get("ending") == "budget":
        return f"The budget ended the test here. {search.get('next') or 'A larger --budget would tell more.'}"
    if search and search.get("ending") == "problems":
        return "The questions ran out; more of them would tell more."
    if reach.doubtful:
        return _UNSCORED
    if not reach.low_shown or (reach.low or 0) < longest:
        return f"Run again with {more} to be sure of lengths up to {format_tokens(longest)} tokens."
    if reach.limit:
        return f"Stay within that: the server did not take prompts of {format_tokens(reach.limit)} tokens whole."
    if window and longest >= 0.85 * window:
        return "Use as much of the window as you need for work like this."
    longer = "a larger --max-length or more text" if search is not None else "longer --lengths"
    return f"Stay within that, or test further with {longer}."


def why_withheld(results: Results, reach: Reach) -> tuple[str, str]:
    baseline = reach.condition.baseline
    row = results.summary.of(baseline) if baseline in results.numbers else None
    more = "a larger --budget" if results.search_of(reach.condition) is not None else "more --samples"
    if reach.absolute is None and row and row.score is not None and row.score <= (1 + reach.chance) / 2:
        chance = f", where guessing gives {percent(reach.chance)}" * (reach.chance >= 0.005)
        why = f"Even in a short prompt it scored only {percent(row.score)} in {row.n:,} tries{chance}."
        return why, "Read some of its replies below; then use easier questions or a stronger model."
    if reach.limit and not reach.n:
        why = f"The server did not take prompts of {format_tokens(reach.limit)} tokens whole."
        return why, "Test shorter lengths, or raise the server's context size."
    rows = [other for other in results.summary.conditions if other.condition.baseline == baseline]
    if any(set(other.statuses) - {"scored"} for other in rows) and not (reach.n and row and row.n):
        return "Too many trials have no score.", _UNSCORED
    if reach.absolute is not None and reach.absolute <= reach.chance:
        return f"Guessing alone meets the bar of {percent(reach.absolute)}.", "Give a higher --absolute."
    return "There were too few tries to tell skill from luck.", f"Run again with {more}."


def _without_lengths(results: Results, model: str) -> Verdict:
    rows = [row for row in results.summary.conditions if row.condition.model == model]
    rows = [row for row in rows if is_own(results, row.condition)] or rows
    row = min(rows, key=lambda row: (row.score is None, row.score or 0))
    tested = subject(results, row.condition) + f", the lowest of {len(rows)} scores" * bool(rows[1:])
    if row.score is None:
        return Verdict(model, tested, "There is no score yet.", "", "No trial has a score.", _UNSCORED)
    searched = results.search_of(row.condition) is not None
    action = "Run again with a larger --budget." if searched else "Give --lengths, or run `longreach reach`."
    answer = f"It scores {percent(row.score)} in a short prompt; no length was tested."
    sure = f"Likely {span(row.low, row.high)}%, from {row.n:,} tries."
    return Verdict(model, tested, answer, sure, "Each prompt held only the text that its question needs.", action)


def caveats(results: Results, reach: Reach) -> Iterator[str]:
    rows = [row for row in results.summary.conditions if row.condition.model == reach.condition.model]
    if pending := sum(row.statuses.get("pending", 0) for row in rows):
        yield f"The run is unfinished, with {counted(pending, 'trial')} to go, so these figures may change."
    elif reach.doubtful:
        yield "Some trials have no sure score. They are not held against the model, and make the bounds wider."
    if reach.recovers:
        yield "Scores rise again at some greater lengths; the number is for the first fall."
    if reach.general and certainty(reach.general) != certainty(reach):
        yield from filter(None, [general_reach_sentence(reach).replace("it is", "the limit is", 1)])
    if (unit := results.unit(reach.condition)) != "tokens in the prompt":
        yield f"Lengths are {unit.replace('of filler', 'of added text')}."


def _lower(text: str) -> str:
    return text[:1].lower() + text[1:]
