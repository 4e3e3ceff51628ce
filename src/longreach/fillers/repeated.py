"""The plainest filler, as in RULER's easiest tasks."""

from longreach.fillers.base import EndlessFiller, Filler, filler

LINE = "The sea is wide. The hill is steep. The road is long. Off we set. Out and home again."


@filler("repeated")
def repeated() -> Filler:
    """One line of five short sentences, again and again."""
    return EndlessFiller(lambda number: [LINE] * 400, "lines", starts=1)
