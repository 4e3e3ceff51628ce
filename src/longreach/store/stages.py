"""The stages in which a profile tested its suspects and remedies on fresh problems."""

from longreach.core.results import Condition
from longreach.store.run import Store


def confirming_stages(store: Store) -> list[tuple[list[Condition], range]]:
    """Return the conditions and problem numbers of each stage in which a profile confirmed findings on fresh
    problems.
    """
    plans = [plan for key, plan in store.manifest.profile.get().items() if key.endswith(" confirm")]
    return [([Condition.from_json(c) for c in plan["conditions"]], range(*plan["problems"])) for plan in plans]
