"""What earlier questions have shown of a server, so that the next one needs no call but its own."""

import time
from typing import Any

from longreach.calls.target import Calibration, Target
from longreach.core.version import code_version
from longreach.prompts.build import Builder
from longreach.sources.documents.cache import Cache
from longreach.tokens.estimate import Estimator
from longreach.tokens.index import Meter

#: A server may be given another model under the same name, so it is calibrated again after a day.
_KEPT_SECONDS = 24 * 3600
#: How it takes requests and whether its model thinks. Whether it cuts prompts is found anew for each of them.
_OBSERVED = (
    *("refused", "counts_output", "unusable_counts", "thinking_room", "first_thinking_room", "most_thinking_room"),
    *("errs_at_the_limit", "opens_thinking"),
)


class ServerMemory:
    """`setting` is all else that the counts depend on: the system prompt, and the kind of text. No text is kept."""

    def __init__(self, target: Target, setting: object) -> None:
        self._target, self._cache = target, Cache("servers")
        self._key = repr((target.client.identity(), target.client.info.tokenizer, setting, code_version()))
        kept = self._cache.get(self._key)
        self._kept: dict[str, Any] = kept if kept and 0 <= time.time() - kept["learnt"] < _KEPT_SECONDS else {}

    def recall(self) -> Target | None:
        """Give the client what was observed, and return the model with its calibration if that is known."""
        client, kept = self._target.client, self._kept
        client.observed.update(**kept.get("observed", {}))
        client.model.refused |= set(client.observed.refused)
        if not (known := kept.get("calibration")):
            return None
        meter = Meter(Estimator(known["weights"])) if known["weights"] else self._target.calibration.builder.meter
        builder = Builder(meter, known["overhead"], opens=known["opens"])
        return Target(client, Calibration(builder, known["trust"], known["countable"]))

    def keep(self, calibration: Calibration | None) -> None:
        observed = {name: getattr(self._target.client.observed, name) for name in _OBSERVED}
        now = {"learnt": time.time(), **self._kept, "observed": observed}
        if calibration:
            builder, counter = calibration.builder, calibration.builder.meter.counter
            now["calibration"] = {
                "weights": list(counter.weights) if isinstance(counter, Estimator) else None,
                "overhead": builder.overhead,
                "opens": builder.opens,
                "trust": calibration.trust,
                "countable": calibration.countable,
            }
        if now != self._kept:
            self._kept = now
            self._cache.put(self._key, now)
