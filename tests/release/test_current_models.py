"""Recipes and messages name only models that the makers' installed clients and the price list hold as current."""

import inspect
import re
from datetime import date
from pathlib import Path
from typing import get_args

import pytest

from longreach.models.prices import ceiling
from longreach.models.spec import ModelSpec

ROOT = Path(__file__).parents[2]
HOSTED = r"(?:openai(?:-responses)?|azure|anthropic|google|vertex|foundry|bedrock|openrouter/\w+)"
# A name before an `@` is on somebody's own server.
NAMED = re.compile(rf"(?<![\w/.]){HOSTED}/(?:\w+\.anthropic\.)?(?:gpt-\d|o\d|claude-|gemini-)[\w.:-]*\w(?![\w.:-]*@)")


def named_models():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "src").rglob("*.py")]
    return sorted({name for page in pages for name in NAMED.findall(page.read_text("utf-8"))})


def faults_of(model, today):
    """List what speaks against recommending a model on that day."""
    from anthropic.resources.messages import messages
    from anthropic.types import Model
    from openai.types.shared import chat_model

    name = re.split(r"/|anthropic\.", model)[-1]
    faults = [] if ceiling(ModelSpec(model=model), 1000, 10) else ["has no listed price"]
    if name.startswith("claude") and (name not in get_args(get_args(Model)[0]) or name in messages.DEPRECATED_MODELS):
        faults.append("is not current in Anthropic's client")
    if name.startswith(("gpt", "o")):
        if name not in get_args(chat_model.ChatModel):
            faults.append("is not in OpenAI's client")
        for notice in inspect.getsource(chat_model).split("\n- ")[1:]:
            day = re.search(r"date:\s+([\d-]{10})", notice)
            if f'"{name}"' in notice and (not day or date.fromisoformat(day[1]) <= today):
                faults.append("is shut down")
    return faults


def test_every_named_model_is_current():
    models = named_models()
    assert len(models) >= 2
    assert {model: faults for model in models if (faults := faults_of(model, date.today()))} == {}


@pytest.mark.parametrize(
    ("model", "today", "fault"),
    [
        ("openai/gpt-5-mini", date(2026, 12, 11), "is shut down"),
        ("azure/gpt-4.1-mini", date(2027, 1, 14), "is shut down"),
        ("anthropic/claude-3-opus-20240229", date(2026, 1, 1), "is not current in Anthropic's client"),
        ("google/gemini-0-none", date(2026, 1, 1), "has no listed price"),
    ],
)
def test_a_model_past_its_date_is_noticed(model, today, fault):
    assert NAMED.findall(f"--model {model}.") == [model]
    assert fault in faults_of(model, today)
