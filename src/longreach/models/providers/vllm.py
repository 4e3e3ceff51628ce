"""A vLLM server: `vllm/NAME[@URL]`."""

from dataclasses import replace

from longreach.core.calls import Request
from longreach.core.errors import unknown
from longreach.models.base import ModelInfo, provider
from longreach.models.http.endpoint import Service
from longreach.models.http.reply_fields import whole
from longreach.models.http.transport import Json
from longreach.models.providers.openai import OpenAIChat


@provider("vllm")
class VLLM(OpenAIChat):
    service = Service("http://localhost:8000/v1", "VLLM_BASE_URL", ("VLLM_API_KEY",))
    server = "vllm"
    self_hosted = True

    async def inquire(self) -> ModelInfo:
        return replace(await super().inquire(), concurrency=32)

    def card(self, cards: list[Json]) -> Json:
        names = [str(card.get("id")) for card in cards]
        if names and self.spec.name not in names:
            raise unknown(f"model at {self.endpoint.shown}:", self.spec.name, names)
        return super().card(cards)

    async def count(self, request: Request) -> int | None:
        fields = "model messages tools continue_final_message add_generation_prompt chat_template_kwargs"
        return whole(await self.counted(request, f"{self.root}/tokenize", fields, "count"))
