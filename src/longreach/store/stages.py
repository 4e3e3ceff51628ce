"""The stages in which a profile tested its suspects and remedies on fresh problems."""

from longreach.core.results import Condition
from longreach.store.run import Store


def confirming_stages(store: Store) -> list[tuple[list[Condition], range]]:
    """Read the conditions and the problem numbers of each such stage, from the plans in the note `profile`."""
    plans = [plan for key, plan in store.note("profile", {}).items() if key.endswith(" confirm")]
    return [([Condition.from_json(c) for c in plan["conditions"]], range(*plan["problems"])) for plan in plans]
