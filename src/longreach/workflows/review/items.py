"""What the review page asks of the things that a person reviews."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from longreach.core.errors import InputError

Json = dict[str, Any]


class Listed(NamedTuple):
    """An item's line in the overview."""

    id: str
    #: Empty where there is none yet.
    decision: str
    needs_look: bool


class Overview(NamedTuple):
    #: "questions" or "verdicts".
    kind: str
    name: str
    items: list[Listed]
    #: Something to say about the whole, such as lines that could not be read.
    notice: str = ""


class Stale(InputError):
    """An item has changed or gone since the page showed it."""


class Items(Protocol):
    def overview(self) -> Overview:
        """List the items as they are now."""

    def item(self, name: str) -> Json:
        """Return what the page shows of the item with this id, and the item's `version`."""

    def decide(self, name: str, decision: Mapping[str, Any]) -> Json:
        """Save a decision, or an empty one to withdraw it, and return the item as it is then.

        Raises `Stale` unless the decision's `seen` is the item's version. Any `InputError` is shown on the page.
        """
