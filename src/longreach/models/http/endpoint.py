"""Finds a service's address and key, and keeps keys and private addresses out of messages."""

import base64
import hashlib
import os
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from longreach.core.errors import InputError
from longreach.core.network import is_this_machine

# Services that speak OpenAI's protocol and have a variable of their own.
_VARIABLES = {
    "api.mistral.ai": "MISTRAL_API_KEY",
    "openrouter.ai": "OPENROUTER_API_KEY",
    "api.together.xyz": "TOGETHER_API_KEY",
    "api.groq.com": "GROQ_API_KEY",
    "api.deepseek.com": "DEEPSEEK_API_KEY",
    "api.fireworks.ai": "FIREWORKS_API_KEY",
    "api.cerebras.ai": "CEREBRAS_API_KEY",
    "api.x.ai": "XAI_API_KEY",
    "router.huggingface.co": "HF_TOKEN",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
}
_SECRET_NAME = re.compile(r"key|token|secret|password|auth|^sig|^code$", re.IGNORECASE)
# Services quote a rejected key with its middle starred out.
_LOOKS_LIKE_A_KEY = re.compile(r"\bsk-[\w*.-]{6,}|\bAIza[\w-]{20,}|(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s]+(?=@)")
# Parts of a path that belong to a protocol, and tell nothing about one user's address.
_ROUTE_WORD = re.compile(r"v\d\w*|openai|anthropic|chat|completions|responses|messages|models|deployments|embeddings")


@dataclass(frozen=True)
class Service:
    """A provider's usual address and variables."""

    #: Used where neither the user nor `url_variable` gives an address.
    url: str | None
    url_variable: str
    key_variables: tuple[str, ...]
    #: Where the maker's own hosts end. None for a server that people host themselves.
    domain: str | None = None
    #: The port of an address that is given as a bare host.
    port: int | None = None


