"""What a profile on conversations records beside its trials, from which its verdict is worded."""

from dataclasses import asdict, dataclass

from longreach.store.run import Store


@dataclass(frozen=True)
class Agent:
    """The program that wrote the logs, with its tokens counted as the model under test counts."""

    format: str
    #: The tokens of the system prompt and tools: as the profile sent them, and by the logs' usage, if they record any.
    sent: int
    recorded: int | None


def save_agent(store: Store, model: str, agent: Agent | None) -> None:
    """Record that `model` is profiled on conversations. `agent` is None where the histories are generated."""
    store.manifest.agents.set(store.manifest.agents.get() | {model: asdict(agent) if agent else None})


def read_agents(store: Store) -> dict[str, Agent | None]:
    return {model: Agent(**values) if values else None for model, values in store.manifest.agents.get().items()}
