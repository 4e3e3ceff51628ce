"""The clouds' wire formats and token endpoints, as servers on loopback. Every credential here is made up."""

import json
import os
import socket
from functools import cache

import pytest
from models.certificates import as_pem, authority_file, with_tls
from models.loopback import Answer, Loopback
from models.services import COUNT, KEY, Anthropic, Azure, Google, Service


def isolate(monkeypatch, home):
    """Hide the user's cloud settings and tools, and stop any look-up or connection that is not for loopback."""
    for name in list(os.environ):
        if name.upper().startswith(
            ("AWS_", "AZURE_", "CLOUD", "GOOGLE_", "LONGREACH_MACHINE", "IDENTITY_", "MSI_")
        ) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "PATH"):
        monkeypatch.setenv(name, str(home))

    def guarded(function, host_of):
        def call(*arguments, **options):
            if host_of(arguments) != "127.0.0.1":
                pytest.fail(f"A library tried to reach {host_of(arguments)}.")
            return function(*arguments, **options)

        return call

    monkeypatch.setattr(socket, "getaddrinfo", guarded(socket.getaddrinfo, lambda arguments: arguments[0]))
    monkeypatch.setattr(socket.socket, "connect", guarded(socket.socket.connect, lambda arguments: arguments[1][0]))


class Tokens(Loopback):
    """An OAuth token endpoint for Google's and Microsoft's libraries. Its first token is `KEY`."""

    lifetime = 3600
    refusal = None

    def __init__(self):
        super().__init__()
        self.tokens = [KEY]

    def answer(self, seen):
        if seen.path.endswith("openid-configuration"):
            base = f"{self.url}/tenant"
            return Answer({"issuer": base, "authorization_endpoint": base, "token_endpoint": f"{base}/token"})
        if self.refusal:
            return Answer({"error": "invalid_client", "error_description": self.refusal}, 400)
        token = self.tokens.pop(0) if len(self.tokens) > 1 else self.tokens[0]
        return Answer({"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime})


class SignsIn:
    """A service that is called with a cloud's credentials and no key."""

    key_variable = None
    key_header = ("authorization", f"Bearer {KEY}")
    window = None


class WithEntra(SignsIn):
    def configure(self, monkeypatch, stack, home):
        pytest.importorskip("azure.identity")
        isolate(monkeypatch, home)
        self.identity = stack.enter_context(with_tls(Tokens()))
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authority_file()))
        monkeypatch.setenv("AZURE_AUTHORITY_HOST", self.identity.url)
        for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET"):
            monkeypatch.setenv(f"AZURE_{name}", "tenant" if name == "TENANT_ID" else f"made-up-{name.lower()}")


class AzureEntra(WithEntra, Azure):
    pass


class Foundry(Anthropic):
    provider = "foundry"
    key_variable = "ANTHROPIC_FOUNDRY_API_KEY"
    route = "/anthropic/v1/messages"
    window = None

    def others(self):
        return {f"{self.route}/count_tokens": {"input_tokens": COUNT}}


class FoundryEntra(WithEntra, Foundry):
    pass


@cache
def _service_account_key():
    from cryptography.hazmat.primitives.asymmetric import rsa

    return as_pem(rsa.generate_private_key(65537, 1024)).decode()


class OnVertex(SignsIn):
    provider = "vertex"
    publishers = "/v1/projects/acme/locations/global/publishers"

    def configure(self, monkeypatch, stack, home):
        isolate(monkeypatch, home)
        self.identity = stack.enter_context(Tokens())
        account = {"type": "service_account", "project_id": "acme", "client_email": "test@acme.example"}
        account |= {"private_key": _service_account_key(), "token_uri": f"{self.identity.url}/token"}
        (home / "account.json").write_text(json.dumps(account), encoding="utf-8")
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(home / "account.json"))


class VertexGemini(OnVertex, Google):
    route = f"{OnVertex.publishers}/google/models/m:generateContent"

    def others(self):
        return {f"{self.publishers}/google/models/m:countTokens": {"totalTokens": COUNT}}


class VertexClaude(OnVertex, Anthropic):
    name = "claude-m"
    route = f"{OnVertex.publishers}/anthropic/models/claude-m:rawPredict"

    def others(self):
        return {f"{self.publishers}/anthropic/models/count-tokens:rawPredict": {"input_tokens": COUNT}}


class OnBedrock(SignsIn):
    provider = "bedrock"
    key_header = ("x-amz-security-token", KEY)
    secret = "made-up-secret-access-key"
    overflows = [("Input is too long for requested model.", None), ("Too many input tokens. Max input: 32768", None)]

    def configure(self, monkeypatch, stack, home):
        pytest.importorskip("boto3")
        isolate(monkeypatch, home)
        settings = {"REGION": "eu-west-1", "ACCESS_KEY_ID": "MADEUP", "SECRET_ACCESS_KEY": self.secret}
        for name, value in (settings | {"SESSION_TOKEN": KEY}).items():
            monkeypatch.setenv(f"AWS_{name}", value)

    def error(self, status, message, code=None):
        return Answer({"message": f"{code}: {message}" if code else message}, status)


class BedrockClaude(OnBedrock, Anthropic):
    name = "anthropic.claude-m"
    route = "/model/anthropic.claude-m/invoke"

    def others(self):
        return {"/model/anthropic.claude-m/count-tokens": {"inputTokens": COUNT}}


class BedrockConverse(OnBedrock, Service):
    route = "/model/m/converse"
    finishes = {"done": "end_turn", "limit": "max_tokens", "filter": "guardrail_intervened"}
    count = None
    reports_thinking = False
    others = dict

    def say(self, said):
        thought = {"reasoningContent": {"reasoningText": {"text": said.thinking}}}
        content = [thought] * bool(said.thinking) + [{"text": said.text}] * bool(said.text)
        usage = {"inputTokens": said.prompt_tokens - said.cached, "cacheReadInputTokens": said.cached}
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": self.finish(said),
            "trace": {"promptRouter": {"invokedModelId": said.model}},
        } | ({"usage": usage | {"outputTokens": 12}} if said.usage else {})

    def limit(self, body):
        return body["inferenceConfig"]["maxTokens"]


CLOUDS = (AzureEntra, Foundry, VertexGemini, VertexClaude, BedrockClaude, BedrockConverse)