@dataclass(frozen=True)
class Endpoint:
    #: Without credentials, a query or a closing slash. Messages use `shown` instead.
    url: str = field(repr=False)
    #: Whether the host is the maker's own.
    official: bool
    #: What to tell a user whose key is missing or refused.
    key_advice: str
    key: str = field(default="", repr=False)
    #: The value of an `Authorization` header, where the URL held a user and a password.
    basic: str = field(default="", repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)
    #: Longest first. A token from signing in is added when it arrives.
    secrets: list[str] = field(default_factory=list, repr=False)
    #: The variable that gave the address, if one did. Any part of such an address may be a key.
    variable: str = ""
    #: Whether the user's usual credentials may be sent to the host.
    trusted: bool = True
    #: Whether the user named the key's variable for this host.
    key_is_named: bool = False
    #: Matches each part of an address from a variable.
    private: re.Pattern[str] | None = field(default=None, repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def shown(self) -> str:
        """The address as messages give it."""
        return f"${self.variable}" if self.variable else self.url

    @property
    def shown_host(self) -> str:
        return self.shown if self.variable else self.host

    @property
    def authorization(self) -> dict[str, str]:
        """The usual header for the login or the key, or none."""
        login = self.basic or (self.key and f"Bearer {self.key}")
        return {"Authorization": login} if login else {}

    def authorization_by(self, *names: str) -> dict[str, str]:
        """Return the headers for a service that takes its key under these names, and the login if there is one."""
        headers = dict.fromkeys(names, self.key) | {"Authorization": self.basic}
        return {name: value for name, value in headers.items() if value}

    def custom_headers(self, variable: str) -> dict[str, str]:
        """Read headers from a variable that has one `Name: value` a line. They may hold keys, and go where keys do."""
        lines = os.environ.get(variable, "").splitlines() if self.trusted or self.key_is_named else []
        pairs = (line.split(":", 1) for line in lines if ":" in line)
        headers = {name.strip().title(): value.strip() for name, value in pairs}
        if not all(re.fullmatch(r"[\w.-]+:[ -~]*", f"{name}:{value}", re.ASCII) for name, value in headers.items()):
            raise InputError(f"{variable} holds characters that no header has. Write one `Name: value` a line.")
        return headers

    def hide(self, *secrets: str | None) -> None:
        """Keep further secrets out of messages and replies."""
        self.secrets[:] = sorted({*self.secrets, *filter(None, secrets)}, key=len, reverse=True)

    def scrub(self, message: str) -> str:
        """Make a server's or a library's message fit to be stored and shown on one line."""
        if self.private:
            message = self.private.sub(self.shown, message[:4000])
        return self.scrub_name(message)

    def quote(self, message: str) -> str:
        """Like `scrub`, without the full stop, for a service's words that stand inside a sentence of ours."""
        return self.scrub(message).rstrip(".")

    def scrub_name(self, message: str) -> str:
        """Like `scrub`, for a model's name, which a gateway's address may rightly contain."""
        for secret in self.secrets:
            if len(secret) >= 4:
                message = message.replace(secret, "[key]")
        message = _LOOKS_LIKE_A_KEY.sub("[key]", message[:2000])
        message = " ".join("".join(c if c.isprintable() else " " for c in message).split())
        return message if len(message) <= 500 else message[:500] + "…"

    def scrub_reply(self, text: str) -> str:
        """Take the key out of a model's words. Placeholders such as "EMPTY" could be real words, and stay."""
        for secret in self.secrets:
            if len(secret) >= 12:
                text = text.replace(secret, "[key]")
        return text


def locate(service: Service, base_url: str | None, key_variable: str | None, source: str = "") -> Endpoint:
    """Find the address, and the key that may be sent there.

    The usual key goes to the maker's hosts, to the address in the usual variable and to this machine.
    Any other host gets a key only from a variable that the user named, or from that host's own.
    `source` names the variable from which `service.url` was made, if any.
    """
    usual = os.environ.get(service.url_variable, "").strip()
    given = base_url or usual or service.url
    if not given:
        raise InputError(f"This provider needs an address: add @URL to the model, or set {service.url_variable}.")
    if service.port and re.fullmatch(r"[\w.-]+", given):
        given = f"{given}:{service.port}"
    scheme, host, address = _split(given)
    source = service.url_variable if usual and not base_url else source
    official = bool(service.domain and f".{host}".endswith(f".{service.domain}"))
    trusted = official or not service.domain or is_loopback(given) or bool(usual and _split(usual)[1] == host)

    variables: tuple[str, ...] = ()
    if key_variable:
        variables = (key_variable,)
    else:
        variables = (_VARIABLES[host],) if host in _VARIABLES and not official else ()
        variables += service.key_variables if trusted else ()
    variable = next((name for name in variables if os.environ.get(name, "").strip()), None)
    key = os.environ[variable].strip() if variable else ""
    if key_variable and not key:
        # People paste the key itself here, so only what looks like a variable's name is repeated.
        name = key_variable if re.fullmatch(r"[A-Z][A-Z0-9_]*", key_variable) else "that api_key_env names"
        raise InputError(f"The variable {name} is not set. It must hold the key for the model.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has. Copy the key again.")

    if variables:
        advice = f"Check the key in {variable}." if variable else f"Set {variables[0]}."
    else:
        advice = (
            f"{service.key_variables[0]} is not sent to {host} unasked: set {service.url_variable} to this address, "
            "or name the key's variable in api_key_env."
        )
    parts = urlsplit(_with_scheme(given))
    login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    basic = base64.b64encode(login.encode()).decode() if parts.username or parts.password else ""
    pieces = _pieces(given) if source else []
    # A long piece of a path or a query is taken for a key, and so is also kept out of replies.
    secrets = [key, basic, *secrets_in(given), *(piece for piece in pieces if len(piece) >= 20 and piece not in host)]
    found = {form for secret in secrets if secret for form in (secret, quote(secret, safe=""))}
    private = sorted({f"{scheme}://{address}", address, address.partition("/")[0], host, *pieces}, key=len)[::-1]
    return Endpoint(
        url=f"{scheme}://{address}",
        official=official,
        key_advice=advice,
        key=key,
        basic=basic and f"Basic {basic}",
        query=dict(parse_qsl(parts.query)),
        secrets=sorted(found, key=len, reverse=True),
        variable=source,
        trusted=trusted,
        key_is_named=bool(key_variable),
        private=re.compile(rf"(?<!\w)({'|'.join(map(re.escape, private))})(?!\w)", re.IGNORECASE) if source else None,
    )


def address_digest(url: str) -> str:
    """Stand for an address in a run's records without telling any part of it. A digest comes back unchanged."""
    return url if url.startswith("sha256:") else f"sha256:{hashlib.sha256(url.encode()).hexdigest()[:16]}"


def _pieces(url: str) -> list[str]:
    """List the parts of an address that a server might quote by themselves."""
    parts = urlsplit(_with_scheme(url))
    pieces = [*parts.path.split("/"), *(value for _, value in parse_qsl(parts.query))]
    pieces += (parts.hostname or "").split(".")[:-2][:1]  # A resource's own name, or a tunnel's.
    forms = {form for piece in pieces for form in (piece, unquote(piece))}
    return [form for form in forms if len(form) >= 4 and not _ROUTE_WORD.fullmatch(form)]


def secrets_in(url: str) -> list[str]:
    """List the password and the keys that a URL holds."""
    try:
        parts = urlsplit(_with_scheme(url))
    except ValueError:
        return []
    login = parts.password or parts.username
    in_query = [value for name, value in parse_qsl(parts.query) if _SECRET_NAME.search(name)]
    return [*([login, unquote(login)] if login else []), *in_query]


def is_loopback(url: str) -> bool:
    return is_this_machine(_split(url)[1])


def _with_scheme(url: str) -> str:
    return url.strip() if "://" in url else f"http://{url.strip()}"


def _split(url: str) -> tuple[str, str, str]:
    """Split a URL into its scheme, its host, and its host with the port and path."""
    try:
        parts = urlsplit(_with_scheme(url))
        usable = parts.scheme in ("http", "https") and parts.port != 0 and not re.search(r"\s", parts.netloc)
    except ValueError:
        usable = False
    if not usable or not parts.hostname:
        raise InputError("The model's address is not a URL. Write it as in http://localhost:8000/v1.")
    return parts.scheme, parts.hostname, parts.netloc.rpartition("@")[2] + parts.path.rstrip("/")
