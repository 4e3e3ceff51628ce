"""Ollama's own API: `ollama/NAME[@URL]`. Unlike its OpenAI route, it can set the window and forbid cutting."""

import re
from dataclasses import replace
from typing import Any

from longreach.core.calls import Reply, Request, Usage
from longreach.core.errors import InputError
from longreach.core.text import characters
from longreach.models.base import ModelInfo, provider
from longreach.models.http.endpoint import Service
from longreach.models.http.formats import ended, whole
from longreach.models.http.parts import Parts
from longreach.models.http.remote import Remote
from longreach.models.http.transport import Json, PlainTransport, Transport

_REMEDY = (
    "This Ollama ignores `truncate: false`: upgrade it, or give --context-window the size that it really loads "
    "(see `ollama ps`)."
)
# A Go template whose last words open a block of thinking.
_ENDS_IN_THINKING = re.compile(r"<think>\s*(\{\{-? *end *-?\}\}\s*)*$")


@provider("ollama")
class Ollama(Remote):
    service = Service("http://localhost:11434", "OLLAMA_HOST", ("OLLAMA_API_KEY",), port=11434)
    #: The window asked for so far. The trained one may not fit in memory, and each change loads the
    #: model again, so it only grows, by doubling.
    _size = 4096

    @property
    def path(self) -> str:
        return "/api/chat"

    def connect(self) -> Transport:
        return PlainTransport(self.endpoint, re.sub(r"/(v1|api)$", "", self.endpoint.url))

    @property
    def _fixed_size(self) -> int | None:
        options = self.spec.params.get("options")
        return (whole(options.get("num_ctx")) if isinstance(options, dict) else None) or self.spec.context_window

    async def inquire(self) -> ModelInfo:
        # Whether a last message from the assistant is continued depends on each model's template.
        self.refused.add("prefill")
        card = await self.lookup("/api/show", {"model": self.spec.name})
        facts = card.get("model_info") or {}
        trained = whole(facts.get(f"{facts.get('general.architecture')}.context_length"))
        if trained and (self._fixed_size or 0) > trained:
            raise InputError(
                f"{self.spec.model} was trained for {trained:,} tokens, and Ollama would silently use that in place "
                f"of {self._fixed_size:,}. Ask for a window of {trained:,} or less."
            )
        window = self._fixed_size or trained
        # Ollama returns the thinking apart only for a model that it lists as able to think.
        thinks = "thinking" in (card.get("capabilities") or ())
        self.opens_thinking = not thinks and bool(_ENDS_IN_THINKING.search(str(card.get("template"))))
        listed = (await self.lookup("/api/tags")).get("models") or []
        names = (self.spec.name, f"{self.spec.name}:latest")
        return ModelInfo(
            window=window,
            trained_window=trained,
            thinking_tokens=self.thinking_room(thinks or self.opens_thinking, window),
            concurrency=1,
            truncation_remedy=_REMEDY,
            revision=next((entry.get("digest") for entry in listed if entry.get("name") in names), None),
        )

    def no_such_model(self) -> InputError:
        return InputError(f"{self.endpoint.url} has no model {self.spec.name!r}. Run: ollama pull {self.spec.name}")

    async def complete(self, request: Request) -> Reply:
        # The prompt's size is an estimate, and a window that is too small must not pass for the model's.
        prompt = request.tokens * 1.1 or characters([request.system, *request.prompt]) / 2
        self._grow(prompt + request.max_tokens + self.info.thinking_tokens)
        while True:
            size = self._window()
            reply = await super().complete(request)
            filled = not reply.finished and (reply.usage.prompt or 0) + (reply.usage.output or 0) >= size - 1
            if not (reply.failure == "overflow" or filled) or not self.info.window or size >= self.info.window:
                return reply
            self._grow(size + 1)

    def _grow(self, tokens: float) -> None:
        while self._size < tokens:
            self._size *= 2

    def _window(self) -> int:
        return self._fixed_size or min(self._size, self.info.window or self._size)

    def write(self, request: Request, parts: Parts) -> Json:
        # Its default penalty on repeats would work against copying from the prompt.
        options: Json = {"num_ctx": self._window(), "num_predict": request.max_tokens, "repeat_penalty": 1.0}
        body: Json = {"model": self.spec.name, "messages": request.messages(), "options": options}
        if "temperature" in parts:
            options["temperature"] = request.temperature
        if "seed" in parts:
            options["seed"] = request.seed
        if "effort" in parts:
            body["think"] = self.spec.effort != "none" and self.spec.effort
        if request.schema is not None:
            body["format"] = dict(request.schema)
        return body | {"stream": False, "truncate": False, "shift": False}

    def read(self, data: Any) -> Reply:
        message = data["message"]
        reply = Reply(message.get("content") or "", message.get("thinking") or "", model=data.get("model") or "")
        usage = Usage(whole(data.get("prompt_eval_count")) or None, whole(data.get("eval_count")))
        finish = (data.get("done_reason") or "stop") if data.get("done") else None
        return ended(replace(reply, usage=usage), finish, done="stop", limit="length", blocked="")
