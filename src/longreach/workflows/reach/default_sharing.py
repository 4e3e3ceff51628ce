"""Whether a search shares its contexts."""

from dataclasses import replace

from longreach.calls.cache_check import is_seen_to_cache
from longreach.core.results import Condition
from longreach.engine.session import Session
from longreach.store.searches import read_searches
from longreach.study.setup import Setup


async def with_sharing(session: Session, axes: Condition) -> Condition:
    """Do as the study says. Where that is left open, go on as the run began, or share if it is safe and cheaper."""
    setup, shared = session.setup(axes), replace(axes, share_context=True)
    if session.plan.study.share_context is not None:
        return shared if setup.shared_layouts else axes
    begun = [search.axes for search in read_searches(session.store)] + [
        c.axes for c in session.store.trials.conditions()
    ]
    for earlier in begun:
        if replace(earlier.directly, share_context=False) == axes.directly:
            return replace(axes, share_context=earlier.share_context)
    if not _scores_alike(setup, axes):
        return axes
    target = (await session.context(axes.baseline)).target
    price = target.client.cached_price
    return shared if price is not None and price < 1 and await is_seen_to_cache(session.driver, target) else axes


def _scores_alike(setup: Setup, axes: Condition) -> bool:
    form = setup.task.shared_form()
    if not (form and form.scores_alike and axes.layout == "scatter" and setup.task.own_filler(axes.filler or "")):
        return False
    # A question that stands before the text leaves nothing to share.
    wordings = (setup.wording(setup.problem(number)) for number in range(8))
    return setup.count != "filler" and len({(wording.head, wording.system) for wording in wordings}) == 1
