"""What the name of a variable, a field or a flag says of its value."""

import re
from enum import Enum
from functools import lru_cache

from longreach.sources.secrets.values import FOREIGN_PASSWORDS, split_words


class Holds(Enum):
    #: Any value is secret, even a short word.
    PASSWORD = 1
    #: Any value of some length is secret.
    KEY = 2
    #: A value that is unlike a word is secret: `pass`, `PASSWORD_DB`.
    LIKELY = 3
    #: Only a random value is secret, since the name has other meanings: `token`, `key`, `auth`.
    PERHAPS = 4


#: Every name that may hold a secret has one of these in it.
CUES = ("pass", "pw", "psk", "secret", "key", "token", "auth", "cred", "salt", "session", "hmac", *FOREIGN_PASSWORDS)

_PASSWORD = re.compile(
    rf"(?:pass ?(?:word|wd|phrase|code)|pwd|(?:^| )(?:psk|requirepass|masterauth|(?:ssh|db|store|key|root|admin)pass)"
    r"|bindpw|rootpw|(?:db|smtp|mail|email|admin|root|mysql|postgres|pg|redis|mongo|rabbitmq|ftp|ssh|auth|ldap|login|wifi|default"
    rf"|become|vault) (?:pass|pw)|{'|'.join(FOREIGN_PASSWORDS)})\Z"
)
_KEY = re.compile(
    r"(?:secret|credentials?|creds|key base|key data"
    r"|(?:api|app|access|account|secret|private|priv|client|consumer|encryption|signing|master|license|subscription"
    r"|auth|jwt|hmac|shared|service|service role|deploy|webhook) ?key"
    r"|(?:api|app|access|refresh|auth|bearer|bot|session|private|secret|oauth|admin|deploy|service|security|personal"
    r"|github|gh|gitlab|slack|npm|hf|vault|discord|telegram) ?token)\Z"
)
_PERHAPS = re.compile(r"(?:key|token|auth|authorization|salt|hmac|session ?(?:id)?|password hash)\Z")
#: Words that make a name's value public, or no secret at all.
_OTHER_MEANING = re.compile(
    r"\b(?:pub|public|publishable|cache|primary|foreign|partition|sort|idempotency|lock|storage|gpg|host|page|next"
    r"|continuation|thought|site|socket|unique|recv) ?(?:key|token|key token)\Z"
    r"|\b(?:first|second|last|single|next|forward|backward|render|per|to|num|all|tests|must|should|multi|pre) pass\Z"
    r"|\A(?:is|has|use|show|hide|no|ask|need|needs|require|requires|allow|enable|with|include|forgot|reset|change)"
    r" (?:pass|secret|cred|api)|\b(?:existing|pull|tls) secret\Z|\Asession id\Z"
)
_TOKENIZER = re.compile(r"(?:bos|eos|pad|unk|sep|cls|mask|start|end|stop|image|audio|video|special) ")
_LIKELY = re.compile(r"(?:\A|user ?)pass\Z|\bpw\Z|(?:redis|neo 4 j|basic|proxy|http) auth\Z|passwords?\b")
_SUFFIXED = re.compile(r"(?:secret|token|(?:api|access|private|secret) ?key)s?\b")
#: Words after which a name means something about a secret, as in `PASSWORD_FILE`.
_ABOUT = re.compile(
    r"\b(?:file|filename|path|dir|url|uri|endpoint|name|names|id|ids|arn|ref|env|var|header|field|label|type|kind|class"
    r"|length|len|size|count|min|max|policy|pattern|regex|format|chars|characters|prompt|hint|error|message|text|title|form|view"
    r"|reset|change|input|version|method|algorithm|hasher|hashers|mgr|manager|validators|encoding|encryption|placeholder|prefix"
    r"|date|time|at|expiry|expires|ttl|sha|checksum|fingerprint|py|js|ts|go|html|md|json|yml|yaml|txt|test|tests)\Z"
)
#: Words after which a name still means the secret itself, as in `API_KEY_PROD`.
_QUALIFIER = re.compile(
    r"(?: (?:\d+|v|b|base|value|val|str|string|plain|raw|hex|prod|production|dev|staging|test|live|local|old|new|admin"
    r"|default|backup|primary|secondary|confirm|confirmation))+\Z"
)


@lru_cache(maxsize=4096)
def holds(name: str) -> Holds | None:
    """Return the kind of secret that a value of this name is, if any."""
    whole = " ".join(split_words(name)) if name.isascii() else name.lower()
    words = _QUALIFIER.sub("", whole)
    if _OTHER_MEANING.search(words) or name.endswith(".data"):
        return None
    if _PASSWORD.search(words) or re.fullmatch(r"(?:[A-Z0-9]+_){1,3}(?:PASS|PW)|--?pass", name):
        return Holds.PASSWORD
    if _KEY.search(words):
        return Holds.KEY
    if re.fullmatch(r"--?token|[A-Z0-9]+_TOKEN", name) and not _TOKENIZER.match(words):
        return Holds.KEY
    if _PERHAPS.search(words) and not _LIKELY.search(words):
        return Holds.PERHAPS
    if _ABOUT.search(whole):
        return None
    if _LIKELY.search(words):
        return Holds.LIKELY
    return Holds.PERHAPS if _SUFFIXED.search(words) else None
