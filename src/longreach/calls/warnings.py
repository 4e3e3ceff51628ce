"""The warnings that qualify a run's results, which the run keeps for every later summary."""

from typing import Literal, TypeAlias

from longreach.core.warnings import warn
from longreach.store.run import Store

#: What a later command may mend: a server that cuts prompts, or a judge that failed its exam.
Cause: TypeAlias = Literal["truncation", "exam"]


def keep_warning(store: Store, message: str, until_mended: tuple[Cause, str] | None = None) -> None:
    """Warn, and keep the message in the run. `until_mended` is its cause, and the model that it is about."""
    warn(message)
    manifest = store.manifest
    if message not in (kept := manifest.warnings.get()):
        manifest.warnings.set([*kept, message])
        if until_mended:
            manifest.warning_causes.set(manifest.warning_causes.get() | {message: list(until_mended)})


def withdraw_warnings(store: Store, cause: Cause, model: str | None = None) -> None:
    """Remove the warnings of a cause that has been mended, for one model or for all."""
    causes = store.manifest.warning_causes.get()
    mended = {message for message, (its, about) in causes.items() if its == cause and model in (None, about)}
    store.manifest.warnings.set([message for message in store.manifest.warnings.get() if message not in mended])
    store.manifest.warning_causes.set({message: its for message, its in causes.items() if message not in mended})
