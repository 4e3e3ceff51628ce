"""The control for medoid voting: the same vote, with nothing moved."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat

from pydantic import Field

from longreach.core.calls import Request
from longreach.prompts.as_passages import Inquiry
from longreach.strategies.base import strategy
from longreach.strategies.voting import Voting

_PAPER_TEMPERATURE = 0.7


@strategy("resample")
class Resample(Voting):
    """Send the identical prompt K times at a set temperature, and vote as medoid does."""

    #: The sampling temperature. By default the study's, or 0.7 where that is 0.
    temperature: float | None = Field(None, ge=0, le=2)

    def requests(self, inquiry: Inquiry) -> Iterator[Request]:
        request = inquiry.request()
        usual = request.temperature or _PAPER_TEMPERATURE
        return repeat(replace(request, temperature=usual if self.temperature is None else self.temperature))
