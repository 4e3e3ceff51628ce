"""What all providers behind HTTP share: a key, one attempt, dropping what is refused, and reading errors."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal

from longreach.core.calls import Reply, Request
from longreach.core.errors import InputError
from longreach.models.base import Allowance, CallError, Model, ModelInfo
from longreach.models.http.endpoint import Endpoint, Service, locate
from longreach.models.http.faults import Rejected, outcome
from longreach.models.http.formats import answered_by
from longreach.models.http.parts import PARTS, Parts, named_in, wanted
from longreach.models.http.transport import Json, Transport, Unreachable
from longreach.models.spec import ModelSpec
from longreach.models.templates import begun_in_thinking

_PASSING = (429, 500, 502, 503, 504, 529)
_LOOKUP_SECONDS = 60.0
_LOOKUP_PAUSES = (0.1, 0.4, 1.0, 0.0)
_THINKING_TOKENS = {"none": 0, "minimal": 2048, "low": 4096, "high": 16384, "xhigh": 32768, "max": 32768}
_USUAL_THINKING_TOKENS = 8192
_RATE_HEADERS: tuple[tuple[Literal["requests", "tokens"], str], ...] = (
    ("requests", "x-ratelimit-{}-requests"),
    ("tokens", "x-ratelimit-{}-tokens"),
    ("requests", "anthropic-ratelimit-requests-{}"),
    ("tokens", "anthropic-ratelimit-input-tokens-{}"),
)
_VERSION = re.compile(r"([-@:](\d{4}-\d\d-\d\d|\d{8}|\d{3,4}|latest|main|preview(-\d\d-\d+)?)|\.gguf)+$")


class Remote(Model):
    """A subclass writes its service's request and reads its reply."""

    service: ClassVar[Service]

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        #: Parts that this model is known not to take.
        self.refused: set[str] = set()
        self.info = ModelInfo()
        #: Whether the server's chat template ends inside a block of thinking.
        self.opens_thinking = False
        self._separates_thinking = False
        self._transport: Transport | None = None
        self._call_transport: Transport | None = None

    @abstractmethod
    def connect(self) -> Transport: ...

    def shortcut(self) -> Transport | None:
        """A lighter transport for calls, where the maker's client is needed only for batches and tuning."""
        return None

    @abstractmethod
    async def inquire(self) -> ModelInfo:
        """What the service tells about the model."""

    @property
    @abstractmethod
    def path(self) -> str: ...

    @abstractmethod
    def write(self, request: Request, parts: Parts) -> Json:
        """The request's body. What is not in `parts` has been taken out of `request` where that is possible."""

    @abstractmethod
    def read(self, data: Any) -> Reply:
        """May raise `Rejected` or `CallError`, and need not guard against a reply of the wrong shape."""

    @cached_property
    def endpoint(self) -> Endpoint:
        return locate(self.service, self.spec.base_url, self.spec.api_key_env)

    @property
    def transport(self) -> Transport:
        if self._transport is None:
            self._transport = self.connect()
        return self._transport

    @property
    def call_transport(self) -> Transport:
        self._call_transport = self._call_transport or self.shortcut() or self.transport
        return self._call_transport

    async def open(self) -> ModelInfo:
        if self.endpoint.official and not self.endpoint.key:
            raise InputError(f"{self.spec.model} needs a key. {self.endpoint.key_advice}")
        try:
            self.info = await self.inquire()
        except Unreachable as error:
            await self.close()
            raise InputError(f"{error} Check the address, and that the server is running.") from None
        except BaseException:
            await self.close()
            raise
        return self.info

    async def close(self) -> None:
        wires, self._transport, self._call_transport = {self._transport, self._call_transport}, None, None
        for transport in filter(None, wires):
            await transport.close()

    async def complete(self, request: Request) -> Reply:
        while True:
            parts = self.parts(request)
            try:
                data = await self.call_transport.json(self.path, self.body(request, parts))
                return self.reply(data, request, parts, self.call_transport.headers)
            except Rejected as error:
                rejected = error
            # Outside the handler, so that no traceback chains to an error that may hold the key.
            if not self.adapt(rejected, parts):
                return self.failure(rejected)

    def allowances(self) -> list[Allowance]:
        headers = {
            name.lower(): value for name, value in self.call_transport.headers.items() if "limit" in name.lower()
        }
        found = []
        for unit, name in _RATE_HEADERS if headers else ():
            limit, left = headers.get(name.format("limit"), ""), headers.get(name.format("remaining"), "")
            if re.fullmatch(r"[1-9][0-9]{0,14} [0-9]{1,15}", f"{limit} {left}"):
                found.append(Allowance(unit, int(limit), int(left)))
        return found

    def parts(self, request: Request) -> Parts:
        parts = wanted(request, self.spec) - self.refused
        return parts - {"prefill"} if "schema" in parts or self.opens_thinking else parts

    def body(self, request: Request, parts: Parts) -> Json:
        if request.system and "system" not in parts:
            opening = f"{request.system}\n\n"
            shared = request.shared_prefix and request.shared_prefix + len(opening)
            request = replace(request, system="", prompt=(opening, *request.prompt), shared_prefix=shared)
        sent = replace(
            request,
            max_tokens=request.max_tokens + self.info.thinking_tokens,
            prefill=request.prefill if "prefill" in parts else "",
            schema=request.schema if "schema" in parts else None,
            seed=request.seed % 2**31,
        )
        return _merged(self.write(sent, parts), self.spec.params)

    def reply(self, data: Any, request: Request, parts: Parts, headers: Mapping[str, str] = {}) -> Reply:
        """Turn the service's response into a reply, noting what was left out of its request."""
        if isinstance(data, dict) and data.get("error"):
            raise Rejected(200, {"error": data["error"]})
        try:
            reply = self.read(data)
            if not (isinstance(reply.text, str) and isinstance(reply.thinking, str)):
                raise TypeError
            self._separates_thinking |= bool(reply.thinking)
            if self.opens_thinking and not reply.thinking and not (self._separates_thinking and reply.finished):
                reply = begun_in_thinking(reply)
            text, thinking = map(self.endpoint.scrub_reply, (reply.text, reply.thinking))
            served, host = map(self.endpoint.scrub, answered_by(reply, headers))
        except (LookupError, TypeError, AttributeError, ValueError):
            raise CallError("transient", f"{self.endpoint.url} sent no answer.", billable=True) from None
        if "prefill" in parts and not reply.failure and not text.startswith(request.prefill.rstrip()):
            text = (request.prefill.rstrip() if text[:1].isspace() else request.prefill) + text
        # Beside a schema, a prefill is only a fallback.
        missed = wanted(request, self.spec) - parts - ({"prefill"} if request.schema else set())
        notes = [PARTS[name].note for name in sorted(missed)]
        if served and bare_name(served) != bare_name(self.spec.name):
            notes.append(f"that answered calls itself {served}")
        if not reply.finished and not reply.text.strip():
            notes.append("spent its output limit before it answered: raise thinking_tokens or lower effort")
        return replace(
            reply,
            text=text,
            thinking=thinking,
            model=served,
            host=host,
            reason=reply.reason and self.endpoint.scrub(reply.reason),
            notes=(*reply.notes, *(f"the model {note}." for note in notes)),
        )

    def adapt(self, error: Rejected, parts: Parts) -> bool:
        """Leave out the part that the error names. Each call is judged by what it sent itself, so
        calls that were under way when another learnt the same thing are sent again too.
        """
        if not error.about_the_request:
            return False
        said = self.endpoint.scrub(error.message)
        for name in self.spec.params:
            if re.search(rf"(?<![a-z_]){re.escape(name)}(?![a-z_])", error.words):
                raise CallError("fatal", f"The service refuses {name!r} in its params: {said}")
        named = named_in(error.words, parts)
        if named == "effort" and re.search(r"value|should be|must be|one of", error.words, re.I):
            raise CallError("fatal", f"The service refuses the effort {self.spec.effort!r}: {said}")
        if named:
            self.refused.add(named)
        return named is not None

    def failure(self, error: Rejected) -> Reply:
        return outcome(error, self.endpoint)

    async def lookup(self, path: str, body: Json | None = None) -> Json:
        """Ask for something free that a server may not offer: empty where it does not.

        This comes before the engine's retries, and a passing fault must not change a run's lengths.
        """
        for pause in _LOOKUP_PAUSES:
            try:
                async with asyncio.timeout(_LOOKUP_SECONDS):
                    data = await self.call_transport.json(path, body)
                return data if isinstance(data, dict) else {"data": data}
            except Rejected as error:
                if error.status == 404 and re.search(rf"[mM]odel.{{0,12}}{re.escape(self.spec.name)}", error.message):
                    raise self.no_such_model() from None
                if error.status not in _PASSING:
                    break
            except Unreachable:
                if not pause:
                    raise
            except (CallError, TimeoutError):
                break
            await asyncio.sleep(pause)
        return {}

    async def counted(self, request: Request, path: str, fields: str, answer: str) -> Any:
        """Send these fields of the request to a counting endpoint, and take one from its answer."""
        while True:
            parts = self.parts(request)
            body = {key: value for key, value in self.body(request, parts).items() if key in fields.split()}
            found = await self.ask_counter(path, body, answer, parts & {"prefill"})
            if found is not None or parts == self.parts(request):
                return found

    async def ask_counter(self, path: str, body: Json, answer: str, optional: Parts = frozenset()) -> Any:
        """None where the server has no such endpoint. A passing fault is a `CallError`."""
        try:
            data = await self.call_transport.json(path, body)
            return data.get(answer) if isinstance(data, dict) else None
        except Rejected as error:
            rejected = error
        if rejected.status in _PASSING:
            self.failure(rejected)
        elif rejected.about_the_request and (named := named_in(rejected.words, optional)):
            self.refused.add(named)
        return None

    def no_such_model(self) -> InputError:
        return InputError(f"{self.endpoint.url} has no model {self.spec.name!r}. Check its name.")

    def thinking_room(self, thinks: bool, window: int | None) -> int:
        """Output tokens for thinking. `thinks` says whether the model does so unasked."""
        if self.spec.thinking_tokens is not None:
            return self.spec.thinking_tokens
        if not (thinks or self.spec.effort):
            return 0
        room = _THINKING_TOKENS.get(self.spec.effort or "", _USUAL_THINKING_TOKENS)
        window = self.spec.context_window or window
        return min(room, window // 4) if window else room


def bare_name(name: str) -> str:
    """A model's name without its owner, its date or its file type."""
    return _VERSION.sub("", name.lower().rpartition("/")[2])


def _merged(body: Json, extra: Json) -> Json:
    for key, value in extra.items():
        both = isinstance(value, dict) and isinstance(body.get(key), dict)
        body[key] = _merged(dict(body[key]), value) if both else value
    return body
