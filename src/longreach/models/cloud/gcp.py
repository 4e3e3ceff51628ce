"""Signs in to Google Cloud with its application default credentials."""

import os
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.models.cloud.sign_in import SignIn, may_use_machine_identity
from longreach.models.http.endpoint import Endpoint, Service, locate
from longreach.models.prices import vertex_location
from longreach.models.spec import ModelSpec

SERVICE = Service(None, "GOOGLE_VERTEX_BASE_URL", ("CLOUDSDK_AUTH_ACCESS_TOKEN",), "googleapis.com")
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def vertex_endpoint(spec: ModelSpec) -> Endpoint:
    location = vertex_location(spec.base_url)
    hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    service = replace(SERVICE, url=f"https://{hosts.get(location, f'{location}-aiplatform')}.googleapis.com")
    endpoint = locate(service, spec.base_url, spec.api_key_env)
    if endpoint.key or not endpoint.trusted:
        return endpoint
    return replace(endpoint, key_advice="Check GOOGLE_CLOUD_PROJECT, and that your account may use Vertex AI there.")


class GoogleSignIn(SignIn):
    cloud = "Google Cloud"
    advice = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."

    project = ""
    _credentials: Any = None

    def refresh(self) -> Mapping[str, str]:
        if self._credentials is None:
            credentials, project = self._load()
            named = os.environ.get("GOOGLE_CLOUD_PROJECT") or os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID")
            self.project = named or project or credentials.quota_project_id
            if not self.project:
                raise InputError("Vertex AI needs a project. Set GOOGLE_CLOUD_PROJECT.")
            self._credentials = credentials
        if not self._credentials.valid:
            self._credentials.refresh(import_module("google.auth.transport.requests").Request())
        self.endpoint.hide(self._credentials.token)
        headers = {"Authorization": f"Bearer {self._credentials.token}"}
        if quota := self._credentials.quota_project_id:
            headers["X-Goog-User-Project"] = quota
        return headers

    def _load(self) -> tuple[Any, str | None]:
        if self.endpoint.key:
            return import_module("google.oauth2.credentials").Credentials(self.endpoint.key), None
        # Where it finds no file, Google's library goes on to ask the metadata service.
        if not (_credentials_file().is_file() or may_use_machine_identity()):
            raise LookupError(f"no credentials were found at {_credentials_file()}")
        found: tuple[Any, str | None] = import_module("google.auth").default(scopes=_SCOPES)
        return found


def _credentials_file() -> Path:
    """Find the file that the user named, or else the one that `gcloud auth application-default login` writes."""
    settings = Path(os.environ.get("APPDATA", "")) if os.name == "nt" else Path.home() / ".config"
    folder = Path(os.environ.get("CLOUDSDK_CONFIG") or settings / "gcloud")
    return Path(os.environ.get("GOOGLE_APPLICATION_CREDENTIALS") or folder / "application_default_credentials.json")
