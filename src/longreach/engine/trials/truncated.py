"""Does `truncated` trials again once their server has been mended."""

from collections.abc import Awaitable, Callable, Iterable
from itertools import groupby

from longreach.calls.driver import Driver
from longreach.calls.warnings import withdraw_warnings
from longreach.core.results import Condition, Trial
from longreach.store.run import trial_scope
from longreach.store.trials import Record


async def redo_truncated(
    driver: Driver, truncated: Iterable[Trial], run: Callable[[list[tuple[Condition, int]]], Awaitable[None]]
) -> list[tuple[Condition, int]]:
    """Reopen the trials of each length that now arrives whole, and return them.

    One trial of each length is `run` as the test, shortest first, until one is cut again. So a server that is still
    broken costs one trial for each command.
    """
    store, reopened = driver.store, []
    ordered = sorted(truncated, key=lambda trial: (trial.condition.model, trial.condition.length))
    for model, own in groupby(ordered, lambda trial: trial.condition.model):
        driver.truncation.forget_limit(model)
        for _, alike in groupby(own, lambda trial: trial.condition.length):
            test, *others = alike
            before = store.trials.record(test.id)
            assert before
            after = None
            try:
                _reopen(driver, [test])
                await run([(test.condition, test.problem)])
                after = store.trials.record(test.id)
            finally:
                # A test that the budget or a fault has stopped shows nothing, and leaves the trial as it was.
                if not after or after.trial.status in ("pending", "error"):
                    store.trials.save(after := before)
            if after.trial.status == "truncated":
                break
            _reopen(driver, others)
            reopened += [(trial.condition, trial.problem) for trial in (test, *others)]
        else:
            withdraw_warnings(store, "truncation", model)
            driver.listener.say(f"{model} now reads its prompts whole, so its truncated trials are done again.")
    return reopened


def _reopen(driver: Driver, trials: Iterable[Trial]) -> None:
    with driver.store.database.transaction():
        for trial in trials:
            driver.store.calls.forget_scope(trial_scope(trial.id))
            driver.store.trials.save(Record(Trial(trial.id, trial.condition, trial.problem)))
