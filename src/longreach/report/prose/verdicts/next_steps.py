"""What kept the test from showing more, and what going on would take."""

from longreach.analysis.advice import Advice
from longreach.analysis.obstacles import Cost
from longreach.core.lengths import format_tokens
from longreach.report.data.results import Results
from longreach.report.prose.figures import counted, money, percent
from longreach.report.prose.verdicts.coverage import at_baseline

#: A likely range that spans more than this factor is worth narrowing.
_WIDE = 4


def price(cost: Cost) -> str:
    tokens = f"{format_tokens(cost.tokens)} prompt tokens"
    return f"{money(float(f'{cost.dollars:.2g}'))} ({tokens})" if cost.dollars else tokens


def why_no_reach(results: Results, advice: Advice) -> str:
    reach = advice.reach
    short = reach and at_baseline(results, reach.condition)
    base = reach and reach.grounds.baseline
    match advice.obstacle:
        case "no_lengths":
            return "Each prompt held only the text that its question needs."
        case "too_hard" if reach and base:
            guessing = f", where guessing gives {percent(reach.chance)}" if reach.chance >= 0.005 else ""
            return f"Even {short} it scored only {percent(base.value)} in {base.n:,} tries{guessing}."
        case "server" if reach:
            return f"The server did not take prompts of {format_tokens(reach.limit or 0)} tokens whole."
        case "text":
            return "There is too little text for the lengths that were asked for."
        case "unscored" if reach and base and not reach.grounds.series.asked:
            return f"Too many trials have no score even {short}, so no long one was paid for."
        case "unscored":
            return "Too many trials have no score."
        case "low_bar" if reach:
            return f"Guessing alone meets the bar of {percent(reach.absolute)}."
    if reach and base and reach.grounds.withheld == "high_bar":
        scored = f"{percent(base.value)} in {counted(base.n, 'try', 'tries')}"
        return f"Even {short} it scored {scored}, under the bar of {percent(reach.absolute)}."
    return "There were too few tries to tell skill from luck."


def next_step(results: Results, advice: Advice) -> str:
    searched = any(search.axes.model == advice.model for search in results.records.searches)
    if advice.answer.kind == "limit":
        return _after_a_limit(advice)
    match advice.obstacle:
        case "no_lengths":
            return "Give --lengths, or run `longreach reach`."
        case "unscored":
            return "Mend what the section on trials without a score names, then run `longreach resume`."
        case "unchecked":
            return "Check the server's context size, or use a server that reports its token counts."
        case "too_hard":
            return "Read some of its replies in the report; then use easier questions or a stronger model."
        case "low_bar":
            return "Give a higher --absolute."
        case "high_bar":
            return "A shorter prompt would not help: use a stronger model, or give a lower --absolute."
        case "server" if advice.reach and advice.bounds:
            refused = format_tokens(min(reach.limit for reach in advice.reaches if reach.limit))
            return f"Stay within that: the server did not take prompts of {refused} tokens whole."
        case "server":
            return "Test shorter lengths, or raise the server's context size."
        case "text":
            return "The text ran out, so longer prompts were not tested; more of it would tell more."
        case "problems":
            return "The questions ran out; more of them would tell more."
        case "window":
            return "Use as much of the window as you need for work like this."
        case "lengths":
            longer = "a larger --max-length or more text" if searched else "longer --lengths"
            return f"Stay within that, or test further with {longer} (and --reuse)."
    if not (more := advice.settling):
        return "Resume with a larger --budget." if searched else "Run again with more --samples and --reuse."
    goal = f"would usually settle it up to {format_tokens(more.length)} tokens"
    if searched:
        return f"The budget ended the test here. About {price(more.cost)} more {goal}; resume with a larger --budget."
    every_question = advice.questions and advice.questions[0] == advice.questions[1]
    way = (
        "`longreach reach` asks each question again" if every_question else "run again with more --samples and --reuse"
    )
    return (
        f"About {counted(more.trials, 'more try', 'more tries')} at that length, for {price(more.cost)}, {goal}; {way}."
    )


def _after_a_limit(advice: Advice) -> str:
    estimate = advice.answer.estimate
    if not estimate:
        return "`longreach reach` finds where the fall begins."
    wide = not estimate.high or estimate.high > _WIDE * estimate.low
    if wide and advice.obstacle == "budget":
        return "The budget is used up; resuming with a larger --budget would narrow the range."
    return ""
