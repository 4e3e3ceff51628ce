"""Tools written into the messages' text, for a model whose chat template or server has no place for them.

The tags are those that Hermes, Qwen and SmolLM models were trained on.
"""

import json
from collections.abc import Sequence

from longreach.core.call_formats import written_calls
from longreach.core.turns import Message, Tool, split_calls, with_calls

_OFFER = """\
You may call these functions:
<tools>
{}
</tools>
To call one, reply with:
<tool_call>
{{"name": <function name>, "arguments": <JSON object>}}
</tool_call>"""


def system_with_tools(system: str, tools: Sequence[Tool]) -> str:
    listed = "\n".join(json.dumps(tool.as_function(), ensure_ascii=False) for tool in tools)
    return "\n\n".join(filter(None, [system, _OFFER.format(listed) if tools else ""]))


def without_tool_turns(messages: Sequence[Message]) -> list[Message]:
    """Write each call into the assistant's text, and the results of a turn's calls as one message from the user."""
    plain: list[Message] = []
    for message in messages:
        if message.role == "tool":
            earlier = [plain.pop().text] if plain and plain[-1].role == "user" else []
            plain.append(Message("user", "\n".join([*earlier, f"<tool_response>\n{message.text}\n</tool_response>"])))
        else:
            calls = [
                f'<tool_call>\n{{"name": "{c.name}", "arguments": {c.arguments}}}\n</tool_call>' for c in message.calls
            ]
            plain.append(Message(message.role, "\n".join(filter(None, [message.text, *calls]))))
    return plain


def read_written_calls(reply: str, tools: Sequence[Tool] = ()) -> str:
    """Return the reply with the calls that it writes as text made into tool calls. Malformed calls stay text."""
    words, calls = split_calls(reply)
    written = written_calls(words, tools)
    if not written:
        return reply
    gaps = zip([0, *(each.end for each in written)], [*(each.start for each in written), len(words)], strict=True)
    said = "\n".join(filter(None, (words[start:end].strip() for start, end in gaps)))
    return with_calls(said, [*calls, *(each.call for each in written)])
