"""OpenAI and Anthropic with a stand-in reader behind them. They keep a bill, with caches billed as theirs are."""

import json
import threading
from pathlib import Path

from models.batch_services import AnthropicBatching, OpenAIBatching
from models.loopback import Answer
from models.services import Responses, Said

from standin import Reader, rules, tokenizer_file, turns
from standin.caches import ExplicitCache, has_explicit_cache
from standin.protocols import read_prompt

#: Dollars for a million tokens.
PRICE = {"input": 1, "output": 10, "cache_read": 0.1, "cache_write": 1.25}


class Billing:
    """`bills` has each request's prompt tokens and dollars, and `input_bill` the dollars for all prompts."""

    def __init__(self):
        super().__init__(Reader())
        self.cache, self.bills = ExplicitCache(self.tokens), []
        self.input_bill = self.read_from_cache = 0
        self.default = lambda seen: self.direct(seen.body)
        self.fault = self.batched_call
        self._one_at_a_time = threading.Lock()

    def model_table(self, name, **settings):
        return {"model": f"{self.provider}/{name}@{self.url}", "tokenizer": tokenizer_file(), "price": PRICE} | settings

    def write_alias(self, alias, name):
        price = ", ".join(f"{kind} = {dollars}" for kind, dollars in PRICE.items())
        table = f"model = {self.model_table(name)['model']!r}\ntokenizer = {tokenizer_file()!r}\nprice = {{{price}}}"
        Path("longreach.toml").write_text(f"[models.{alias}]\n{table}", encoding="utf-8")

    def direct(self, body):
        with self._one_at_a_time:
            answer = self.respond(body, 1)
            self.cache.publish()
        return answer

    def batched_call(self, body):
        """A batch's requests run at once, so none finds what another writes."""
        broken = self.broken_rule(body)
        return self.error(400, broken) if broken else self.respond(body, 0.5)

    def respond(self, body, rate):
        said = self.read(body)
        self.charge(said, rate)
        return Answer(self.reply(body, said))

    def reply(self, body, said):
        return self.say(said)

    def tokens(self, messages, tools):
        texts = [*map(turns.body, messages), *map(json.dumps, tools)]
        return sum(len(encoded) + 4 for encoded in self.encoder.encode_batch_fast(texts)) + 3

    def read(self, body):
        prompt = read_prompt(body)
        conversation = turns.is_conversation(prompt.messages)
        assert not (conversation and turns.broken_rule(prompt.messages, prompt.tools))
        text = turns.transcript(prompt.messages) if conversation else "\n\n".join(map(turns.body, prompt.messages))
        tokens = self.tokens(prompt.messages, prompt.tools)
        read, written = self.cache.bill(body, prompt) if has_explicit_cache(body["model"]) else (0, 0)
        reply = self.reader.reply(text, tokens)
        return Said(reply, model=body["model"], prompt_tokens=tokens, cached=read, written=written, thought=0)

    def charge(self, said, rate):
        fresh = said.prompt_tokens - said.cached - said.written
        prompt = fresh * PRICE["input"] + said.cached * PRICE["cache_read"] + said.written * PRICE["cache_write"]
        self.read_from_cache += said.cached
        self.input_bill += prompt * rate / 1e6
        self.bills.append((said.prompt_tokens, (prompt + said.output * PRICE["output"]) * rate / 1e6))


class OpenAIBilling(Billing, OpenAIBatching):
    """Serves both of OpenAI's APIs, unless `has_responses` is false."""

    has_responses = True

    def answer(self, seen):
        if seen.path.endswith("/responses") and self.has_responses:
            broken = self.broken_rule(seen.body)
            return self.error(400, broken) if broken else self.default(seen)
        return super().answer(seen)

    def broken_rule(self, body):
        return (rules.responses if "input" in body else rules.chat_completions)(body["model"], body)

    def reply(self, body, said):
        if "input" not in body:
            return self.say(said)
        response = Responses.response(said, None)
        calls = turns.reply_message(said.text, body.get("tools")).get("tool_calls", ())
        return response | {"output": [{"type": "function_call", **c["function"]} for c in calls] or response["output"]}


class AnthropicBilling(Billing, AnthropicBatching):
    def answer(self, seen):
        if seen.path.endswith("/count_tokens"):
            return Answer({"input_tokens": self.tokens(*read_prompt(seen.body)[:2])})
        return super().answer(seen)
