"""Azure's OpenAI service: `azure/DEPLOYMENT@https://RESOURCE.openai.azure.com`."""

from urllib.parse import urlsplit

from longreach.models.base import ModelInfo, provider
from longreach.models.http.endpoint import Service
from longreach.models.providers.openai import OpenAIChat


@provider("azure")
class Azure(OpenAIChat):
    service = Service(None, "AZURE_OPENAI_ENDPOINT", ("AZURE_OPENAI_API_KEY",), "azure.com")
    needs_client = True

    @property
    def base(self) -> str:
        """The versionless API, unless the address names another route."""
        url = self.endpoint.url.removesuffix(self.path).removesuffix("/openai")
        return url if urlsplit(url).path else f"{url}/openai/v1"

    def credentials(self) -> dict[str, str]:
        return {"api-key": self.endpoint.key} if self.endpoint.key else {}

    async def inquire(self) -> ModelInfo:
        # Azure lists models, not deployments, so asking only shows that the address is right.
        await self.lookup("/models")
        self.refused.add("prefill")
        return self.known()
