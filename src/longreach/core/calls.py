"""What is sent to a model and what comes back.

Only the engine sends. Everything else that needs a model is a generator of type `Steps`, which
uses `yield from call(...)`, `yield from embed(...)` and `yield from entail(...)`.
"""

import copy
import hashlib
import json
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypeVar

from longreach.core import turns
from longreach.core.text import Text, as_json, characters, render
from longreach.core.tool_text import system_with_tools, without_tool_turns
from longreach.core.turns import Tool, ToolCall

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

T = TypeVar("T")

Role: TypeAlias = Literal["subject", "judge", "writer", "embedder"]
Failure: TypeAlias = Literal["overflow", "truncated", "blocked", "error", "skipped"]
Vectors: TypeAlias = "NDArray[np.float32]"
#: For each token of a reply, that token and then the likeliest others in its place, each with its probability.
TokenProbabilities: TypeAlias = Sequence[Sequence[tuple[str, float]]]

#: Where the context stands in the system prompt, both messages are kept as one prompt with this mark between them.
#: The context is then spliced, counted and stored as usual. An invisible character keeps the mark apart from text.
END_OF_SYSTEM = "\n\n\u2063User: "
#: The note of a reply that an estimate has made up.
MADE_UP = "made up"


@dataclass(frozen=True)
class Request:
    """One call: an optional system prompt and one message from the user, or a conversation (see `core.turns`)."""

    prompt: Text
    max_tokens: int
    system: str = ""
    temperature: float = 0.0
    #: The reply's opening words. A model that cannot be given them is asked without.
    prefill: str = ""
    #: A JSON Schema for the reply, used where the provider has structured output.
    schema: Mapping[str, Any] | None = None
    #: Which of the run's models is asked.
    role: Role = "subject"
    #: Identical requests that set this share one call, across trials.
    reusable: bool = False
    #: The tools that the model may call.
    tools: tuple[Tool, ...] = ()
    #: Whether tools, calls and results are written into the messages' text, for a model that has no place for them.
    tools_as_text: bool = False
    #: Set by the engine: the seed for sampling, the expected prompt tokens, and how many characters
    #: at the start of the prompt other calls share. None of them is part of the request's identity.
    seed: int = 0
    tokens: int = 0
    shared_prefix: int = 0
    #: The shared characters of the system prompt, where the context has been moved there.
    shared_system: int = 0
    #: Set by the engine: output tokens allowed on top of `max_tokens`, for a model that was seen to think.
    thinking_tokens: int = 0
    #: Set by the engine: how many of the likeliest tokens are wanted at each place of the reply, if the server tells.
    top_tokens: int = 0
    #: Gives the question and the documents apart, for a user's function that takes them so. It is not stored.
    material: Callable[[], tuple[str, list[str]]] | None = field(default=None, compare=False, repr=False)

    @property
    def content(self) -> str:
        """The user's message, or the transcript of a conversation."""
        return render(turns.labelled(self.prompt) if self.is_conversation else self.prompt)

    @property
    def is_conversation(self) -> bool:
        return turns.is_conversation(self.prompt)

    @property
    def offered_tools(self) -> tuple[Tool, ...]:
        """The tools that go into the service's own field for them."""
        return () if self.tools_as_text else self.tools

    def spelled_out(self) -> "Request":
        """Return the request with its tools written into its text, where `tools_as_text` asks for that."""
        if not self.tools_as_text:
            return self
        prompt = turns.encode(without_tool_turns(turns.decode(render(self.prompt))))
        system = system_with_tools(self.system, self.tools)
        return replace(self.with_history(prompt), system=system, tools=(), tools_as_text=False)

    def with_history(self, conversation: str) -> "Request":
        """Return the request with its earlier turns spelt otherwise. What follows its shared start is unchanged."""
        shared = self.shared_prefix and self.shared_prefix + len(conversation) - characters(self.prompt)
        return replace(self, prompt=(conversation,), shared_prefix=shared)

    def with_system_apart(self) -> "Request":
        """Return the request with everything before `END_OF_SYSTEM` as its system prompt, if it has that mark."""
        for number in range(len(self.prompt))[:-4:-1]:  # The mark is in the tail, to which a check may add padding.
            if isinstance(tail := self.prompt[number], str) and END_OF_SYSTEM in tail:
                end, _, message = tail.partition(END_OF_SYSTEM)
                system = render(self.prompt[:number]) + end
                prompt = (message, *self.prompt[number + 1 :])
                in_message = max(self.shared_prefix - len(system) - len(END_OF_SYSTEM), 0)
                in_system = 0 if in_message else min(self.shared_prefix, len(system))
                return replace(self, system=system, prompt=prompt, shared_prefix=in_message, shared_system=in_system)
        return self

    def without_system(self, joint: str = "\n\n") -> "Request":
        """Return the request with its system prompt at the start of the user's first message."""
        opening = self.system + joint
        prompt = (turns.USER, opening, render(self.prompt)[1:]) if self.is_conversation else (opening, *self.prompt)
        shared = self.shared_prefix + len(opening) if self.shared_prefix else self.shared_system
        return replace(self, system="", prompt=prompt, shared_prefix=shared, shared_system=0)

    def sent_as(self, **details: int) -> "Request":
        """With the fields that the engine sets. The digest is not worked out again."""
        request = copy.copy(self)
        vars(request).update(details)
        return request

    def messages(self) -> list[dict[str, Any]]:
        """The chat messages in OpenAI's format, without the prefill."""
        if self.tools_as_text:
            return self.spelled_out().messages()
        if (apart := self.with_system_apart()) is not self:
            return apart.messages()
        system = [{"role": "system", "content": self.system}] if self.system else []
        if self.is_conversation:
            return [*system, *turns.openai_messages(turns.decode(render(self.prompt)))]
        return [*system, {"role": "user", "content": self.content}]

    @cached_property
    def digest(self) -> str:
        identity = [as_json(self.prompt), self.system, self.prefill, self.max_tokens, self.temperature, self.schema]
        if self.tools:
            identity += [self.tools, self.tools_as_text]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Usage:
    """Tokens as the server reported them, alike for every provider. None is unknown, never zero."""

    #: The whole prompt, cached tokens included.
    prompt: int | None = None
    #: The whole reply, thinking included.
    output: int | None = None
    cache_read: int = 0
    cache_write: int = 0
    #: The part of `output` that was thinking, where the service reports it.
    reasoning: int = 0
    #: The price tier that the service says it billed, such as "priority", "fast" or "flex".
    tier: str = ""


