"""What a run has learnt about one model from its replies. It is stored, so that no lesson is paid for twice."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from longreach.store.manifest import Fields, ManifestEntry
from longreach.store.run import Store


@dataclass
class Observations:
    #: The model and the host that answer in this run. A reply from any other is not used.
    served_model: str = ""
    served_host: str = ""
    #: The request parameters that the service refused.
    refused: list[str] = field(default_factory=list)

    #: Whether the service has counted the tokens of a reply.
    counts_output: bool = False
    #: Whether the service's counts of prompt tokens were found to say nothing about the prompt.
    unusable_counts: bool = False

    #: Output tokens allowed for thinking: now, when thinking was first seen, and the most that the service takes.
    thinking_room: int = 0
    first_thinking_room: int = 0
    most_thinking_room: int | None = None
    #: Whether the service answers a call that reaches its output limit with an error, which holds no token counts.
    errs_at_the_limit: bool = False
    #: Whether replies begin inside thinking that the chat template opened.
    opens_thinking: bool = False

    #: Whether a call other than a probe has shown how the service bills.
    billing_seen: bool = False
    longest_output: int = 0
    #: How far bills have exceeded what was reserved: in output tokens, in prompt tokens, and as ratios.
    extra_output: int = 0
    extra_prompt: int = 0
    prompt_ratio: float = 1.0
    price_ratio: float = 1.0
    #: The highest cost that a pipeline has reported for one call.
    dearest_call: float | None = None

    #: The tokens of the longest prompt that was answered, and of the shortest longer one that failed.
    longest_answered: int = 0
    unanswered_size: int | None = None
    #: The tokens of the longest prompt that an experiment showed to arrive whole.
    longest_delivered: int = 0
    #: The sizes at which that experiment failed.
    undelivered_sizes: list[int] = field(default_factory=list)
    #: Whether the server has reported that it read most of a prompt from its cache.
    caches: bool = False
    #: Whether a trial has ended with an answer.
    gives_answers: bool = False

    @classmethod
    def load(cls, store: Store, model: str) -> Self:
        entry = store.manifest.observations(model)
        observations = cls(**entry.get() or {})
        observations._entry = entry
        return observations

    def __post_init__(self) -> None:
        self._entry: ManifestEntry[Fields | None] | None = None

    def update(self, **changes: Any) -> None:
        """Change these fields, and store them if any differs."""
        if any(getattr(self, name) != value for name, value in changes.items()):
            vars(self).update(changes)
            if self._entry:
                self._entry.set(asdict(self))
