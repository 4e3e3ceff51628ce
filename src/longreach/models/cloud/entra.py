"""Signs in to Microsoft Entra with azure-identity: by a service principal's variables, or the user's `az login`."""

import logging
import os
import re
from collections.abc import Callable, Mapping

from longreach.core.errors import require
from longreach.models.cloud.sign_in import SignIn, may_use_machine_identity
from longreach.models.http.endpoint import Endpoint


class EntraSignIn(SignIn):
    cloud = "Microsoft Entra"
    advice = "Run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or give a key."

    def __init__(self, endpoint: Endpoint, scope: str) -> None:
        super().__init__(endpoint)
        self._scope = scope
        self._token: Callable[[], str] | None = None

    def refresh(self) -> Mapping[str, str]:
        if self._token is None:
            identity = require("azure.identity", "azure")
            logging.getLogger("azure.identity").addHandler(logging.NullHandler())  # Its error repeats its warnings.
            self.endpoint.hide(os.environ.get("AZURE_CLIENT_SECRET"))
            credential = identity.DefaultAzureCredential(
                **({} if may_use_machine_identity() else {"exclude_managed_identity_credential": True}),
                # An authority that the user named is not looked up at Microsoft's public one.
                disable_instance_discovery=bool(os.environ.get("AZURE_AUTHORITY_HOST")),
            )
            self._token = identity.get_bearer_token_provider(credential, self._scope)
        token = self._token()
        self.endpoint.hide(token)
        return {"Authorization": f"Bearer {token}"}

    def describe(self, error: Exception) -> str:
        """Give Entra's own refusal if there is one. Otherwise the error lists each way that was tried."""
        found = re.search(r"Authentication failed: (.*)|(AADSTS\d+.*)", str(error))
        return found[1] or found[2] if found else "no credentials were found"


def entra_sign_in(endpoint: Endpoint, scope: str) -> EntraSignIn | None:
    """Choose to sign in where there is no key: at Azure's own hosts, and elsewhere if a tenant is named."""
    wanted = endpoint.official or (endpoint.trusted and os.environ.get("AZURE_TENANT_ID"))
    return EntraSignIn(endpoint, scope) if wanted and not endpoint.key and not endpoint.basic else None
