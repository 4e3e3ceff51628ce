"""Asks the contexts that `reach --share-context` would build at one length, as full as they can be."""

import asyncio
from dataclasses import replace
from itertools import islice

from longreach.core.listener import Quiet
from longreach.engine.building.dealing import MOST_MEMBERS
from longreach.engine.session import Session
from longreach.store.run import Store
from longreach.study.plan import resolve
from longreach.workflows.reach.finding import all_axes
from longreach.workflows.reach.runner import Runner


def ask_contexts(study, folder, length, count, conditions=lambda shared: [shared]):
    """Ask each problem under `conditions(shared)`. Returns the shared condition, the contexts and the run's records."""

    async def ask():
        plan = resolve(study.with_(lengths=[0], share_context=True, budget="1000M"), folder, Quiet())
        with Store.draft(folder) as store:
            async with Session(plan, store, Quiet(), reuse=True) as session:
                runner, [axes] = Runner(session), await all_axes(session)
                contexts = list(islice((await runner.dealer(axes)).deal(length, MOST_MEMBERS, [], 0), count))
                store.shared_contexts.plan(axes, contexts, 0)
                shared = replace(axes, length=length)
                for context in contexts:
                    await runner.run([(own, number) for number in context.members for own in conditions(shared)])
                return shared, contexts, list(store.trials.records())

    return asyncio.run(ask())
