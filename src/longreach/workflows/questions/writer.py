"""SWiM's first step: a model writes a question, its answer and the quotation that supports it."""

import re
from collections.abc import Sequence
from typing import Any

from longreach.core.calls import Request
from longreach.languages.language import ENGLISH, Language
from longreach.scoring.judging.judge_verdicts import json_objects
from longreach.scoring.plain_text import plain
from longreach.sources.questions.question import Question
from longreach.workflows.questions.excerpts import Excerpt

#: Raised when the same seed would give other questions.
VERSION = 1

_RULES = """\
"question": it will be asked about hundreds of documents at once, so name the people, things or events that it is \
about. Do not mention "the text", and do not ask for yes or no. Use the text's language.
"answer": a name, a number or a few words, which the question does not contain."""
# There is no example, since small models copy it instead of reading the text.
_ONE = f"""\
<text>
{{0}}
</text>

Write one quiz question about a specific fact in this text, which only a reader of it could know. Respond in JSON:
"quote": the sentence that states the fact, copied word for word.
{_RULES}"""
_TWO = f"""\
<first>
{{0}}
</first>

<second>
{{1}}
</second>

Write one quiz question that takes a fact from each of these two texts, so that neither is enough to answer it: \
say, one names a person, and the other tells where that person was born. Respond in JSON:
"quote": the sentence of the first text that is needed, copied word for word.
"second_quote": the same for the second text.
{_RULES}"""
_QUOTES = ("quote", "second_quote")
_LINE = re.compile(r"""^[\W\d]{0,6}(question|answer|quote|second[_ ]quote)["']? ?: ?(.+)$""", re.I | re.MULTILINE)


def writing_request(excerpts: Sequence[Excerpt], language: Language) -> Request:
    keys = [*_QUOTES[: len(excerpts)], "question", "answer"]
    schema = {
        "type": "object",
        "properties": {key: {"type": "string"} for key in keys},
        "required": keys,
        "additionalProperties": False,
    }
    template = _ONE if len(excerpts) == 1 else _TWO
    if language.code != ENGLISH:
        template = template.replace("Use the text's language.", f"Write the question in {language.name}.")
    prompt = template.format(*(excerpt.text for excerpt in excerpts))
    max_tokens = (200 + 150 * len(excerpts)) * (1 if language.code == ENGLISH else 2)
    return Request((prompt,), max_tokens, prefill='{"quote": "', schema=schema, role="writer")


def read_written(reply: str, excerpts: Sequence[Excerpt]) -> Question | None:
    """From JSON, wherever it stands in the reply, or else from lines such as "Question: …"."""
    lines = {
        key.lower().replace(" ", "_"): value.strip(" ,\"'“”") for key, value in reversed(_LINE.findall(plain(reply)))
    }
    for record in [*_records(json_objects(reply)), lines]:
        question, answer, *quotes = (
            _text(record.get(key)) for key in ("question", "answer", *_QUOTES[: len(excerpts)])
        )
        if question and answer and all(quotes):
            return Question(question, (answer,), tuple(e.document.path for e in excerpts), tuple(quotes))
    return None


def _records(objects: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Models like to wrap what was asked for, as in {"questions": [...]}."""
    inner = [item for found in objects for v in found.values() for item in (v if isinstance(v, list) else [v])]
    return [*objects, *(item for item in inner if isinstance(item, dict))]


def _text(value: object) -> str:
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return " ".join(value.encode(errors="replace").decode().split()) if isinstance(value, str) else ""
