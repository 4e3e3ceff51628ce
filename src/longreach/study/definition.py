"""A study: which conditions to measure, and on how many problems."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_serializer, model_validator

from longreach.core.errors import InputError, unknown
from longreach.core.results import DIRECT, Setting
from longreach.core.validation import Strict, explain
from longreach.functions.naming import FunctionName
from longreach.models.spec import ModelSpec
from longreach.sources.decoding import read_text
from longreach.sources.in_memory import documents_path, logs_path, questions_path
from longreach.sources.secrets.gate import Gate
from longreach.strategies.naming import swept
from longreach.study import user_values
from longreach.tasks.base import tasks

#: The keys of a study that name files. They become settings of the tasks that have them.
FILE_KEYS = ("docs", "questions", "logs", "rules")
FORMAT = 1
MAX_SAMPLES = 1_000_000
_MAX_FILE = 1_000_000


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | os.PathLike) else value


def _names(value: Any) -> Any:
    value = _listed(value)
    return (
        [os.fspath(v) if isinstance(v, os.PathLike) else v for v in value] if isinstance(value, list | tuple) else value
    )


def _split(value: Any) -> Any:
    value = _listed(value)
    if not isinstance(value, list | tuple | range):
        return value
    for item in value:
        if grouped := re.search(r"(?<![^, ])[1-9][0-9]{0,2}(?:,[0-9]{3})*,0[0-9]{2}(?![^, ])", str(item)):
            raise ValueError(f"commas separate values, so write {grouped[0]} without any")
        for pair in re.finditer(r"(?<![^, ])(?=(([1-9][0-9]{0,2}),([0-9]{3}))(?![^, ]))", str(item)):
            if int(pair[2] + pair[3]).bit_count() == 1:  # A window, as its makers write it.
                raise ValueError(f"commas separate values, so write {pair[1]} without any")
    return [part.strip() for item in value for part in str(item).split(",")]


def _pairs(value: Any) -> Any:
    """A table or a list of KEY=VALUE pairs as one text."""
    pairs = [f"{key}={item}" for key, item in value.items()] if isinstance(value, Mapping) else value
    return ",".join(map(str, pairs)) or None if isinstance(pairs, list | tuple) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
CommaList = Annotated[tuple[str, ...], BeforeValidator(_split)]
PathText = Annotated[str, BeforeValidator(lambda v: os.fspath(v) if isinstance(v, os.PathLike) else v)]
PromptText = Annotated[str, BeforeValidator(user_values.text_or_file)]
ModelName = Annotated[str, BeforeValidator(user_values.model_name)]


class Part(Strict):
    """One grid of conditions. What a part leaves out comes from its study, then from its task."""

    task: Names = ()
    #: A list of values sweeps a setting.
    settings: dict[str, Setting | list[Setting]] = {}
    filler: Names = ()
    layouts: CommaList = ()
    lengths: CommaList = ()
    #: Commas sweep an option, as in `retrieve:4,8,16`.
    strategy: Annotated[Names, AfterValidator(swept)] = ()
    samples: int | None = Field(default=None, ge=1, le=MAX_SAMPLES)
    #: Each is a text, or a file that holds it. `{context}` stands in one of the two.
    system: PromptText | None = None
    template: PromptText | None = None
    #: The reply's opening words, or true for the task's own.
    prefill: bool | str | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0, le=2)
    #: The language of the instructions and of generated evidence; by default the documents'. Several are compared.
    language: CommaList = ()
    #: What a length counts. "content" is the tokens that the prompt would have in English.
    count: Literal["prompt", "filler", "prompt+reply", "content"] | None = None
    #: Where problems start in the filler: each at its own place, or all at the beginning.
    start: Literal["random", "fixed"] | None = None


class Published(Strict):
    """One model's figures in a paper, shown beside the conditions that they match. None matches any."""

    source: str
    model: str
    task: str | None = None
    settings: dict[str, Setting] = {}
    filler: str | None = None
    layout: str | None = None
    strategy: str = DIRECT
    #: "score", the name of a metric, or "gain" (over `direct`).
    metric: str = "score"
    #: By length. The key "any" stands for every length but the baseline.
    values: dict[str, float]


