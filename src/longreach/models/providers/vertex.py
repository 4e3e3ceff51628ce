"""Gemini and Claude on Google Cloud's Vertex AI: `vertex/NAME[@URL]`."""

from functools import cached_property

from longreach.models.base import Model, provider
from longreach.models.cloud.gcp import SERVICE, GoogleSignIn, vertex_endpoint
from longreach.models.http.endpoint import Endpoint
from longreach.models.http.genai_transport import GenaiTransport
from longreach.models.http.remote import Remote
from longreach.models.http.sdk_transport import RoutingTransport
from longreach.models.http.transport import Transport
from longreach.models.prices import vertex_location
from longreach.models.providers.anthropic import Anthropic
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


@provider("vertex")
class VertexGemini(_OnVertex, Google):
    @classmethod
    def create(cls, spec: ModelSpec) -> Model:
        return VertexClaude(spec) if spec.name.startswith("claude") else cls(spec)

    def connect(self) -> Transport:
        account = {
            "vertexai": True,
            "credentials": self.sign_in.credentials,
            "project": self.sign_in.project,
            "location": vertex_location(self.spec.base_url),
        }
        return GenaiTransport(self.endpoint, "v1", account, self.authorizer)


class VertexClaude(_OnVertex, Anthropic):
    provider = "vertex"

    def connect(self) -> Transport:
        import anthropic

        client = anthropic.AsyncAnthropicVertex(
            access_token="unused",  # Each request carries its own token, so the client looks for no credentials.
            project_id=self.sign_in.project,
            region=vertex_location(self.spec.base_url),
            base_url=f"{self.base}/v1",
            **self.client_settings(),
        )
        return RoutingTransport(self.endpoint, anthropic, client, {}, self.authorizer)
