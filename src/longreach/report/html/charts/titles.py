"""A chart's title says what the chart shows, and what tells it from the run's other charts."""

from collections.abc import Iterable

from longreach.core.results import Condition
from longreach.report.data.axes import Axes, named
from longreach.report.data.results import Results


def heading(results: Results, what: str, conditions: Iterable[Condition]) -> tuple[str, str]:
    """Return the title and the subtitle. The title names what the conditions share and the run's others do not."""
    conditions = list(conditions)
    shared = Axes(conditions).common()
    tasks = {condition.task for condition in conditions}
    varied = {*Axes(c for c in results.numbers if c.task in tasks).varied}
    varied |= {axis for axis in ("model", "task") if len({getattr(c, axis) for c in results.numbers}) > 1}
    # A saved chart names its model and task even where the run has no other. Settings at their defaults are noise.
    chosen = {name for c in conditions for name, _ in getattr(results.contents.get(c), "settings", c.settings)}
    defaults = {name for condition in conditions for name, _ in condition.settings} - chosen
    telling = [named(axis, value) for axis, value in shared.items() if axis in varied]
    rest = [named(axis, value) for axis, value in shared.items() if axis not in varied | defaults]
    return f"{what}: {', '.join(telling)}" if telling else what, ", ".join(rest)
