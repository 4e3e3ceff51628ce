"""Azure's OpenAI service: `azure/DEPLOYMENT@https://RESOURCE.openai.azure.com`, by key or by Entra sign-in."""

from dataclasses import replace
from functools import cached_property
from urllib.parse import urlsplit

from longreach.core.calls import Reply
from longreach.models.base import ModelInfo, provider
from longreach.models.cloud.entra import entra_sign_in
from longreach.models.cloud.sign_in import SignIn
from longreach.models.http.endpoint import Service
from longreach.models.http.faults import Rejected
from longreach.models.providers.openai import OpenAIChat, account_headers


@provider("azure")
class Azure(OpenAIChat):
    service = Service(None, "AZURE_OPENAI_ENDPOINT", ("AZURE_OPENAI_API_KEY",), "azure.com")

    @property
    def base(self) -> str:
        """The versionless API, unless the address names another route."""
        url = self.url_without_route.removesuffix("/openai")
        return url if urlsplit(url).path else f"{url}/openai/v1"

    @cached_property
    def sign_in(self) -> SignIn | None:
        return entra_sign_in(self.endpoint, "https://cognitiveservices.azure.com/.default")

    def failure(self, error: Rejected, prompt_tokens: int = 0) -> Reply:
        # Azure may bill a prompt that it has processed and then refused as too long.
        reply = super().failure(error, prompt_tokens)
        return replace(reply, billable=True) if reply.failure == "overflow" else reply

    def headers(self) -> dict[str, str]:
        return account_headers(self.endpoint) | self.endpoint.authorization_by("api-key")

    async def inquire(self) -> ModelInfo:
        # Azure lists models, not deployments, so asking only shows that the address is right.
        await self.lookup("/models")
        self.refused.add("prefill")
        return self.known()
