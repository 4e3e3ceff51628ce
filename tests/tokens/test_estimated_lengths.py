"""Lengths without a tokenizer, on servers that count unlike a typical one."""

import pytest

from standin import StandIn


class Counting(StandIn):
    def __init__(self, rule):
        super().__init__()
        self.rule = rule

    def count(self, messages, tools=()):
        text = "".join(message["content"] for message in messages)
        return round(self.rule(text, super().count(messages, tools)))


RULES = {
    "1.7 times a quarter of the characters": lambda text, tokens: 1.7 * len(text) / 4 + 9,
    "0.7 times a quarter of the bytes": lambda text, tokens: 0.7 * len(text.encode()) / 4,
    "by words": lambda text, tokens: 1.3 * len(text.split()) + 4,
    "0.7 times a tokenizer": lambda text, tokens: 0.7 * tokens,
    "1.7 times a tokenizer": lambda text, tokens: 1.7 * tokens,
}


@pytest.mark.parametrize("rule", RULES)
def test_lengths_are_within_three_percent(cli, rule):
    server = Counting(RULES[rule])
    try:
        done = cli("run", "needle", "--model", server.model(), "--lengths", "16k", "--samples", 12, "--out", "run")
    finally:
        server.close()
    lengths = [trial["prompt_tokens"] for trial in cli("export", "run").lines if trial["length"]]
    assert done.status == 0 and lengths == pytest.approx([16_000] * 12, rel=0.03)
