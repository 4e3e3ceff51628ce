"""Prompts that start alike: a server that has read one reads the others from its cache."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from longreach.core.calls import Request, Steps
from longreach.core.results import DIRECT, Condition, Trial
from longreach.core.text import characters
from longreach.prompts.layouts import parse_layout

T = TypeVar("T")

#: Providers cache no shorter prefix.
SHORTEST_PREFIX = 1024


def opening_filler(trial: Trial) -> float:
    """About how many tokens of filler start the prompt, and so the problem's other prompts too."""
    condition = trial.condition
    if not condition.layout or not condition.is_direct:
        return 0
    return min(parse_layout(condition.layout).shares, default=0) * condition.length


def family(trial: Trial) -> Hashable:
    """The same for trials whose prompts begin with the same filler."""
    condition = trial.condition
    return condition.model, condition.task, condition.settings, condition.filler, trial.problem


def context_writer(condition: Condition, beside: Collection[Condition]) -> Condition:
    """Return the condition whose trials are the first to send this one's shared contexts: its direct twin, if any."""
    direct = replace(condition, strategy=DIRECT)
    return direct if direct in beside else condition


def marked(steps: Steps[T], direct: Request, shared: bool) -> Steps[T]:
    """The same steps, with what a provider should cache marked on each request.

    That is the context of the `direct` prompt where it is `shared`, or else the whole of a long prompt that
    a round repeats. The first of such repeats goes out before the rest.
    """
    answer: Any = None
    while True:
        try:
            asked = steps.send(answer)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        if not isinstance(asked, Sequence):
            answer = yield asked
            continue
        repeats = _repeats(asked)
        requests = []
        for request in asked:
            if shared and request.prompt == direct.prompt:
                requests.append(replace(request, shared_prefix=characters(direct.prompt[:-1])))
            else:
                requests.append(replace(request, shared_prefix=characters(request.prompt)) if repeats else request)
        answer = [*(yield requests[:1]), *(yield requests[1:])] if repeats else (yield requests)


def _repeats(requests: Sequence[Request]) -> bool:
    if len(requests) < 2 or characters(requests[0].prompt) < 4 * SHORTEST_PREFIX:
        return False
    return all(request.digest == requests[0].digest for request in requests)
