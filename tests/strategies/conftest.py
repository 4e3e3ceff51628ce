import random
import re
from types import SimpleNamespace

import pytest

from longreach.core.calls import Embed, Reply
from longreach.models.embedders import load_embedder
from longreach.prompts.as_passages import Inquiry
from longreach.prompts.build import Builder, Prompt
from longreach.prompts.wording import Wording
from longreach.scoring.numbers import read_number
from longreach.strategies.naming import make_strategy
from longreach.tokens.index import Meter


class Words:
    def count(self, texts):
        return [len(re.findall(r"\w{1,8}|[^\w\s]", text)) for text in texts]


@pytest.fixture(scope="session")
def play():
    """Plays the engine's part for a strategy. `model` is a function of the prompt, or a list of replies."""

    def play(strategy, model, documents=tuple("abcdef"), question="Which?", limit=None, read=read_number, seed=0):
        builder = Builder(Meter(Words()))
        context = [segment for document in documents for segment in (document, "\n\n")][:-1]
        prompt = Prompt(Wording("<", f"> {question}"), tuple(context), (), "documents", 0, ())
        inquiry = Inquiry(question, random.Random(seed), prompt, builder, limit, read)
        script = None if callable(model) else iter(model)
        steps, answer, rounds = make_strategy(strategy).answer(inquiry), None, []
        while True:
            try:
                asked = steps.send(answer)
            except StopIteration as done:
                requests = [request for round_ in rounds for request in round_]
                tokens = [builder.tokens(request) for request in requests]
                return SimpleNamespace(**vars(done.value), rounds=rounds, requests=requests, tokens=tokens)
            if isinstance(asked, Embed):
                answer = load_embedder().embed(asked.texts)
            else:
                rounds.append(list(asked))
                replies = [next(script) if script else model(request.content) for request in asked]
                answer = [reply if isinstance(reply, Reply) else Reply(reply) for reply in replies]

    return play
