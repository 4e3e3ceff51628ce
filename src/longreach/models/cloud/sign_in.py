"""What the three clouds' sign-ins share: when they may be used, and how their faults are told."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from longreach.core.errors import InputError
from longreach.models.base import CallError
from longreach.models.http.endpoint import Endpoint

MACHINE_IDENTITY = "LONGREACH_MACHINE_IDENTITY"


def may_use_machine_identity() -> bool:
    """Tell whether the user allows asking the cloud's metadata service for this machine's own credentials.

    Away from that cloud the question hangs for seconds. On it, a run would spend under an identity that nobody chose.
    """
    return os.environ.get(MACHINE_IDENTITY, "").lower() in ("1", "true", "yes")


class SignIn(ABC):
    """Holds one cloud's credentials. Its library keeps each token until it is about to expire."""

    cloud: ClassVar[str]
    #: How a user without credentials gets some.
    advice: ClassVar[str]

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._lock = asyncio.Lock()
        self._signed_in = False

    @abstractmethod
    def refresh(self) -> Mapping[str, str]:
        """Renew the credentials if that is due, and return any headers that carry them. It runs in a thread."""

    async def authorize(self) -> Mapping[str, str]:
        """Like `refresh`, with its fault as a `CallError`. After a first success, the fault may be a passing one."""
        async with self._lock:
            try:
                headers = await asyncio.to_thread(self.refresh)
            except InputError:
                raise
            except Exception as error:  # Each library has many errors, and passes on those of the libraries below it.
                cause = self.endpoint.quote(self.describe(error))
            else:
                self._signed_in = True
                return headers
        machine = "" if may_use_machine_identity() else f" On a cloud machine, {MACHINE_IDENTITY}=1 uses its identity."
        message = f"Signing in to {self.cloud} failed: {cause}. {self.advice}{machine}"
        raise CallError("transient" if self._signed_in else "fatal", message)

    async def headers_for(self, url: str, content: bytes | None) -> Mapping[str, str]:
        """Return the headers that prove who sends this request."""
        return await self.authorize()

    def describe(self, error: Exception) -> str:
        return str(error.args[0]) if error.args else type(error).__name__

    async def check(self) -> None:
        """Sign in before the first call. Raises `InputError`."""
        if not (self.endpoint.trusted or self.endpoint.key):
            raise InputError(f"Your {self.cloud} credentials are not sent to another host. {self.endpoint.key_advice}")
        try:
            await self.authorize()
        except CallError as error:
            raise InputError(str(error)) from None
