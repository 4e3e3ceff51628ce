"""Which model to ask, and how: `PROVIDER/NAME[@URL]` or a `[models.ALIAS]` table."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field, field_validator

from longreach.core.validation import Strict
from longreach.functions.naming import FunctionName
from longreach.models.http.endpoint import secrets_in

# The names under which services take an output limit, and a number of replies that are each billed.
_OUTPUT_LIMITS = {"maxtokens", "maxcompletiontokens", "maxoutputtokens", "maxnewtokens", "numpredict", "npredict"}
_REPLY_COUNTS = {"n", "bestof", "candidatecount"}


class Price(Strict):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class ModelSpec(Strict):
    """Describes a model. A run stores it, so it names the variable that holds a key and never holds the key."""

    #: `PROVIDER/NAME`, without the URL.
    model: str
    #: For a function that was passed from Python, the name under which this process keeps it.
    function: FunctionName | None = None
    base_url: str | None = None
    #: More servers of the same model, beside `base_url`.
    replicas: tuple[str, ...] = ()
    api_key_env: str | None = None
    tokenizer: str | None = None
    context_window: int | None = Field(default=None, gt=0)
    price: Price | None = None
    #: `SELLER/MODEL` on the price list, for a gateway or a deployment that resells that model.
    priced_as: str | None = None
    #: How hard a reasoning model thinks, in the provider's own words.
    effort: str | None = None
    #: Output tokens allowed for thinking, on top of those for the answer.
    thinking_tokens: int | None = Field(default=None, ge=0)
    requests_per_minute: float | None = Field(default=None, gt=0)
    tokens_per_minute: float | None = Field(default=None, gt=0)
    #: Seconds to wait for a reply. By default the wait grows with the prompt.
    timeout: float | None = Field(default=None, gt=0)
    #: Passed to the provider as they are.
    params: dict[str, Any] = {}

    @field_validator("base_url", "replicas")
    @classmethod
    def _holds_no_key(cls, given: Any) -> Any:
        if any(secrets_in(url) for url in (given if isinstance(given, tuple) else [given or ""])):
            raise ValueError(
                "the URL holds a password or a key, and would be stored with the run. Put the key in the "
                "provider's variable (such as OPENAI_API_KEY), or the whole URL in its own (such as OPENAI_BASE_URL)"
            )
        return given

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0]

    @property
    def is_pipeline(self) -> bool:
        return self.provider in ("py", "pipeline")

    @property
    def name(self) -> str:
        return self.model.partition("/")[2]

    @property
    def function_name(self) -> str:
        """The name by which the function of a `py/` model is found."""
        return self.function or self.name

    @property
    def listed_name(self) -> str:
        """The name that tells which model this is. A deployment's or a gateway's own name may not."""
        return self.priced_as or self.name

    def most_output(self, asked: int) -> int:
        """Return the most output tokens that a call can be billed for, once `params` apply to a limit of `asked`."""
        numbers = list(_numbers(self.params))
        limit = max([asked, *(value for name, value in numbers if name in _OUTPUT_LIMITS)])
        return limit * max([1, *(value for name, value in numbers if name in _REPLY_COUNTS)])


def _numbers(params: dict[str, Any]) -> Iterator[tuple[str, int]]:
    """Yield the numeric parameters at any depth, with their names in lower case and without underscores."""
    for name, value in params.items():
        if isinstance(value, dict):
            yield from _numbers(value)
        elif str(value).removesuffix(".0").isdecimal():
            yield name.lower().replace("_", ""), int(float(value))
