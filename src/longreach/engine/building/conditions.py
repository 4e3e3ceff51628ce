"""Grids as conditions for models that are open, checked before any call is made."""

from collections.abc import Container, Mapping, Sequence
from itertools import product

from longreach.calls.target import Target
from longreach.core.errors import InputError
from longreach.core.lengths import Share, format_tokens
from longreach.core.listener import Listener
from longreach.core.results import Condition
from longreach.core.warnings import warn
from longreach.engine.building.prompter import Prompter
from longreach.prompts.build import Builder, TooLittleFiller, TooShort
from longreach.prompts.in_filler import InFiller
from longreach.prompts.measured_filler import MeasuredFiller
from longreach.strategies.naming import make_strategy
from longreach.study.grids import Grid
from longreach.study.setup import Setup
from longreach.tasks.base import WholeTask
from longreach.tokens.estimate import Estimator

DEFAULT_LENGTHS = (1_000, 4_000, 16_000)
# A length is refused only if none of this many problems fits it. Otherwise those that do not are skipped.
_TRIED = 24


def expand(
    grids: Sequence[Grid],
    targets: Mapping[str, Target],
    prompters: Mapping[Setup, Prompter],
    listener: Listener,
    used: Container[str | None] = (),
) -> dict[Condition, int]:
    """Each condition, baselines included, with its number of problems. `used` are the fillers that the run has."""
    lengths = {(grid, model): _lengths(grid, targets[model]) for grid in grids for model in targets}
    longest = max((length for found in lengths.values() for length in found), default=0)
    defaults: dict[tuple[str, ...], str] = {}
    conditions: dict[Condition, int] = {}
    for (model, target), grid in product(targets.items(), grids):
        setup = grid.setup
        fillers: Sequence[str | None] = grid.fillers or [None]
        if not grid.fillers and not isinstance(setup.task, WholeTask):
            choices = setup.task.default_fillers()
            if choices not in defaults:
                # A run that began with a later choice keeps it, or more lengths would not extend its curve.
                left = choices[next((n for n, name in enumerate(choices) if name in used), 0) :]
                defaults[choices] = _default_filler(setup, left, longest, list(targets.values()), listener)
            fillers = [defaults[choices]]
        shared = bool(setup.shared_layouts)
        axes = product(fillers, grid.strategies, grid.layouts, lengths[grid, model])
        made = [Condition(model, setup.task.name, setup.settings, f, layout, n, s, shared) for f, s, layout, n in axes]
        if not grid.lengths:
            made = _possible(setup, made, target, prompters[setup], listener)
        for condition in [setup.baseline(model), *made]:
            conditions[condition] = max(conditions.get(condition, 0), grid.samples)
        room = room_for(setup, target)
        beyond = sorted(
            {c.length for c in made if room and c.length > room and not make_strategy(c.strategy).beyond_window}
        )
        if beyond:
            warn(
                f"The window of {model} leaves room for {room:,} tokens beside the reply, so "
                f"{', '.join(map(format_tokens, beyond))} will be `overflow`, unsent. Its longest length is 100%."
            )
    return conditions


def room_for(setup: Setup, target: Target) -> int | None:
    """The longest length that the model's window holds."""
    room = target.client.room(setup.frame.max_tokens)
    if room is None:
        return None
    if room < 32:
        raise InputError(
            f"A reply of {setup.frame.max_tokens:,} tokens leaves no room for a prompt in the window of "
            f"{target.client.label}; lower --max-tokens."
        )
    if setup.count == "content":
        return int(room / setup.tokens_per_unit(target.calibration.builder.meter))
    if setup.count == "filler":
        problem = setup.problem(0)
        alone = InFiller(problem.evidence, lambda: iter(())).alone(target.calibration.builder, setup.wording(problem))
        return room - int(alone.tokens * 1.2) - 48
    return room + (setup.frame.max_tokens if setup.count == "prompt+reply" else 0)


def check_lengths(
    setup: Setup, conditions: Sequence[Condition], builder: Builder, prompter: Prompter, margin: float
) -> None:
    """Refuse the shortest or the longest of these, which share a model and a filler, if no problem can have it.

    With a `margin`, the count is not yet sure, and only a clear failure is refused.
    """
    ordered = sorted(conditions, key=lambda condition: condition.length)
    for condition in {c.layout: c for c in reversed(ordered) if c.length}.values():
        _check(setup, condition, builder, prompter, 1 + margin, TooShort)
    _check(setup, ordered[-1], builder, prompter, 1 - margin, TooLittleFiller)


def _possible(
    setup: Setup, conditions: list[Condition], target: Target, prompter: Prompter, listener: Listener
) -> list[Condition]:
    """Without the default lengths that the task cannot have, unless that leaves none."""
    left_out = set()
    for length in sorted({condition.length for condition in conditions}):
        try:
            for condition in {c.filler: c for c in conditions if c.length == length}.values():
                check_lengths(setup, [condition], target.calibration.builder, prompter, -uncertainty(target) / 2)
        except (TooShort, TooLittleFiller) as error:
            left_out.add(length)
            listener.say(f"The default length {format_tokens(length)} is left out. {error}")
    return [condition for condition in conditions if condition.length not in left_out] or conditions


def _check(
    setup: Setup, condition: Condition, builder: Builder, prompter: Prompter, scale: float, kind: type[InputError]
) -> None:
    errors = []
    for number in range(min(_TRIED, setup.task.size() or _TRIED)):
        try:
            prompter.prompt(condition, number, builder, scale)
        except (TooShort, TooLittleFiller) as error:
            if isinstance(error, kind):
                errors.append(error)
                continue
        return
    if minimums := sorted(error.minimum for error in errors if isinstance(error, TooShort)):
        unsure = round(minimums[len(minimums) // 2] * abs(scale - 1)) + 32
        reply = setup.frame.max_tokens if setup.count == "prompt+reply" else 0
        raise TooShort(condition.length, minimums[len(minimums) // 2] + unsure + reply)
    raise errors[0]


def uncertainty(target: Target) -> float:
    """How far out a count can be before calibration."""
    return 0.3 if isinstance(target.calibration.builder.meter.counter, Estimator) else 0.0


def _lengths(grid: Grid, target: Target) -> list[int]:
    room = room_for(grid.setup, target)
    if not grid.lengths:
        return [length for length in DEFAULT_LENGTHS if room is None or length <= room] or [room or 0]
    lengths = set()
    for length in grid.lengths:
        if isinstance(length, Share):
            if room is None:
                raise InputError(
                    f"The window of {target.client.label} is unknown; give --context-window to use % lengths."
                )
            lengths.add(int(room * length.fraction * (0.97 if uncertainty(target) else 1)))
        else:
            lengths.add(length)
    return sorted(lengths - {0})


def _default_filler(
    setup: Setup,
    choices: Sequence[str],
    longest: int,
    targets: Sequence[Target],
    listener: Listener,
) -> str:
    *preferred, last = choices
    for name in preferred:
        needed = [(target, longest * (1 + uncertainty(target))) for target in targets]
        if all(MeasuredFiller(setup.filler(name, 0), t.calibration.builder.meter).available(n) >= n for t, n in needed):
            return name
    if preferred:
        listener.say(f"The filler is {last}, since {' and '.join(preferred)} is too short for {longest:,} tokens.")
    return last
