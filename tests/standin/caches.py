"""The prefix caches of Anthropic, and of OpenAI from GPT-5.6 on, which charge for writing."""

import json

from standin.rules import gpt_version


def has_explicit_cache(model):
    return "claude" in model or gpt_version(model) >= (5, 6)


def shortest_cached(model):
    return 4096 if "haiku-4-5" in model else 512 if "sonnet-5-5" in model else 1024


class ExplicitCache:
    """An entry is written at a mark, and read only by a later request that has a mark after the very same start."""

    def __init__(self, count):
        self._count = count
        self._entries, self._new = set(), set()

    def bill(self, body, prompt):
        """Return the tokens that a request reads and writes. What it writes can be read after `publish`."""
        model, starts = body["model"], list(prompt.marked)
        if "claude" not in model and body.get("prompt_cache_options", {}).get("mode") != "explicit":
            starts.append(prompt.messages)  # OpenAI's own mark, at the end.
        read = longest = 0
        for start in starts:
            key, tokens = json.dumps([model, prompt.tools, start]), self._count(start, prompt.tools)
            if tokens >= shortest_cached(model):
                read, longest = tokens if key in self._entries else read, tokens
                self._new.add(key)
        return read, longest - read

    def publish(self):
        self._entries |= set(self._new)
