"""Files that hold only keys or passwords, and so are no documents."""

import re
from pathlib import PurePosixPath

from longreach.sources.limits import FileError
from longreach.sources.secrets.names import holds

REASON = "it holds a secret key or passwords"

_NAME = re.compile(
    r"""(?:id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*(?:\.txt)?|ssh_host_\w+_key
    |.*\.(?:pem|p8|p12|pfx|pkcs12|ppk|jks|keystore|kdbx|keytab|ovpn|kubeconfig|env|tfvars|tfstate)
    |(?:.*[._-])?(?:secrets|credentials)\.(?:ya?ml|toml|json|ini|cfg|properties)
    |credentials|kubeconfig|[._]netrc|\.?htpasswd|shadow|pgpass\.conf|\.(?:env\..*|pgpass|npmrc|pypirc|git-credentials)
    )(?:\.(?:bak|backup|old|orig))?""",
    re.I | re.X,
)
_KEY_FIRST = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:-+ ?BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-|\{\s*\"type\": ?\"service_account\")"
)
_ONE_VALUE = re.compile(rb"\s*\S{4,4000}\s*")


def is_named(path: str) -> bool:
    """Tell whether a path is that of a key file."""
    return _NAME.fullmatch(path.rpartition("/")[2]) is not None


def check_name(path: str) -> None:
    if is_named(path):
        raise FileError(path, REASON)


def check_content(path: str, content: bytes) -> None:
    """Refuse a private key, and a lone value in a file such as `api_key.txt` or `secrets/db`."""
    file = PurePosixPath(path)
    named = holds(file.stem) or file.parent.name.lower() == "secrets"
    if _KEY_FIRST.match(content) or (named and _ONE_VALUE.fullmatch(content)):
        raise FileError(path, REASON)
