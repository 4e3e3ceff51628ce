"""The choice of a model and a strategy, in words."""

from collections.abc import Iterator, Sequence

from longreach.analysis.decision import MARGIN, Alternative, Candidate, Decision
from longreach.core.lengths import format_tokens
from longreach.core.results import DIRECT
from longreach.report.prose.figures import counted, money, percent, rounded
from longreach.report.prose.phrases import listing, points


def option_words(option: Alternative, among: Sequence[Alternative], *, in_full: bool = False) -> str:
    """Name an option. Unless `in_full`, a model that all of them share is left out."""
    way = option.strategy + (f" up to {format_tokens(option.limit)} tokens" if option.limit else "")
    if not in_full and len({other.model for other in among}) == 1:
        return way
    return f"{option.model}{',' if option.strategy == DIRECT else ' with'} {way}"


def price_text(decision: Decision, candidate: Candidate) -> str:
    if decision.measure == "cost":
        return money(candidate.cost)
    return f"{rounded(candidate.tokens)} tokens" if decision.measure == "tokens" else f"{candidate.seconds:.2g} s"


def decision_sentences(decision: Decision, folder: str | None) -> list[str]:
    """Return the choice, how sure it is, and further points. `folder` is the run, for the command that uses it."""
    pick = decision.pick
    if not pick:
        return [*_no_choice(decision), *_more_questions(decision)]
    scored = f"It scores {_score(pick)}, at {price_text(decision, pick)} a question."
    name = _name(decision, pick, in_full=True)
    sentences = [
        f"It is too early to choose; so far it would be {name}." if decision.is_premature else f"Use {name}.",
        f"{scored} {_certainty(decision, pick)}",
    ]
    sentences += _more_questions(decision)
    if decision.lengths:
        sentences.append(
            "Each prompt here held its question's evidence, which a search of all your documents may miss. "
            "`longreach decide` measures every option as `ask` runs it."
        )
    if folder and not decision.is_premature:
        sentences.append(f'To use it: longreach ask --from {folder} "QUESTION"')
    return sentences


def _name(decision: Decision, candidate: Candidate | Alternative, *, in_full: bool = False) -> str:
    option = candidate.option if isinstance(candidate, Candidate) else candidate
    return option_words(option, [each.option for each in decision.candidates], in_full=in_full)


def _score(candidate: Candidate) -> str:
    score = candidate.score
    guessing = f"; guessing gives {percent(candidate.chance)}" if candidate.chance >= 0.005 else ""
    return (
        f"{percent(score.value)} (95% interval {points(score.low)} to {points(score.high)}, n = {score.n:,}{guessing})"
    )


def _certainty(decision: Decision, pick: Candidate) -> str:
    if decision.absolute is not None:
        bar = percent(decision.absolute)
        if not pick.meets:
            return f"It is the cheapest that seems to reach {bar}, but no option is shown to."
        doubts = [_name(decision, option) for option in decision.open]
        return f"It is the cheapest that is shown to reach {bar}" + (
            f"; {listing(doubts)} may reach it too." if doubts else "."
        )
    if len(decision.candidates) == 1:
        return "No other option was tried."
    if not decision.against:
        return "Every other option is shown to be worse than another, or has too few scores."
    rival, gap = min(decision.against.items(), key=lambda pair: pair[1].low)
    opening = "It is the cheapest that is not shown to be worse than the best"
    if not decision.open:
        most = f"at most {points(max(-gap.low, 0))} points better, by the 95% intervals"
        probably = "" if decision.standing == "sure" else f", and probably less than {points(MARGIN)}"
        return f"{opening}. Any other is {most}{probably}."
    seen = (
        f"{points(abs(gap.value))} points {'higher' if gap.value < 0 else 'lower'}"
        if points(gap.value) != "0"
        else "the same"
    )
    doubt = f"{_name(decision, rival)} scored {seen}, and may be up to {points(-gap.low)} points better"
    return f"{opening}. That is not settled: {doubt}."


def _no_choice(decision: Decision) -> list[str]:
    best = f"{_name(decision, decision.best, in_full=True)}, scores {_score(decision.best)}"
    if decision.standing == "unscored":
        return ["No option can be chosen.", "Too many trials have no score; mend what the section on them names."]
    if decision.standing == "guessing":
        return ["No option is shown to do better than guessing.", f"The best, {best}."]
    return [f"No option reaches {percent(decision.absolute)}.", f"The best, {best}."]


def _more_questions(decision: Decision) -> Iterator[str]:
    """Say how to settle a choice that is open, with questions that the user has."""
    if not decision.open:
        return
    asked = max((c.score.n + c.unknown) // len(c.conditions) for c in decision.candidates if c.option in decision.open)
    if asked < decision.set_size:
        yield (
            f"{asked:,} of your {decision.set_size:,} questions were asked. To settle it, give more --samples or a "
            "larger --budget, with --reuse."
        )
    else:
        yield f"All {counted(asked, 'question')} of your set were asked, so only more questions can settle it."
