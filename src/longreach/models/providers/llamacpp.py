"""llama.cpp's server: `llamacpp/NAME[@URL]`. The name is a label, unless the server routes among models."""

import asyncio
import os
from contextlib import suppress
from dataclasses import replace

from longreach.core.calls import Request
from longreach.models.base import ModelInfo, provider
from longreach.models.http.endpoint import Service, locate
from longreach.models.providers.openai import OpenAIChat

#: Where newer builds listen unless they are told otherwise.
NEWER_PORT = 9931


@provider("llamacpp")
class LlamaCpp(OpenAIChat):
    service = Service("http://localhost:8080/v1", "LLAMACPP_BASE_URL", ("LLAMA_API_KEY",))
    server = "llamacpp"
    self_hosted = True

    async def open(self) -> ModelInfo:
        if not (self.spec.base_url or os.environ.get(self.service.url_variable)):
            with suppress(OSError):
                (await asyncio.open_connection("127.0.0.1", NEWER_PORT))[1].close()
                self.endpoint = locate(self.service, f"http://127.0.0.1:{NEWER_PORT}/v1", self.spec.api_key_env)
        return await super().open()

    async def inquire(self) -> ModelInfo:
        # Its slots share one window by default, and when long prompts overlap they all fail.
        return replace(await super().inquire(), concurrency=1)

    async def count(self, request: Request) -> int | None:
        fields = "model messages tools chat_template_kwargs"
        prompt = await self.counted(request, f"{self.root}/apply-template", fields, "prompt")
        if not isinstance(prompt, str):
            return None
        body = {"model": self.spec.name, "content": prompt, "add_special": True}
        tokens = await self.ask_counter(f"{self.root}/tokenize", body, "tokens")
        return len(tokens) if isinstance(tokens, list) else None