class Study(Part):
    """What to measure. Its keys are those of a study file, and most are flags of `longreach run` too."""

    format: int = FORMAT
    title: str | None = None
    description: str | None = None
    #: `PROVIDER/NAME`, `PROVIDER/NAME@URL`, an alias from `models`, or in Python a function.
    model: Annotated[tuple[str, ...], BeforeValidator(user_values.model_names)] = ()
    models: dict[str, ModelSpec] = {}
    #: For a lone model.
    base_url: str | None = None
    tokenizer: PathText | None = None
    context_window: int | str | None = None
    #: For every model under test: how hard it thinks, in its provider's words, and the tokens allowed for thinking.
    effort: str | None = None
    thinking_tokens: int | None = Field(default=None, ge=0)
    #: Seconds to wait for one call of a model under test, or of the retriever.
    timeout: float | None = Field(default=None, gt=0)
    #: In Python, `docs`, `questions` and `logs` may also be lists or DataFrames.
    docs: Annotated[str | None, BeforeValidator(user_values.path_or(documents_path))] = None
    questions: Annotated[str | None, BeforeValidator(user_values.path_or(questions_path))] = None
    #: Logs of an agent or a chat, and a file of rules to test in them, for the tasks on conversations.
    logs: Annotated[str | None, BeforeValidator(user_values.path_or(logs_path))] = None
    rules: PathText | None = None
    #: Whether keys, tokens and passwords in the user's text are sent and stored as they are, and not masked.
    keep_secrets: bool = False
    #: The question set's own names for its fields: "document=doc_name", or a table of such pairs.
    columns: Annotated[str | None, BeforeValidator(_pairs)] = None
    judge: ModelName | None = None
    #: The model that writes questions; by default the judge, or else the first model.
    writer: ModelName | None = None
    embedder: str | None = None
    #: The user's own function for the strategy `retrieve`: `FILE.py:FUNCTION`, or in Python the function itself.
    retriever: Annotated[FunctionName, BeforeValidator(user_values.function_name)] | None = None
    seed: int = 0
    concurrency: int | None = Field(default=None, ge=1, le=4096)
    retries: int = Field(default=7, ge=0, le=100)
    budget: str | int | None = None
    batch: bool = False
    #: Whether one context carries the evidence of many problems. Left open, only a search does so, where it is safe.
    share_context: bool | None = None
    #: Runs `hf` models on Ray: a cluster's address, or "" to start one on this machine.
    ray: str | None = None
    #: The metric that tables show first.
    metric: str | None = None
    parts: tuple[Part, ...] = ()
    published: tuple[Published, ...] = ()

    def __init__(self, /, **values: Any) -> None:
        found = values.get("format")
        if isinstance(found, int) and found > FORMAT:
            raise InputError(f"The study has format {found} and this longreach reads up to {FORMAT}; upgrade it.")
        has_documents = values.get("docs") is not None or (values.get("questions") is not None and "logs" not in values)
        if has_documents and not (values.get("task") or values.get("parts")):
            values["task"] = "doc-qa"
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise explain(error, Study, "study key") from None

    @model_validator(mode="after")
    def _has_a_task(self) -> Self:
        if not all(part.task for part in self.grids()):
            raise ValueError('A study needs a task, such as task = "needle"; `longreach list tasks` names them')
        return self

    @model_serializer(mode="wrap", when_used="json")
    def _as_stored(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        values, gate = dump(self), Gate(self.keep_secrets)
        parts = {"parts": [_masked_prompts(part, gate) for part in values["parts"]]} if "parts" in values else {}
        return _masked_prompts(values, gate) | parts

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Self:
        """Read a TOML file, or a shipped study such as "paper/progressive-needles"."""
        shipped = shipped_studies()
        name = os.fspath(source)
        if name not in shipped and not Path(name).is_file():
            if name.endswith(".toml") and name.removesuffix(".toml") not in shipped:
                raise InputError(f"There is no study file at {name}; check the path.")
            raise unknown("study", name, shipped)
        path = Path(name) if Path(name).is_file() else shipped[name]
        return cls(**_anchored(read_toml(path), path.parent))

    def with_(self, **changes: Any) -> Self:
        """A copy with these keys changed, in its parts too. Settings are merged."""
        values = self.model_dump(exclude_unset=True)
        for part in values.get("parts", ()):
            for key in changes.keys() & Part.model_fields.keys() - {"settings"}:
                part.pop(key, None)
            part["settings"] = {
                k: v for k, v in part.get("settings", {}).items() if k not in changes.get("settings", {})
            }
        settings = {**self.settings, **changes.get("settings", {})}
        return type(self)(**{**values, **changes, "settings": settings})

    def grids(self) -> Iterator[Part]:
        """Return the study's parts. A key that a part leaves unset gets the study's value, and prompts are masked."""
        shared = {key: getattr(self, key) for key in Part.model_fields}
        if self.retriever and not any(part.strategy for part in (self, *self.parts)):
            shared["strategy"] = ("retrieve",)
        columns = {"columns": self.columns} if self.columns else {}
        for part in self.parts or [Part()]:
            own = part.model_dump(exclude_unset=True)
            values = {**shared, **own, "settings": {**columns, **self.settings, **part.settings}}
            yield Part(**_masked_prompts(values, Gate(self.keep_secrets)))

    def masked_in_prompts(self) -> tuple[str, ...]:
        """Say how many secrets the study's own prompts hold."""
        gate = Gate(self.keep_secrets)
        for part in (self, *self.parts):
            _masked_prompts(dict(part), gate)
        return gate.sentences("your prompt")


def _masked_prompts(values: dict[str, Any], gate: Gate) -> dict[str, Any]:
    prompts = [key for key in ("system", "template", "prefill") if isinstance(values.get(key), str)]
    return values | dict(zip(prompts, gate.masked_texts(values[key] for key in prompts), strict=True))


def shipped_studies() -> dict[str, Path]:
    folder = Path(str(resources.files(__package__) / "shipped"))
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in sorted(folder.rglob("*.toml"))}


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MAX_FILE:
        raise InputError(f"{path} is over the limit of 1 MB for a TOML file; is it the right file?")
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_toml_advice(str(error), text)}.") from None


