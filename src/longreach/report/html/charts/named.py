"""The effects that a page names as causes, which its charts must show."""

from longreach.analysis.effects import Effect
from longreach.report.data.results import Results


def named_causes(results: Results) -> dict[Effect, str]:
    """Return each named effect with its name. Those of the verdicts come first, in their order."""
    names = {
        cause: "Cause" if advice.confirmed else "Likeliest cause"
        for advice in results.summary.advice
        for cause in advice.causes
    }
    return names | dict.fromkeys(results.summary.causes, "Cause")
