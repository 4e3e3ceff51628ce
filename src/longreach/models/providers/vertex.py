"""Gemini and Claude on Google Cloud's Vertex AI: `vertex/NAME[@URL]`."""

from functools import cached_property

from longreach.models.base import Model, provider
from longreach.models.cloud.gcp import SERVICE, GoogleSignIn, vertex_endpoint
from longreach.models.http.endpoint import Endpoint
from longreach.models.http.remote import Remote
from longreach.models.http.transport import Json
from longreach.models.prices import vertex_location
from longreach.models.providers.anthropic import API_VERSION, Anthropic
from longreach.models.providers.google import Google
from longreach.models.spec import ModelSpec


class _OnVertex(Remote):
    service = SERVICE
    has_cards = False

    @cached_property
    def endpoint(self) -> Endpoint:
        return vertex_endpoint(self.spec)

    @cached_property
    def sign_in(self) -> GoogleSignIn:
        return GoogleSignIn(self.endpoint)

    @property
    def location_path(self) -> str:
        return f"/projects/{self.sign_in.project}/locations/{vertex_location(self.spec.base_url)}"


@provider("vertex")
class VertexGemini(_OnVertex, Google):
    api_version = "v1"

    @classmethod
    def create(cls, spec: ModelSpec) -> Model:
        return VertexClaude(spec) if spec.name.startswith("claude") else cls(spec)

    @property
    def model_path(self) -> str:
        name = self.spec.name
        if name.startswith("projects/"):
            return f"/{name}"
        if name.startswith(("models/", "publishers/")):
            return f"{self.location_path}/{name}"
        publisher, model = name.split("/", 1) if "/" in name else ("google", name)
        return f"{self.location_path}/publishers/{publisher}/models/{model}"

    def headers(self) -> dict[str, str]:
        return {}  # Signing in gives the token.


class VertexClaude(_OnVertex, Anthropic):
    provider = "vertex"

    def headers(self) -> dict[str, str]:
        return self.custom_headers()

    def route(self, path: str, body: Json) -> tuple[str, Json]:
        """Vertex AI takes the version in the body, and a call's model in the path."""
        models = f"/v1{self.location_path}/publishers/anthropic/models"
        body = {"anthropic_version": API_VERSION} | body
        if path != self.path:
            return f"{models}/count-tokens:rawPredict", body
        method = "streamRawPredict" if body.get("stream") else "rawPredict"
        return f"{models}/{body.pop('model')}:{method}", body
