"""How the agent that wrote a profile's logs counts tokens."""

from dataclasses import replace
from statistics import median

from longreach.core.results import Condition
from longreach.core.turns import USER
from longreach.engine.session import Session
from longreach.store.conversations import Agent, save_agent
from longreach.tasks.chat.base import ConversationTask


async def record_agent(session: Session, axes: Condition) -> None:
    """For a task on conversations, set the tokens of the logs' first calls against those sent here."""
    setup = session.setup(axes)
    if not isinstance(setup.task, ConversationTask):
        return
    agent, calls = None, await session.rehearse(axes.baseline)
    if (logs := setup.task.histories.logs) and calls:
        builder = calls[0].target.calibration.builder
        sent = builder.tokens(replace(setup.wording(setup.problem(0)), tail=USER).request(()))
        preambles = [opening.prompt_tokens - builder.meter.count(opening.text) for opening in logs.openings]
        agent = Agent(logs.format, sent, max(round(median(preambles)), 0) if preambles else None)
    save_agent(session.store, axes.model, agent)