def _toml_advice(error: str, text: str) -> str:
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    if re.search(r"hex value|Unescaped|Unicode scalar", error):
        return "Put a path with backslashes in 'single quotes'"
    if line.lstrip().startswith("```"):
        return "Remove the lines of backticks around it"
    if re.search(r"[\xa0\u2000-\u200b\u202f\u3000]", line):
        return "That line has a space that is not a plain one; type it again"
    return 'Text needs "straight quotes" around it' if "Invalid" in error else "Mend that line"


def _anchored(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A path in a study file is looked for beside the file first."""

    def anchor(value: Any) -> Any:
        if isinstance(value, list):
            return [anchor(item) for item in value]
        found = isinstance(value, str) and value and os.path.exists(folder / value)  # noqa: PTH110
        return str((folder / value).resolve()) if found else value

    anchored = {
        k: anchor(v) if k in (*FILE_KEYS, "filler", "tokenizer", "system", "template") else v for k, v in values.items()
    }
    if isinstance(settings := values.get("settings"), dict):
        # Only what looks like a file, so that a value such as "code" is not taken for a folder.
        anchored["settings"] = {k: anchor(v) if "." in str(v) or "/" in str(v) else v for k, v in settings.items()}
    if isinstance(parts := values.get("parts"), list):
        anchored["parts"] = [_anchored(part, folder) if isinstance(part, dict) else part for part in parts]
    return anchored


def find_study(name: str) -> Study:
    """A task's name, a shipped study or a study file."""
    if name in tasks:
        return Study(task=name)
    if name in shipped_studies() or name.endswith(".toml") or os.path.isfile(name):  # noqa: PTH113
        return Study.load(name)
    raise unknown("task or study", name, [*tasks.all(), *shipped_studies()])
