"""Claude in Microsoft Foundry: `foundry/DEPLOYMENT[@URL]`. Foundry's other models are reached as `azure/`."""

import os
from dataclasses import replace
from functools import cached_property
from urllib.parse import urlsplit

from longreach.models.base import provider
from longreach.models.cloud.entra import entra_sign_in
from longreach.models.cloud.sign_in import SignIn
from longreach.models.http.endpoint import Endpoint, Service, locate
from longreach.models.http.sdk_transport import ClientTransport
from longreach.models.http.transport import Transport
from longreach.models.providers.anthropic import Anthropic


@provider("foundry")
class Foundry(Anthropic):
    service = Service(None, "ANTHROPIC_FOUNDRY_BASE_URL", ("ANTHROPIC_FOUNDRY_API_KEY",), "azure.com")
    has_cards = False

    @cached_property
    def endpoint(self) -> Endpoint:
        resource = os.environ.get("ANTHROPIC_FOUNDRY_RESOURCE", "").strip()
        if not resource or self.spec.base_url or os.environ.get(self.service.url_variable):
            return locate(self.service, self.spec.base_url, self.spec.api_key_env)
        service = replace(self.service, url=f"https://{resource}.services.ai.azure.com")
        return locate(service, None, self.spec.api_key_env, source="ANTHROPIC_FOUNDRY_RESOURCE")

    @cached_property
    def sign_in(self) -> SignIn | None:
        return entra_sign_in(self.endpoint, "https://ai.azure.com/.default")

    def connect(self) -> Transport:
        import anthropic

        client = anthropic.AsyncAnthropicFoundry(
            api_key=self.endpoint.key or "unused",  # Given none, the client would read a key by itself.
            base_url=self.base if urlsplit(self.base).path else f"{self.base}/anthropic",
            **self.client_settings(),
        )
        headers = {} if self.endpoint.key else dict.fromkeys(("x-api-key", "api-key"), anthropic.omit)
        return ClientTransport(self.endpoint, anthropic, client, headers, self.authorizer)
