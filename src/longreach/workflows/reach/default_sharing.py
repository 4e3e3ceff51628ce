"""Whether a search shares its contexts."""

from dataclasses import replace

from longreach.calls.cache_check import is_seen_to_cache
from longreach.core.results import AS_ASKED, Condition
from longreach.engine.session import Session
from longreach.store.searches import read_searches
from longreach.study.setup import Setup


async def with_sharing(session: Session, axes: Condition) -> Condition:
    """Do as the study says. Where that is left open, go on as the run began, or share if it is safe and cheaper."""
    setup = session.setup(axes)
    asked = bool(setup.shared_layouts) if session.plan.study.share_context is not None else _as_begun(session, axes)
    if asked is False or not (asked or _scores_alike(setup, axes)):
        return axes
    target = (await session.context(axes.baseline)).target
    price = target.client.cached_price
    if not asked and (price is None or price == 1):
        return axes
    if not (seen := await is_seen_to_cache(session.driver, target)) and target.client.model.self_hosted:
        session.listener.say(
            f"{axes.model} reports no cached tokens, so each prompt counts in full. A prefix cache makes this search "
            "far quicker; vLLM reports its own only with --enable-prompt-tokens-details."
        )
    return replace(axes, share_context=asked or seen)


def _as_begun(session: Session, axes: Condition) -> bool | None:
    begun = [search.axes for search in read_searches(session.store)] + session.store.trials.conditions()
    alike = (own for own in begun if replace(own.axes.directly, share_context=False) == axes.directly)
    return next((own.share_context for own in alike), None)


def _scores_alike(setup: Setup, axes: Condition) -> bool:
    form = setup.task.shared_form()
    if (
        not (form and form.scores_alike and axes.layout == "scatter" and setup.task.own_filler(axes.filler or ""))
        or axes.filler == AS_ASKED
    ):
        return False
    # A question that stands before the text leaves nothing to share.
    wordings = (setup.wording(setup.problem(number)) for number in range(8))
    return setup.count != "filler" and len({(wording.head, wording.system) for wording in wordings}) == 1
