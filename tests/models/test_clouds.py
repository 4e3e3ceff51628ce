"""Signing in to the clouds, through their makers' libraries, against token endpoints on loopback."""

import asyncio
import hashlib
import hmac
import os
import re
import sys
from dataclasses import replace
from urllib.parse import quote

import pytest
from models.clouds import AzureEntra, BedrockClaude, BedrockConverse, FoundryEntra, VertexClaude, VertexGemini
from models.services import KEY, QUESTION

from longreach.core.errors import InputError
from longreach.models.factory import make_model
from longreach.models.spec import ModelSpec

WITH_TOKENS = pytest.mark.parametrize("kind", [AzureEntra, FoundryEntra, VertexGemini, VertexClaude])


def aws_signature(call, secret):
    """Compute Signature Version 4 from what arrived, as the service does."""
    scope, names = re.search(r"Credential=\w+/(\S+), SignedHeaders=(\S+),", call.headers["authorization"]).groups()
    headers = "".join(f"{name}:{call.headers[name]}\n" for name in names.split(";"))
    lines = [call.method, quote(call.path), call.query, headers, names, hashlib.sha256(call.content).hexdigest()]
    request = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for step in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{call.headers['x-amz-date']}\n{scope}\n{request}"]:
        key = hmac.digest(key, step.encode(), "sha256")
    return scope, key.hex()


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (BedrockClaude, "eu.anthropic.claude-m-v1:0"),
        (BedrockConverse, "eu.amazon.nova-m-v1:0"),
        (BedrockConverse, "arn:aws:bedrock:eu-west-1:1:application-inference-profile/abc"),
    ],
)
def test_bedrock_calls_bear_a_signature_that_holds(serve, kind, name):
    service = serve(kind)
    claude = kind is BedrockClaude
    service.route = f"/model/{quote(name, safe=':' * claude)}/{'invoke' if claude else 'converse'}"
    assert service.ask(name=name).text == "4821"
    scope, signature = aws_signature(service.calls[0], service.secret)
    assert scope.endswith("/eu-west-1/bedrock/aws4_request")
    assert service.calls[0].headers["authorization"].endswith(f"Signature={signature}")


@pytest.mark.parametrize("kind", [BedrockClaude, BedrockConverse])
def test_a_bedrock_key_is_sent_in_place_of_a_signature(serve, monkeypatch, kind):
    service = serve(kind)
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "a-bedrock-key")
    service.ask()
    assert service.calls[0].headers["authorization"] == "Bearer a-bedrock-key"


def test_converse_requests_and_replies_fit_botocores_description_of_the_service(serve):
    service = serve(BedrockConverse)
    from botocore.session import Session
    from botocore.validate import validate_parameters
    from models.services import Said

    converse = Session().get_service_model("bedrock-runtime").operation_model("Converse")
    service.ask(replace(QUESTION, system="Be brief.", schema={"type": "object"}), effort="low")
    validate_parameters(service.calls[0].body | {"modelId": "m"}, converse.input_shape)
    reply = service.say(Said(thinking="Perhaps.")) | {"metrics": {"latencyMs": 1}}
    reply["usage"]["totalTokens"] = 112
    validate_parameters(reply, converse.output_shape)


@WITH_TOKENS
def test_a_token_is_fetched_once_and_renewed_when_it_runs_out(serve, kind):
    service = serve(kind)

    async def twice(model):
        await asyncio.gather(model.complete(QUESTION), model.complete(QUESTION))

    service.use(twice)
    assert sum(seen.method == "POST" for seen in service.identity.seen) == 1
    service.identity.lifetime, service.identity.tokens = 1, ["a-token-that-runs-out", "the-next-token"]
    service.use(twice)
    assert [call.headers["authorization"] for call in service.calls] == [
        f"Bearer {token}" for token in (KEY, KEY, "the-next-token", "the-next-token")
    ]
    assert not any("unused" in repr(call.headers) for call in service.calls)


@WITH_TOKENS
def test_a_refused_sign_in_gives_the_clouds_words_before_any_call(serve, kind):
    service = serve(kind)
    service.identity.refusal = "AADSTS7000215: The secret is wrong."
    with pytest.raises(InputError, match=r"Signing in to .* failed: .*The secret is wrong"):
        service.ask()
    assert not service.seen


@pytest.mark.parametrize(
    ("kind", "prefix", "advice"),
    [
        (BedrockConverse, ("AWS_ACCESS", "AWS_SE"), "aws sso login"),
        (BedrockClaude, ("AWS_ACCESS", "AWS_SE"), "aws sso login"),
        (VertexGemini, "GOOGLE_APPLICATION", "gcloud auth"),
        (AzureEntra, "AZURE_CLIENT", "az login"),
    ],
)
def test_without_credentials_the_way_to_get_them_is_told(serve, monkeypatch, kind, prefix, advice):
    service = serve(kind)
    for name in [name for name in os.environ if name.startswith(prefix)]:
        monkeypatch.delenv(name)
    with pytest.raises(InputError, match=f"no credentials were found.*{advice}"):
        service.ask()


@pytest.mark.parametrize("kind", [BedrockConverse, VertexClaude])
def test_a_clouds_credentials_stay_away_from_other_hosts(serve, kind):
    with pytest.raises(InputError, match="not sent to another host"):
        serve(kind).ask(base_url="https://model.invalid")


@pytest.mark.parametrize(
    ("kind", "module", "extra"), [(BedrockClaude, "boto3", "bedrock"), (AzureEntra, "azure.identity", "azure")]
)
def test_a_missing_extra_gives_the_install_command(serve, monkeypatch, kind, module, extra):
    service = serve(kind)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install .*\[{extra}\]"):
        service.ask()


@pytest.mark.parametrize(
    ("model", "variable", "value", "host"),
    [
        ("bedrock/m", "AWS_REGION", "eu-west-1", "bedrock-runtime.eu-west-1.amazonaws.com"),
        ("vertex/m", "GOOGLE_CLOUD_PROJECT", "acme", "aiplatform.googleapis.com"),
        ("vertex/m", "GOOGLE_CLOUD_LOCATION", "europe-west4", "europe-west4-aiplatform.googleapis.com"),
        ("foundry/m", "ANTHROPIC_FOUNDRY_RESOURCE", "acme", "acme.services.ai.azure.com"),
    ],
)
def test_the_address_follows_from_the_usual_variables(monkeypatch, model, variable, value, host):
    monkeypatch.setenv(variable, value)
    assert make_model(ModelSpec(model=model)).endpoint.host == host
