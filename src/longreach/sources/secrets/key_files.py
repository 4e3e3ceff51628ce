"""Files that hold only keys or passwords, and so are no documents."""

import re

from longreach.sources.limits import FileError

REASON = "it holds a secret key or passwords"

_NAME = re.compile(
    r"id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.(?:pub|md|html?|pdf|docx|py|go|rs|js|ts|java|c|h)\Z).*|ssh_host_\w+_key"
    r"|.*\.(?:pem|p8|p12|pfx|pkcs12|ppk|jks|keystore|kdbx|keytab|ovpn|kubeconfig|env|tfvars|tfstate)(?:\.(?:bak|backup|old|orig))?"
    r"|(?:master|server|client|private|privkey|tls|ca)\.key|credentials|kubeconfig|[._]netrc|\.?htpasswd|shadow|pgpass\.conf"
    r"|\.(?:env\..*|pgpass|npmrc|pypirc|git-credentials)",
    re.I,
)
_KEY_FIRST = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:-+ ?BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-|\{\s*\"type\": ?\"service_account\")"
)


def check_name(path: str) -> None:
    if _NAME.fullmatch(path.rpartition("/")[2]):
        raise FileError(path, REASON)


def check_content(path: str, content: bytes) -> None:
    if _KEY_FIRST.match(content):
        raise FileError(path, REASON)