@dataclass(frozen=True)
class Reply:
    """The end of one call: the model's words, or a `failure` and its `reason`."""

    #: The answer without any thinking. It starts with the prefill where one was used, and ends with any tool calls,
    #: as `core.turns.with_calls` writes them.
    text: str = ""
    thinking: str = ""
    #: False where the output limit ended the reply.
    finished: bool = True
    failure: Failure | None = None
    reason: str = ""
    usage: Usage = Usage()
    #: The model that the server says it used.
    model: str = ""
    #: The host that a router or gateway says it passed the call to.
    host: str = ""
    #: What the user should know, such as a parameter that was dropped. Each is shown once a run.
    notes: tuple[str, ...] = field(default=())
    seconds: float = 0.0
    #: US dollars; None where the price is unknown.
    cost: float | None = None
    #: Whether the service sent an error, without token counts, for a call that it may still have billed.
    billable: bool = False
    #: Empty unless the request asked for `top_tokens`, and the server gave them.
    probabilities: TokenProbabilities = ()

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return turns.split_calls(self.text)[1]


@dataclass(frozen=True)
class Embed:
    texts: tuple[str, ...]


@dataclass(frozen=True)
class Entail:
    #: Each a premise and a hypothesis.
    pairs: tuple[tuple[str, str], ...]


class Entailment(NamedTuple):
    """The probabilities that a premise entails a hypothesis, leaves it open, and contradicts it."""

    entailed: float
    neutral: float
    contradicted: float


@dataclass(frozen=True)
class ScorePassages:
    #: The cross-encoder.
    model: str
    query: str
    passages: tuple[str, ...]


@dataclass(frozen=True)
class Compute:
    """Work that may be slow, paid for or never the same twice. The engine does it once, and stores the JSON result.

    The work returns its result and the seconds that it took, or else a `Reply` with its failure, which is not stored.
    """

    work: Callable[[], Any]
    #: What stands in for the result in an estimate.
    guess: Any


#: What a generator may ask of the engine at once.
Step: TypeAlias = Sequence[Request] | Embed | Entail | ScorePassages | Compute
Steps: TypeAlias = Generator[Step, Any, T]


def call(*requests: Request) -> Steps[list[Reply]]:
    """Have the engine send a round of requests, at once, and return their replies in order."""
    replies: list[Reply] = yield requests
    return replies


def compute(work: Callable[[], Any], guess: T) -> Steps[tuple[T, float] | Reply]:
    """Have the engine await the work or do it in a thread, or return what it gave before."""
    result: tuple[T, float] | Reply = yield Compute(work, guess)
    return result


def embed(texts: Sequence[str]) -> Steps[Vectors]:
    """Have the engine embed the texts: one row of unit length for each."""
    vectors: Vectors = yield Embed(tuple(texts))
    return vectors


def entail(pairs: Sequence[tuple[str, str]]) -> Steps[list[Entailment] | str]:
    """Have the engine put each premise and hypothesis to the entailment model. A string says why it could not."""
    found: list[Entailment] | str = yield Entail(tuple(pairs))
    return found


def score_passages(model: str, query: str, passages: Sequence[str]) -> Steps[tuple[list[float], float]]:
    """Have a cross-encoder score each passage for the query. Returns the scores, and the seconds that they took."""
    found: tuple[list[float], float] = yield ScorePassages(model, query, tuple(passages))
    return found
