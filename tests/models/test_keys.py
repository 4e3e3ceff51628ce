"""Which key goes where. Hosts other than loopback are only resolved to an endpoint, never opened."""

import asyncio
import base64
import traceback

import pytest
from models.loopback import Answer
from models.services import KEY, Anthropic, Chat, Google, Ollama, Said

from longreach.core.errors import InputError
from longreach.core.network import proxy_for
from longreach.core.validation import validate
from longreach.models.base import CallError, providers
from longreach.models.spec import ModelSpec


def model(name="openai/m", **settings):
    spec = ModelSpec(model=name, **settings)
    return providers.get(spec.provider)(spec)


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        (None, True),
        ("https://eu.api.openai.com/v1", True),
        ("http://localhost:8000/v1", True),
        ("http://[::1]:8000/v1", True),
        ("https://gateway.example/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://api.mistral.ai/v1", False),
    ],
)
def test_the_usual_key_goes_only_where_it_belongs(monkeypatch, url, sent):
    monkeypatch.setenv("OPENAI_API_KEY", f" {KEY}\n")
    monkeypatch.delenv("MISTRAL_API_KEY", raising=False)
    assert model(base_url=url).endpoint.key == (KEY if sent else "")


def test_three_ways_to_give_another_host_a_key(monkeypatch):
    gateway = "https://gateway.example/v1"
    assert "api_key_env" in model(base_url=gateway).endpoint.key_advice
    monkeypatch.setenv("GATEWAY_KEY", "named")
    assert model(base_url=gateway, api_key_env="GATEWAY_KEY").endpoint.key == "named"
    monkeypatch.setenv("MISTRAL_API_KEY", "its own")
    assert model(base_url="https://api.mistral.ai/v1").endpoint.key == "its own"
    monkeypatch.setenv("OPENAI_BASE_URL", gateway)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert (model().endpoint.url, model().endpoint.key) == (gateway, KEY)


@pytest.mark.parametrize("maker", ["openai", "anthropic"])
def test_custom_headers_go_only_where_a_key_may(monkeypatch, maker):
    variable, gateway = f"{maker.upper()}_CUSTOM_HEADERS", "https://gateway.example/v1"
    monkeypatch.setenv(variable, f"gateway-auth: {KEY}")
    monkeypatch.setenv("GATEWAY_KEY", "named")
    assert model(f"{maker}/m").headers()["Gateway-Auth"] == KEY
    assert model(f"{maker}/m", base_url=gateway, api_key_env="GATEWAY_KEY").headers()["Gateway-Auth"] == KEY
    for other in (model(f"{maker}/m", base_url=gateway), model("openrouter/a/m"), model("google/m")):
        assert KEY not in other.headers().values()
    monkeypatch.setenv(variable, f"Gateway Auth: {KEY}")
    with pytest.raises(InputError, match=f"{variable} holds characters") as caught:
        model(f"{maker}/m").headers()
    assert KEY not in str(caught.value)


