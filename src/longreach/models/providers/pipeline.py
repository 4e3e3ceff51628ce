"""A system behind OpenAI's chat protocol that shortens its input on purpose: `pipeline/NAME@URL`."""

from dataclasses import replace
from typing import Any

from longreach.core.calls import Reply
from longreach.functions.returned_values import amount
from longreach.models.base import ModelInfo, provider
from longreach.models.http.endpoint import Service
from longreach.models.providers.openai import OpenAIChat


@provider("pipeline")
class Pipeline(OpenAIChat):
    service = Service(None, "PIPELINE_BASE_URL", ("PIPELINE_API_KEY",))
    server = "pipeline"

    def known(self) -> ModelInfo:
        return ModelInfo(pipeline=True, thinking_tokens=self.thinking_room(False, None))

    async def inquire(self) -> ModelInfo:
        # Any window that it lists is that of the model behind it, so asking only shows that the address is right.
        await self.lookup("/models")
        self.refused |= {"prefill", "cache", "store"}
        return self.known()

    def read(self, data: Any) -> Reply:
        # A pipeline may choose among several models, and is one system all the same.
        return replace(super().read(data), model="", host="", cost=amount(data, "cost"))
