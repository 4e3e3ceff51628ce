"""The flags that describe a study, shared by the commands that take one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from longreach.core.errors import InputError

if TYPE_CHECKING:
    from longreach.study.definition import Study
    from longreach.workflows.gating import ReachGate


@dataclass(kw_only=True)
class _Wording:
    tokenizer: str | None = None
    "The tokenizer of a lone model: a hub name, a tokenizer.json or a tiktoken encoding."
    context_window: str | None = None
    "The window of a lone model, where the service does not tell."
    seed: int | None = None
    "Picks the problems (0 by default)."
    max_tokens: int | None = None
    "The longest reply."
    system: str | None = None
    "Your system prompt, as text or a file. It may hold {context}."
    template: str | None = None
    "Your message, as text or a file, with {context} and {question} where they go."
    keep_secrets: bool | None = None
    "Send and store the keys, tokens and passwords in your text as they are, and do not mask them."

    def changes(self) -> dict[str, Any]:
        """Return the study keys that were given, and load the Python files that they name."""
        from longreach.study.user_values import load_named_code

        values = {f.name: getattr(self, f.name) for f in fields(self)}
        values = {key: value for key, value in values.items() if value is not None and value != []}
        load_named_code(values)
        return values


@dataclass(kw_only=True)
class _ModelNames:
    model: list[str] = field(default_factory=list)
    "PROVIDER/NAME[@URL], your function as py/app.py:answer, or an alias from longreach.toml. Repeat it for several."
    base_url: str | None = None
    "The server of a lone --model."
    language: str | None = None
    "Of the prompts, such as de or ja (by default, the documents'). Several, with commas, are compared."


@dataclass(kw_only=True)
class _Counting(_Wording, _ModelNames):
    pass


@Parameter(name="*")
@dataclass(kw_only=True)
class ServerOptions(_Wording):
    concurrency: int | None = None
    "Calls at once to each model."
    temperature: float | None = None
    "0 by default."
    effort: str | None = None
    "How hard a reasoning model thinks, in its provider's words, such as none, low or high."
    thinking_tokens: int | None = None
    "Output tokens allowed for thinking (by default, room is made once the model is seen to think)."
    timeout: float | None = None
    "Seconds to wait for one call (300 for a function; for a service, it grows with the prompt)."
    budget: str | None = None
    "The most that the run may spend, until you raise it: money (20usd) or prompt tokens (5M)."


@Parameter(name="*")
@dataclass(kw_only=True)
class ModelOptions(ServerOptions, _Counting):
    pass


@dataclass(kw_only=True)
class _Prompting(_Counting):
    settings: Annotated[list[str], Parameter(name="--set")] = field(default_factory=list)
    "A task's setting, as KEY=VALUE. Several values, as in needles=2,4, sweep it."
    filler: list[str] = field(default_factory=list)
    "A name, a file or a folder. Repeat it for several."
    layouts: list[str] = field(default_factory=list)
    "scatter, depth:25% or a pattern such as ANB; several with commas."
    prefill: bool | None = None
    "Give the model the opening words of its reply, which small models need."
    count: str | None = None
    "What a length counts: prompt (the default), filler, prompt+reply, or content, which is alike in every language."
    docs: str | None = None
    "Your documents: a folder, an archive or a file."
    questions: str | None = None
    "A question set for --docs. Without one, a model writes it."
    columns: list[str] = field(default_factory=list)
    "That set's own name for a field, as in document=doc_name."
    logs: str | None = None
    "Logs of your agent or chat, for the tasks on conversations: a file, a folder or an archive."
    rules: str | None = None
    "Your own rules for chat-rule, one a line."
    embedder: str | None = None
    "A hub model or an embeddings endpoint (all-MiniLM-L6-v2 by default)."

    def study(self, name: str, **flags: Any) -> "Study":
        """The task or study of this name, with these flags and the command's own `flags` laid over it."""
        from longreach.study.definition import find_study
        from longreach.workflows.api.arguments import study_of

        given = {key: value for key, value in flags.items() if value is not None}
        return study_of(find_study(name), self.changes() | {"settings": read_settings(self.settings)} | given)


@Parameter(name="*")
@dataclass(kw_only=True)
class TaskOptions(_Prompting, ModelOptions):
    strategy: list[str] = field(default_factory=list)
    "direct, medoid:3, a sweep such as retrieve:4,8,16, or your own compactor as app.py:compact. Repeat it for several."
    retriever: str | None = None
    "Your own function for the strategy retrieve, as in app.py:search."
    judge: str | None = None
    "The model that judges what the rules cannot (by default, the model under test); or exact, contains or f1."


@Parameter(name="*")
@dataclass(kw_only=True)
class BuildOptions(_Prompting):
    lengths: list[str] = field(default_factory=list)
    "Tokens in the whole prompt, as in 2k,32Ki,1M,50%. The baseline, 0, is always added."
    samples: int | None = None
    "Problems under each condition (30 by default)."


@Parameter(name="*")
@dataclass(kw_only=True)
class GridOptions(BuildOptions, TaskOptions):
    pass


def read_settings(texts: Sequence[str]) -> dict[str, str | list[str]]:
    """The values of --set."""
    settings: dict[str, list[str]] = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not equals or not key.strip():
            raise InputError(f"Bad --set {text!r}: write KEY=VALUE, as in --set needles=4.")
        if text.encode(errors="replace").decode() != text:
            raise InputError(f"Bad --set {text!r}: it is not UTF-8. Put the setting in a study file.")
        settings.setdefault(key.strip(), []).append(value)
    return {key: found[0] if len(found) == 1 else found for key, found in settings.items()}


@Parameter(name="*")
@dataclass(kw_only=True)
class BarOptions:
    threshold: float | None = None
    "The share of the baseline's score above chance that the reach keeps (a search's own, or 0.85)."
    absolute: float | None = None
    "A score for the reach to keep, in place of --threshold."
    min_reach: str | None = None
    "Exit with status 1 unless every reach is shown to be at least this length."
    tag: list[str] = field(default_factory=list)
    "Apply the gate to the questions with this tag by themselves. Repeat it for several, or give '*' for every tag."
    allow_set_aside: bool = False
    "Let a gate pass though some of your questions could not be asked."

    def reach_gate(self) -> "ReachGate | None":
        if self.min_reach is None:
            return None
        from longreach.core.lengths import parse_tokens
        from longreach.workflows.gating import GateScope, ReachGate

        scope = GateScope(self.tag, self.allow_set_aside)
        return ReachGate(parse_tokens(self.min_reach), self.threshold, self.absolute, scope)

    @property
    def share(self) -> float:
        """The threshold, where no search has one."""
        from longreach.analysis.summary import THRESHOLD

        return THRESHOLD if self.threshold is None else self.threshold

    def check(self, *, has_other_gate: bool = False) -> None:
        from longreach.analysis.summary import check_bar
        from longreach.core.lengths import parse_tokens

        check_bar(self.share, self.absolute)
        if self.min_reach is not None:
            parse_tokens(self.min_reach)
        elif self.tag and not has_other_gate:
            raise InputError("--tag narrows a gate such as --min-reach; to see scores by tag, give `summary --by tag`.")


@Parameter(name="*")
@dataclass(kw_only=True)
class GateOptions(BarOptions):
    reuse: bool = False
    "Add trials to the replies that an earlier command stored in the run's folder, and let --min-reach pass on them."