def test_only_the_named_key_is_sent(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OTHER_KEY", "another")
    for kind in (Chat, Anthropic, Google):
        with kind() as service:
            service.ask(api_key_env="OTHER_KEY")
        assert KEY not in repr(service.seen)


@pytest.mark.parametrize("name", ["openai/m", "anthropic/m", "google/m"])
def test_a_missing_key_is_named_before_any_connection(name, monkeypatch):
    subject = model(name)
    monkeypatch.setattr("longreach.models.http.transport.HttpClient", lambda url: pytest.fail("It connected."))
    with pytest.raises(InputError, match=r"needs a key\. Set \w+_API_KEY"):
        asyncio.run(subject.open())


def test_a_key_in_the_wrong_place_is_not_repeated(monkeypatch):
    for settings in ({"base_url": f"https://me:{KEY}@host.example"}, {"base_url": f"https://host.example/?key={KEY}"}):
        with pytest.raises(InputError, match="stored with the run") as caught:
            validate(ModelSpec, {"model": "openai/m", **settings}, "model key")
        assert KEY not in str(caught.value)
    with pytest.raises(InputError, match="is not set") as caught:
        _ = model(api_key_env=KEY).endpoint
    assert KEY not in str(caught.value)
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nX-Other: 1")
    with pytest.raises(InputError, match="Copy the key again"):
        _ = model().endpoint


@pytest.mark.parametrize(("kind", "variable"), [(Chat, "OPENAI_BASE_URL"), (Ollama, "OLLAMA_HOST")])
def test_credentials_in_a_variables_url_are_used_and_hidden(monkeypatch, kind, variable):
    login = base64.b64encode(b"me:p@ss-word").decode()
    with kind() as service:
        monkeypatch.setenv(variable, service.url.replace("//", "//me:p%40ss-word@") + f"?api-version=1&key={KEY}")
        service.script = [lambda seen: service.error(404, f"{seen.query} {seen.headers['authorization']} p@ss-word")]
        with pytest.raises(CallError) as caught:
            service.ask(base_url=None)
    assert service.calls[0].headers["authorization"] == f"Basic {login}"
    assert service.calls[0].query == f"api-version=1&key={KEY}"
    assert not any(secret in str(caught.value) for secret in (KEY, login, "ss-word"))


def test_addresses_as_people_write_them(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "0.0.0.0")
    assert model("ollama/m").endpoint.url == "http://0.0.0.0:11434"
    for url in ("http://localhost:1", "http://localhost:1/v1/", "http://localhost:1/v1/chat/completions"):
        assert model(base_url=url).base == "http://localhost:1/v1"
    assert model("azure/d", base_url="https://r.openai.azure.com/").base == "https://r.openai.azure.com/openai/v1"
    with pytest.raises(InputError, match="AZURE_OPENAI_ENDPOINT"):
        _ = model("azure/d").endpoint
    with pytest.raises(InputError, match="not a URL"):
        _ = model(base_url="ftp://localhost").endpoint


def test_the_usual_proxy_variables_hold_but_never_for_this_machine(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.example:3128")
    monkeypatch.setenv("no_proxy", "inside.example")
    assert proxy_for("https://gateway.example/v1") == "http://proxy.example:3128"
    assert proxy_for("https://gpu.inside.example:8443/v1") is None
    assert proxy_for("https://localhost:8443/v1") is None


def test_an_estimate_needs_no_key():
    known = model("openai/gpt-5").known()
    assert (known.window, known.max_prompt, known.tokenizer) == (400_000, 272_000, "o200k_base")
    assert model("openai/gpt-5", base_url="http://localhost:1").known().tokenizer is None


@pytest.mark.parametrize(
    ("kind", "variable"),
    [
        (Chat, "OPENAI_BASE_URL"),
        (Anthropic, "ANTHROPIC_BASE_URL"),
        (Google, "GOOGLE_GEMINI_BASE_URL"),
        (Ollama, "OLLAMA_HOST"),
    ],
)
def test_no_part_of_an_address_from_a_variable_is_in_an_error(monkeypatch, kind, variable):
    with kind() as service:
        prefix = "/tenant-7/s3cr3t"
        monkeypatch.setenv(variable, service.url + prefix + "/v1" * issubclass(kind, Chat))
        service.route = prefix + service.route
        service.script = [Answer(hang_up="before"), lambda seen: service.error(404, f"No {seen.path} for s3cr3t.")]
        for _ in range(2):
            with pytest.raises(CallError, match=variable) as caught:
                service.ask(base_url=None)
            shown = "".join(traceback.format_exception_only(caught.value))
            assert not any(part in shown for part in ("s3cr3t", "tenant-7", "127.0.0.1", str(service.server_port)))


def test_a_key_in_an_addresss_path_reaches_neither_the_run_nor_the_output(cli, monkeypatch, tmp_path):
    with Chat() as service:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{service.url}/s3cr3t/v1")
        service.route = f"/s3cr3t{service.route}"
        service.default = lambda seen: Answer(hang_up="before") if len(seen.content) > 3000 else Said(usage=False)
        (tmp_path / "study.toml").write_text("task = 'needle'\nretries = 0")
        done = cli("run", "study.toml", "--model", "openai/m", "--lengths", "2k", "--samples", 1, "--out", "run")
    stored = b"".join(file.read_bytes() for file in (tmp_path / "run").rglob("*") if file.is_file())
    assert b"$OPENAI_BASE_URL failed" in stored
    assert b"s3cr3t" not in stored + (done.out + done.err).encode()
