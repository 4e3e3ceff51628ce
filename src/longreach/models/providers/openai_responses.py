"""OpenAI's Responses API: `openai-responses/NAME[@URL]`."""

from longreach.core.calls import Request
from longreach.models.base import provider
from longreach.models.http.reply_fields import whole
from longreach.models.providers.openai import OpenAIChat
from longreach.models.spec import ModelSpec


@provider("openai-responses")
class OpenAIResponses(OpenAIChat):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self.refused.add("chat")

    async def rendered_probe(self) -> str:
        return ""  # This API returns thinking apart from the answer.

    async def count(self, request: Request) -> int | None:
        fields = "model input instructions tools text reasoning"
        return whole(await self.counted(request, "/responses/input_tokens", fields, "input_tokens"))
