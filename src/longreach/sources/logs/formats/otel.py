"""OpenTelemetry traces with the GenAI attributes, in the envelopes of OTLP, Tempo, Jaeger or a plain list of spans.

Each span repeats the history so far, and two layers may record one call. The loader keeps only the longest.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from longreach.sources.logs.conversation import Json, LoggedContext, Omitted, record, records
from longreach.sources.logs.formats.base import LogFormat, log_format
from longreach.sources.logs.messages import add_entries, parsed, read_tools, text_of

_ENVELOPES = ("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans", "data", "trace", "spans")


@log_format("OpenTelemetry")
class OpenTelemetryLog(LogFormat):
    precedence = -1

    def recognises(self, value: Any) -> bool:
        return any(key.startswith("gen_ai.") for attributes in _spans(value) for key in attributes)

    def read(self, values: Iterable[Any], omitted: Omitted) -> Iterator[LoggedContext]:
        for span in (span for value in values for span in _spans(value)):
            prompt = records(parsed(span.get("gen_ai.input.messages"))) or _numbered(span, "gen_ai.prompt.")
            if not prompt:
                continue
            tools = span.get("gen_ai.tool.definitions") or _numbered(span, "llm.request.functions.")
            system = text_of(parsed(span.get("gen_ai.system_instructions")), omitted)
            conversation = LoggedContext(self.name, system=system, tools=list(read_tools(tools)))
            add_entries(conversation, prompt, omitted)
            reply = records(parsed(span.get("gen_ai.output.messages"))) or _numbered(span, "gen_ai.completion.")
            tokens = str(span.get("gen_ai.usage.input_tokens") or span.get("gen_ai.usage.prompt_tokens"))
            reply = [{"role": "assistant", **choice} for choice in reply[:1]]
            add_entries(conversation, reply, omitted, int(tokens) if tokens.isdecimal() else 0)
            yield conversation


def _spans(value: Any) -> Iterator[Json]:
    """Yield the attributes of each span in an envelope."""
    for entry in records(value):
        attributes = entry.get("attributes") or entry.get("tags")
        if isinstance(attributes, dict):
            yield attributes
        elif attributes:
            yield {str(pair.get("key")): _plain(pair.get("value")) for pair in records(attributes)}
        for key in _ENVELOPES:
            yield from _spans(entry.get(key))


def _plain(value: Any) -> Any:
    """Unwrap one of OTLP's typed values."""
    if not isinstance(value, dict):
        return value
    if "arrayValue" in value:
        return [_plain(item) for item in records(record(value["arrayValue"]).get("values"))]
    if "kvlistValue" in value:
        pairs = records(record(value["kvlistValue"]).get("values"))
        return {str(pair.get("key")): _plain(pair.get("value")) for pair in pairs}
    return next(iter(value.values()), None)


def _numbered(attributes: Json, prefix: str) -> list[Json]:
    """Gather attributes such as `PREFIX.0.role` and `PREFIX.0.tool_calls.1.name` into a list of objects."""
    entries: dict[int, Json] = {}
    for key, value in attributes.items():
        number, _, field = key.removeprefix(prefix).partition(".")
        if key.startswith(prefix) and number.isdecimal():
            entries.setdefault(int(number), {})[field] = value
    for entry in entries.values():
        entry["tool_calls"] = _numbered(entry, "tool_calls.")
        # A list of parts is recorded as its JSON text.
        if (parts := records(parsed(entry.get("content")))) and all("text" in p or "image_url" in p for p in parts):
            entry["content"] = parts
    return [entries[number] for number in sorted(entries)]
