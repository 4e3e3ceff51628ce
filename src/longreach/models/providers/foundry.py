"""Claude in Microsoft Foundry: `foundry/DEPLOYMENT[@URL]`. Foundry's other models are reached as `azure/`."""

import os
from dataclasses import replace
from functools import cached_property
from urllib.parse import urlsplit

from longreach.models.base import provider
from longreach.models.cloud.entra import entra_sign_in
from longreach.models.cloud.sign_in import SignIn
from longreach.models.http.endpoint import Endpoint, Service, locate
from longreach.models.providers.anthropic import API_VERSION, Anthropic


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

    @property
    def base(self) -> str:
        url = super().base
        return url if urlsplit(url).path else f"{url}/anthropic"

    def headers(self) -> dict[str, str]:
        key = self.endpoint.authorization_by("Api-Key", "X-Api-Key")
        return {"Anthropic-Version": API_VERSION} | key | self.custom_headers()
